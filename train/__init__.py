"""PPO training, and the Stable-Baselines3 pieces that it is made of."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.train.exploiter import ExploitResult, exploit
    from hiddenranks.train.runs.api import TrainingResult, resume, train
    from hiddenranks.train.sb3.policy import ScoringPolicy
    from hiddenranks.train.sb3.vec_env import SingleSeatVecEnv
    from hiddenranks.train.sweeps.api import SweepResult, sweep
else:
    __getattr__ = lazy_exports(
        __name__,
        TrainingResult="runs.api",
        resume="runs.api",
        train="runs.api",
        ExploitResult="exploiter",
        exploit="exploiter",
        ScoringPolicy="sb3.policy",
        SweepResult="sweeps.api",
        sweep="sweeps.api",
        SingleSeatVecEnv="sb3.vec_env",
    )

__all__ = [
    "ExploitResult",
    "ScoringPolicy",
    "SingleSeatVecEnv",
    "SweepResult",
    "TrainingResult",
    "exploit",
    "resume",
    "sweep",
    "train",
]
