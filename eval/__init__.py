"""Fair comparison of agents."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks._jobs.ray_pool import local_ray
    from hiddenranks.eval.match import Evaluation, evaluate
    from hiddenranks.eval.tournaments.api import TournamentResult, tournament
else:
    __getattr__ = lazy_exports(
        __name__,
        Evaluation="match",
        evaluate="match",
        local_ray="hiddenranks._jobs.ray_pool",
        TournamentResult="tournaments.api",
        tournament="tournaments.api",
    )

__all__ = ["Evaluation", "TournamentResult", "evaluate", "local_ray", "tournament"]
