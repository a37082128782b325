"""The games, as PettingZoo environments, batches and single-seat Gymnasium environments."""

from typing import TYPE_CHECKING

from hiddenranks._common.errors import IllegalActionError, InputError
from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.envs import junqi_v0, records, republic_v0
    from hiddenranks.envs._aec import Env
    from hiddenranks.envs._batch import Batch
    from hiddenranks.envs._gym import SingleSeatEnv, SingleSeatVectorEnv
else:
    __getattr__ = lazy_exports(
        __name__,
        junqi_v0="junqi_v0",
        records="records",
        republic_v0="republic_v0",
        Env="_aec",
        Batch="_batch",
        SingleSeatEnv="_gym",
        SingleSeatVectorEnv="_gym",
    )

__all__ = [
    "Batch",
    "Env",
    "IllegalActionError",
    "InputError",
    "SingleSeatEnv",
    "SingleSeatVectorEnv",
    "junqi_v0",
    "records",
    "republic_v0",
]
