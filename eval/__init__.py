"""Fair comparison of agents."""

from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports

if TYPE_CHECKING:
    from hiddenranks._jobs.ray_cluster import local_ray
    from hiddenranks.eval.analysis.api import Analysis, analyse
    from hiddenranks.eval.api import compare, evaluate
    from hiddenranks.eval.exact.api import exploitability
    from hiddenranks.eval.exact.responses import Exploitability
    from hiddenranks.eval.exporting import export
    from hiddenranks.eval.protocols.api import BenchmarkResult, benchmark
    from hiddenranks.eval.results import Comparison, Evaluation
    from hiddenranks.eval.tournaments.api import TournamentResult, tournament
else:
    __getattr__ = lazy_exports(
        __name__,
        Analysis="hiddenranks.eval.analysis.api:Analysis",
        analyse="hiddenranks.eval.analysis.api:analyse",
        BenchmarkResult="hiddenranks.eval.protocols.api:BenchmarkResult",
        benchmark="hiddenranks.eval.protocols.api:benchmark",
        export="hiddenranks.eval.exporting:export",
        Evaluation="hiddenranks.eval.results:Evaluation",
        Comparison="hiddenranks.eval.results:Comparison",
        compare="hiddenranks.eval.api:compare",
        evaluate="hiddenranks.eval.api:evaluate",
        Exploitability="hiddenranks.eval.exact.responses:Exploitability",
        exploitability="hiddenranks.eval.exact.api:exploitability",
        local_ray="hiddenranks._jobs.ray_cluster:local_ray",
        TournamentResult="hiddenranks.eval.tournaments.api:TournamentResult",
        tournament="hiddenranks.eval.tournaments.api:tournament",
    )

__all__ = [
    "Analysis",
    "BenchmarkResult",
    "Comparison",
    "Evaluation",
    "Exploitability",
    "TournamentResult",
    "analyse",
    "benchmark",
    "compare",
    "evaluate",
    "exploitability",
    "export",
    "local_ray",
    "tournament",
]
