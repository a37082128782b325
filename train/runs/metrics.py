"""What a run measured, one row for each rollout."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._reports import csv_files
from hiddenranks.eval.match import Evaluation

COLUMNS = (
    "steps",
    "seconds",
    "games",
    "wins",
    "entropy",
    "policy_loss",
    "value_loss",
    "approx_kl",
    "clip_fraction",
    "reference_kl",
    "learning_rate",
)
_EVALUATION_COLUMNS = ("steps", "seconds", "anchor", "score", "low", "high")
STEPS, SECONDS, GAMES, WINS = range(4)
WINDOW = 500  # games in the running score


class Metrics:
    """`opponents` are the recipe's `evaluation.anchors`, which the learner meets now and then."""

    def __init__(self, opponents: Sequence[str], saved: Tensors | None = None) -> None:
        self.opponents = opponents
        self._rows: list[list[float]] = []
        self.evaluations: list[list[float]] = []
        if saved is not None:
            self._rows = saved["metrics"].reshape(-1, len(COLUMNS)).tolist()
            self.evaluations = saved["anchors"].reshape(-1, len(_EVALUATION_COLUMNS)).tolist()

    def tensors(self) -> Tensors:
        return {"metrics": self.table, "anchors": np.array(self.evaluations, np.float64)}

    def add_evaluations(self, results: Sequence[Evaluation]) -> None:
        for index, result in enumerate(results):
            self.evaluations.append(
                [self.steps, self.seconds, index, result.score, result.low, result.high]
            )

    def evaluation_rows(self) -> list[dict[str, Any]]:
        return [
            dict(
                zip(
                    _EVALUATION_COLUMNS,
                    [int(steps), round(seconds, 2), self.opponents[int(index)], *rest],
                    strict=True,
                )
            )
            for steps, seconds, index, *rest in self.evaluations
        ]

    def add(self, **values: float) -> None:
        self._rows.append([values[column] for column in COLUMNS])

    @property
    def table(self) -> Array:
        return np.array(self._rows, np.float64).reshape(-1, len(COLUMNS))

    @property
    def steps(self) -> int:
        return int(self._rows[-1][STEPS]) if self._rows else 0

    @property
    def seconds(self) -> float:
        return self._rows[-1][SECONDS] if self._rows else 0.0

    def running_score(self, rows: int | None = None) -> float | None:
        """The share of wins in the latest games of the first `rows` rollouts. Never shaped."""
        games = wins = 0.0
        for index in reversed(range(len(self._rows) if rows is None else rows)):
            games, wins = games + self._rows[index][GAMES], wins + self._rows[index][WINS]
            if games >= WINDOW:
                break
        return wins / games if games else None

    def scalars_after(self, logged: int) -> list[tuple[int, float, dict[str, float]]]:
        """Steps, seconds and tagged values, for each rollout past this step."""
        scores: dict[float, dict[str, float]] = {}
        for steps, _, index, score, *_ in self.evaluations:
            scores.setdefault(steps, {})[f"anchors/{self.opponents[int(index)]}"] = score
        found = []
        for steps, seconds, games, wins, *rest in self._rows:
            if steps > logged:
                tags = {
                    f"ppo/{name}": at for name, at in zip(COLUMNS[WINS + 1 :], rest, strict=True)
                }
                tags |= {"score": wins / games} if games else {}
                found.append((int(steps), seconds, tags | scores.get(steps, {})))
        return found

    def to_csv(self) -> bytes:
        rows: list[Any] = [[*COLUMNS[:WINS], "score", *COLUMNS[WINS + 1 :]]]
        for steps, seconds, games, wins, *rest in self._rows:
            rows.append(
                [int(steps), round(seconds, 2), int(games), wins / games if games else "", *rest]
            )
        return _table(rows)

    def evaluations_to_csv(self) -> bytes:
        return _table([_EVALUATION_COLUMNS, *(row.values() for row in self.evaluation_rows())])


def _table(rows: Iterable[Iterable[Any]]) -> bytes:
    return "".join(map(csv_files.line, rows)).encode(errors="backslashreplace")
