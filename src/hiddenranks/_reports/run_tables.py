"""A training run's curves, read from the CSV files in its folder."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks._common.outputs import first_line

_POINTS = 50
_SUPERVISED = re.compile(rb".*seconds,(cross_entropy|log_loss)")  # Such a run has no score.


def is_run(folder: Path) -> bool:
    return (folder / "metrics.csv").is_file()


def curves_of(run: Path) -> dict[str, list[dict[str, Any]]]:
    """`training`, `anchors` and `nash_conv`, as a run's result has them."""
    anchors = _table(run / "anchors.csv", "steps", "anchor", "score", "low", "high")
    return {
        "training": training_curve(run),
        "anchors": [row | {"anchor": row["anchor"].removeprefix("'")} for row in anchors],
        "nash_conv": _table(run / "nash_conv.csv", "steps", "nash_conv"),
    }


def training_curve(run: Path) -> list[dict[str, Any]]:
    """The score against the run's own opponents, over groups of rollouts."""
    if (run / "metrics.csv").is_file() and _SUPERVISED.match(first_line(run / "metrics.csv")):
        return []
    rows = _table(run / "metrics.csv", "steps", "games", "score")
    table = np.array([list(row.values()) for row in rows]).reshape(-1, 3)
    parts = np.array_split(table, min(_POINTS, len(table))) if rows else []
    return [
        {"steps": int(steps[-1]), "score": float(games @ scores / max(games.sum(), 1))}
        for steps, games, scores in (part.T for part in parts)
    ]


def _table(path: Path, *columns: str) -> list[dict[str, Any]]:
    """These columns, of the rows that have them all. A file that is not there has no rows."""
    if not path.exists():
        return []
    kinds = {"steps": int, "anchor": str}
    with files.blaming(path):
        rows = csv.DictReader(io.StringIO(files.read_text(path, None)))
        try:
            return [
                {key: kinds.get(key, float)(row[key]) for key in columns}
                for row in rows
                if all(row[key] for key in columns)
            ]
        except (KeyError, ValueError, csv.Error):
            raise InputError(
                f"line {rows.line_num} lacks a number for one of {', '.join(columns)}; delete the "
                "file, and `train --resume` writes it again"
            ) from None
