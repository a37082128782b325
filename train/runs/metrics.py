"""What a run has measured: a row for each rollout, and one for each evaluation on the way."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common.arrays import Array, Tensors
from hiddenranks.eval.match import Evaluation
from hiddenranks.train.runs.csv_mirror import CsvMirror
from hiddenranks.train.runs.row_log import RowLog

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
_EXACT_COLUMNS = ("steps", "seconds", "nash_conv")
STEPS, SECONDS, GAMES, WINS = range(4)
WINDOW = 500  # games in the running score


_RECENT = 2000  # rollouts, at most, in the running score


class Metrics:
    """`opponents` are the recipe's `evaluation.anchors`, which the learner meets now and then."""

    def __init__(self, folder: Path, opponents: Sequence[str]) -> None:
        self.opponents = opponents
        self.rollouts = RowLog(folder / "metrics.bin", COLUMNS)
        self.evaluations = RowLog(folder / "anchors.bin", _EVALUATION_COLUMNS)
        self.exact = RowLog(folder / "nash_conv.bin", _EXACT_COLUMNS)
        self.steps = 0
        self.seconds = 0.0
        self.evaluation_due = False  # A stop may come between a rollout and its evaluation.
        self._recent: collections.deque[Sequence[float]] = collections.deque(maxlen=_RECENT)

    def add(self, **values: float) -> None:
        self._add([values[column] for column in COLUMNS])

    def _add(self, row: Sequence[float]) -> None:
        self.rollouts.add(row)
        self._recent.append(row)
        self.steps = int(row[STEPS])
        self.seconds = row[SECONDS]

    def add_evaluations(
        self, results: Sequence[Evaluation], nash_conv: float | None = None
    ) -> None:
        if nash_conv is not None:
            self.exact.add([self.steps, self.seconds, nash_conv])
        for index, each in enumerate(results):
            self.evaluations.add([self.steps, self.seconds, index, each.score, each.low, each.high])
        self.evaluation_due = False

    def save(self) -> Tensors:
        """Write the new rows, and give what a checkpoint needs in order to return to here."""
        self.rollouts.save()
        self.evaluations.save()
        self.exact.save()
        marks = [*self.rollouts.mark, *self.evaluations.mark]
        return {
            "progress": np.array([self.steps, self.evaluation_due, *marks], np.int64),
            "seconds": np.array(self.seconds),
        } | ({"nash_conv": np.array(self.exact.mark, np.int64)} if self.exact.saved else {})

    def restore(self, saved: Tensors) -> list[RowLog]:
        """Take our own tensors out of a checkpoint's. Returns the logs that have been lost."""
        rows = _upgrade.take_logged_rows(saved)
        if rows is not None:
            self._add_rows(*rows)
            return []
        self.steps, due, *marks = saved.pop("progress").tolist()
        self.seconds = float(saved.pop("seconds"))
        logs = {self.rollouts: marks[:2], self.evaluations: marks[2:]}
        if "nash_conv" in saved:
            logs[self.exact] = saved.pop("nash_conv").tolist()
        lost = [log for log, mark in logs.items() if not log.return_to(*mark)]
        self.evaluation_due = bool(due) or self.evaluations in lost
        self._recent.extend(self.rollouts.read(max(self.rollouts.saved - _RECENT, 0)).tolist())
        self.evaluation_rows()  # Each must name one of the opponents.
        return lost

    def _add_rows(self, rollouts: Array, evaluations: Array) -> None:
        for row in rollouts.reshape(-1, len(COLUMNS)).tolist():
            self._add(row)
        for row in evaluations.reshape(-1, len(_EVALUATION_COLUMNS)).tolist():
            self._evaluation_cells(row)  # It must name one of the opponents.
            self.evaluations.add(row)

    def running_score(self) -> float | None:
        """The share of wins in the latest games. Never shaped."""
        games = wins = 0.0
        for row in reversed(self._recent):
            games += row[GAMES]
            wins += row[WINS]
            if games >= WINDOW:
                break
        return wins / games if games else None

    def evaluation_rows(self) -> list[dict[str, Any]]:
        """The saved rows of `anchors.csv`."""
        rows = map(self._evaluation_cells, self.evaluations.read().tolist())
        return [dict(zip(_EVALUATION_COLUMNS, row, strict=True)) for row in rows]

    def exact_rows(self) -> list[dict[str, Any]]:
        """The saved rows of `nash_conv.csv`."""
        rows = map(_exact_cells, self.exact.read().tolist())
        return [dict(zip(_EXACT_COLUMNS, row, strict=True)) for row in rows]

    def _evaluation_cells(self, row: list[float]) -> list[Any]:
        steps, seconds, index, *rest = row
        return [int(steps), round(seconds, 2), self.opponents[int(index)], *rest]

    def csv_mirrors(self, exact: bool) -> list[CsvMirror]:
        header = [*COLUMNS[:WINS], "score", *COLUMNS[WINS + 1 :]]
        evaluations = CsvMirror(self.evaluations, _EVALUATION_COLUMNS, self._evaluation_cells)
        rollouts = CsvMirror(self.rollouts, header, _rollout_cells)
        mirrors = [rollouts, evaluations] if self.opponents else [rollouts]
        return [*mirrors, CsvMirror(self.exact, _EXACT_COLUMNS, _exact_cells)] if exact else mirrors


def _exact_cells(row: list[float]) -> list[Any]:
    return [int(row[STEPS]), round(row[SECONDS], 2), row[-1]]


def _rollout_cells(row: list[float]) -> list[Any]:
    steps, seconds, games, wins, *rest = row
    return [int(steps), round(seconds, 2), int(games), wins / games if games else "", *rest]
