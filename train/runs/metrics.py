"""What a run has measured: a row for each iteration, and one for each evaluation on the way."""

import collections
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import warn_once
from hiddenranks.eval.results import Evaluation
from hiddenranks.train.runs.csv_mirror import CsvMirror
from hiddenranks.train.runs.row_log import RowLog

_EVALUATION_COLUMNS = ("steps", "seconds", "anchor", "score", "low", "high")
_EXACT_COLUMNS = ("steps", "seconds", "nash_conv")
STEPS, SECONDS, GAMES, WINS = range(4)  # The last two only if it `has_scores`.
WINDOW = 500  # games in the running score
_RECENT = 2000  # rollouts, at most, in the running score
_MOST_COLUMNS = 256
_LONGEST_NAME = 200


class Metrics:
    """The three logs of a run.

    Args:
        columns: The algorithm's own, after `steps` and `seconds`. A row may bring more.
        opponents: The recipe's `evaluation.anchors`, which the learner meets now and then.
    """

    def __init__(self, folder: Path, columns: Sequence[str], opponents: Sequence[str]) -> None:
        self.opponents = opponents
        self.has_scores = "wins" in columns  # whether it plays the games that it learns from
        self.headline = columns[0]  # what shows its progress, if it has no scores
        self.rollouts = RowLog(folder / "metrics.bin", ["steps", "seconds", *columns])
        self.evaluations = RowLog(folder / "anchors.bin", _EVALUATION_COLUMNS)
        self.exact = RowLog(folder / "nash_conv.bin", _EXACT_COLUMNS)
        self.steps = 0
        self.seconds = 0.0
        self.latest: dict[str, float] = {}  # the last row, as `metrics.csv` has it
        self.evaluation_due = False  # A stop may come between a rollout and its evaluation.
        self._names = set(self.rollouts.columns)
        self._recent: collections.deque[Sequence[float]] = collections.deque(maxlen=_RECENT)

    def add(self, measured: Mapping[str, float]) -> None:
        row = {name: value for name, value in measured.items() if self._has_column(name)}
        self.rollouts.add(row)
        self.steps = int(row["steps"])
        self.seconds = row["seconds"]
        self.latest = {name: value for name, value in row.items() if name != "wins"}
        if self.has_scores:
            self._recent.append((row["games"], row["wins"]))
            if row["games"]:
                self.latest["score"] = row["wins"] / row["games"]

    def _has_column(self, name: str) -> bool:
        """A new name gets one, within limits."""
        if name not in self._names and name != "score":
            if len(self._names) < _MOST_COLUMNS and len(json.dumps(name)) <= _LONGEST_NAME:
                self._names.add(name)
            else:
                warn_once(
                    f"metrics.csv leaves some names out: it has at most {_MOST_COLUMNS} "
                    f"columns, with names of at most {_LONGEST_NAME} characters"
                )
        return name in self._names

    def add_evaluations(
        self, results: Sequence[Evaluation], nash_conv: float | None = None
    ) -> None:
        if nash_conv is not None:
            self.exact.add(_named(_EXACT_COLUMNS, [self.steps, self.seconds, nash_conv]))
        for index, each in enumerate(results):
            row = [self.steps, self.seconds, index, each.score, each.low, each.high]
            self.evaluations.add(_named(_EVALUATION_COLUMNS, row))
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
        self._names.update(self.rollouts.columns)
        recent = self.rollouts.read(max(self.rollouts.saved - _RECENT, 0))
        self._recent.extend(recent[:, GAMES : WINS + 1].tolist())
        self.evaluation_rows()  # Each must name one of the opponents.
        return lost

    def _add_rows(self, rollouts: Array, evaluations: Array) -> None:
        columns = self.rollouts.columns
        for row in rollouts.reshape(-1, len(columns)).tolist():
            self.add(_named(columns, row))
        for row in evaluations.reshape(-1, len(_EVALUATION_COLUMNS)).tolist():
            self._evaluation_cells(row)  # It must name one of the opponents.
            self.evaluations.add(_named(_EVALUATION_COLUMNS, row))

    def running_score(self) -> float | None:
        """The share of wins in the latest games. Never shaped."""
        games = wins = 0.0
        for more_games, more_wins in reversed(self._recent):
            games += more_games
            wins += more_wins
            if games >= WINDOW:
                break
        return wins / games if games else None

    def evaluation_rows(self) -> list[dict[str, Any]]:
        """The saved rows of `anchors.csv`."""
        rows = map(self._evaluation_cells, self.evaluations.read().tolist())
        return [_named(_EVALUATION_COLUMNS, row) for row in rows]

    def exact_rows(self) -> list[dict[str, Any]]:
        """The saved rows of `nash_conv.csv`."""
        rows = map(_exact_cells, self.exact.read().tolist())
        return [_named(_EXACT_COLUMNS, row) for row in rows]

    def _evaluation_cells(self, row: list[float]) -> list[Any]:
        steps, seconds, index, *rest = row
        return [int(steps), round(seconds, 2), self.opponents[int(index)], *rest]

    def _rollout_cells(self, row: list[float]) -> list[Any]:
        cells: list[Any] = ["" if math.isnan(each) else each for each in row]
        cells[STEPS] = int(row[STEPS])
        cells[SECONDS] = round(row[SECONDS], 2)
        if self.has_scores:
            cells[GAMES] = int(row[GAMES])
            cells[WINS] = row[WINS] / row[GAMES] if row[GAMES] else ""
        return cells

    def csv_mirrors(self, exact: bool) -> list[CsvMirror]:
        mirrors = [CsvMirror(self.rollouts, self._rollout_cells, renamed={"wins": "score"})]
        if self.opponents:
            mirrors.append(CsvMirror(self.evaluations, self._evaluation_cells))
        if exact:
            mirrors.append(CsvMirror(self.exact, _exact_cells))
        return mirrors


def _named(columns: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(columns, row, strict=True))


def _exact_cells(row: list[float]) -> list[Any]:
    return [int(row[STEPS]), round(row[SECONDS], 2), row[-1]]
