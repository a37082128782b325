"""Training by PPO, by a rule of your own or from a teacher, and experiments made of such runs."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.train.algorithms.beliefs.api import BeliefsResult, learn_beliefs
    from hiddenranks.train.algorithms.imitation.api import ImitationResult, imitate
    from hiddenranks.train.algorithms.ppo.batch import TrainingBatch
    from hiddenranks.train.algorithms.ppo.learner import PPO
    from hiddenranks.train.exploiters.api import exploit
    from hiddenranks.train.exploiters.result import ExploitResult
    from hiddenranks.train.runs.api import TrainingResult, resume, train
    from hiddenranks.train.sb3.policy import ScoringPolicy
    from hiddenranks.train.sb3.vec_env import SingleSeatVecEnv
    from hiddenranks.train.sweeps.api import SweepResult, sweep
else:
    __getattr__ = lazy_exports(
        __name__,
        PPO="hiddenranks.train.algorithms.ppo.learner:PPO",
        TrainingBatch="hiddenranks.train.algorithms.ppo.batch:TrainingBatch",
        TrainingResult="hiddenranks.train.runs.api:TrainingResult",
        resume="hiddenranks.train.runs.api:resume",
        train="hiddenranks.train.runs.api:train",
        BeliefsResult="hiddenranks.train.algorithms.beliefs.api:BeliefsResult",
        learn_beliefs="hiddenranks.train.algorithms.beliefs.api:learn_beliefs",
        ExploitResult="hiddenranks.train.exploiters.result:ExploitResult",
        exploit="hiddenranks.train.exploiters.api:exploit",
        ImitationResult="hiddenranks.train.algorithms.imitation.api:ImitationResult",
        imitate="hiddenranks.train.algorithms.imitation.api:imitate",
        ScoringPolicy="hiddenranks.train.sb3.policy:ScoringPolicy",
        SweepResult="hiddenranks.train.sweeps.api:SweepResult",
        sweep="hiddenranks.train.sweeps.api:sweep",
        SingleSeatVecEnv="hiddenranks.train.sb3.vec_env:SingleSeatVecEnv",
    )

__all__ = [
    "PPO",
    "BeliefsResult",
    "ExploitResult",
    "ImitationResult",
    "ScoringPolicy",
    "SingleSeatVecEnv",
    "SweepResult",
    "TrainingBatch",
    "TrainingResult",
    "exploit",
    "imitate",
    "learn_beliefs",
    "resume",
    "sweep",
    "train",
]
