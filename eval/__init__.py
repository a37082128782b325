"""Fair comparison of agents."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks._jobs.ray_cluster import local_ray
    from hiddenranks.eval.analysis.api import Analysis, analyse
    from hiddenranks.eval.exact.api import exploitability
    from hiddenranks.eval.exact.responses import Exploitability
    from hiddenranks.eval.exporting import export
    from hiddenranks.eval.match import Evaluation, evaluate
    from hiddenranks.eval.tournaments.api import TournamentResult, tournament
else:
    __getattr__ = lazy_exports(
        __name__,
        Analysis="hiddenranks.eval.analysis.api:Analysis",
        analyse="hiddenranks.eval.analysis.api:analyse",
        export="hiddenranks.eval.exporting:export",
        Evaluation="hiddenranks.eval.match:Evaluation",
        evaluate="hiddenranks.eval.match:evaluate",
        Exploitability="hiddenranks.eval.exact.responses:Exploitability",
        exploitability="hiddenranks.eval.exact.api:exploitability",
        local_ray="hiddenranks._jobs.ray_cluster:local_ray",
        TournamentResult="hiddenranks.eval.tournaments.api:TournamentResult",
        tournament="hiddenranks.eval.tournaments.api:tournament",
    )

__all__ = [
    "Analysis",
    "Evaluation",
    "Exploitability",
    "TournamentResult",
    "analyse",
    "evaluate",
    "exploitability",
    "export",
    "local_ray",
    "tournament",
]
