"""The games, as PettingZoo environments, batches and single-seat Gymnasium environments."""

from typing import TYPE_CHECKING

from hiddenranks._common.errors import (
    AgentError,
    DivergenceError,
    FaultError,
    FolderLockedError,
    IllegalActionError,
    InputError,
    WorkerError,
)
from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.envs import junqi_v0, records, republic_v0
    from hiddenranks.envs.adapters.aec import Env
    from hiddenranks.envs.adapters.batch import Batch
    from hiddenranks.envs.adapters.gym_envs import SingleSeatEnv, SingleSeatVectorEnv
else:
    __getattr__ = lazy_exports(
        __name__,
        junqi_v0="hiddenranks.envs.junqi_v0:",
        records="hiddenranks.envs.records:",
        republic_v0="hiddenranks.envs.republic_v0:",
        Env="hiddenranks.envs.adapters.aec:Env",
        Batch="hiddenranks.envs.adapters.batch:Batch",
        SingleSeatEnv="hiddenranks.envs.adapters.gym_envs:SingleSeatEnv",
        SingleSeatVectorEnv="hiddenranks.envs.adapters.gym_envs:SingleSeatVectorEnv",
    )

__all__ = [
    "AgentError",
    "Batch",
    "DivergenceError",
    "Env",
    "FaultError",
    "FolderLockedError",
    "IllegalActionError",
    "InputError",
    "SingleSeatEnv",
    "SingleSeatVectorEnv",
    "WorkerError",
    "junqi_v0",
    "records",
    "republic_v0",
]
