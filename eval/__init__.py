"""Fair comparison of agents."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks._jobs.ray_pool import local_ray
    from hiddenranks.eval._match import Evaluation, evaluate
    from hiddenranks.eval._tournament import TournamentResult, tournament
else:
    __getattr__ = lazy_exports(
        __name__,
        Evaluation="_match",
        evaluate="_match",
        local_ray="_ray",
        TournamentResult="_tournament",
        tournament="_tournament",
    )

__all__ = ["Evaluation", "TournamentResult", "evaluate", "local_ray", "tournament"]
