"""What one run of each quick recipe learns, by the benchmark.

Each run has one core, and two train at a time, so it needs two idle cores.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from loky import ProcessPoolExecutor

from benchmarks.matches import WORKERS, score
from benchmarks.results import Row, parser_for, report, with_interval
from hiddenranks.eval import benchmark
from hiddenranks.train import TrainingResult, train

_GAMES = {"republic": 40_000, "junqi": 1000}  # against `pretrained`


class _Run(NamedTuple):
    recipe: str
    flags: dict[str, Any]

    @property
    def game(self) -> str:
        return self.recipe.partition("-")[0]

    @property
    def arguments(self) -> str:
        return " ".join([self.recipe, *(f"--{key} {value}" for key, value in self.flags.items())])


_RUNS = (
    _Run("republic", {}),
    _Run("republic-fast", {}),
    _Run("junqi", {}),
    _Run("junqi-fast", {}),
    _Run("junqi-planes", {"minutes": 3}),
)


def _train(run: _Run, out: Path) -> TrainingResult:
    settings = {"device": "cpu", "evaluation.games": 0}
    return train(run.recipe, **run.flags, out=out, settings=settings, progress=False)


def _rows(folder: Path) -> Iterator[Row]:
    folders = [folder / str(number) for number in range(len(_RUNS))]
    with ProcessPoolExecutor(WORKERS) as pool:
        results = list(pool.map(_train, _RUNS, folders))
    for run, trained in zip(_RUNS, results, strict=True):
        (found,) = benchmark(f"{run.game}-v1", [trained.folder], workers=WORKERS).agents
        yield [
            f"`{run.arguments}`",
            f"{trained.steps / 1e6:.1f}M",
            f"{trained.seconds:.0f}",
            with_interval(found["mean"], found["mean_low"], found["mean_high"]),
            f"{100 * found['worst']:.1f}, {found['worst_scenario']}",
            score(run.game, trained.folder, "pretrained", _GAMES[run.game]),
        ]


def main() -> None:
    parser_for("recipes", __doc__).parse_args()
    header = ["`hiddenranks train`", "steps", "seconds", "benchmark mean", "worst scenario"]
    with tempfile.TemporaryDirectory() as folder:
        report("recipes", [*header, "against `pretrained`"], _rows(Path(folder)))


if __name__ == "__main__":
    main()
