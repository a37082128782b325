"""PPO training, and the Stable-Baselines3 pieces that it is made of."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.train._api import TrainingResult, resume, train
    from hiddenranks.train._exploit import ExploitResult, exploit
    from hiddenranks.train._policy import ScoringPolicy
    from hiddenranks.train._sweep import SweepResult, sweep
    from hiddenranks.train._vec_env import SingleSeatVecEnv
else:
    __getattr__ = lazy_exports(
        __name__,
        TrainingResult="_api",
        resume="_api",
        train="_api",
        ExploitResult="_exploit",
        exploit="_exploit",
        ScoringPolicy="_policy",
        SweepResult="_sweep",
        sweep="_sweep",
        SingleSeatVecEnv="_vec_env",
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
