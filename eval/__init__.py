"""Fair comparison of agents."""

from typing import TYPE_CHECKING

from hiddenranks.envs._lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks.eval._match import Evaluation, evaluate
else:
    __getattr__ = lazy_exports(__name__, Evaluation="_match", evaluate="_match")

__all__ = ["Evaluation", "evaluate"]
