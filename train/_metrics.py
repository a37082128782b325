"""What a run measured, one row for each rollout, as CSV and as a learning curve."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks.agents._weights import Tensors
from hiddenranks.envs._structs import Array
from hiddenranks.eval._match import Evaluation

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
_ANCHOR_COLUMNS = ("steps", "seconds", "anchor", "score", "low", "high")
_STEPS, _SECONDS, _GAMES, _WINS = range(4)
_WINDOW = 500  # games in the running score


class Metrics:
    def __init__(self, anchors: Sequence[str], saved: Tensors | None = None) -> None:
        self._anchors = anchors
        self._rows: list[list[float]] = []
        self._scores: list[list[float]] = []
        if saved is not None:
            self._rows = saved["metrics"].reshape(-1, len(COLUMNS)).tolist()
            self._scores = saved["anchors"].reshape(-1, len(_ANCHOR_COLUMNS)).tolist()

    def tensors(self) -> Tensors:
        return {"metrics": self.table, "anchors": np.array(self._scores, np.float64)}

    def add_anchors(self, results: Sequence[Evaluation]) -> None:
        for index, result in enumerate(results):
            self._scores.append(
                [self.steps, self.seconds, index, result.score, result.low, result.high]
            )

    def anchor_scores(self) -> list[dict[str, Any]]:
        return [
            dict(
                zip(
                    _ANCHOR_COLUMNS,
                    [int(steps), round(seconds, 2), self._anchors[int(index)], *rest],
                    strict=True,
                )
            )
            for steps, seconds, index, *rest in self._scores
        ]

    def add(self, **values: float) -> None:
        self._rows.append([values[column] for column in COLUMNS])

    @property
    def table(self) -> Array:
        return np.array(self._rows, np.float64).reshape(-1, len(COLUMNS))

    @property
    def steps(self) -> int:
        return int(self._rows[-1][_STEPS]) if self._rows else 0

    @property
    def seconds(self) -> float:
        return self._rows[-1][_SECONDS] if self._rows else 0.0

    def running_score(self, rows: int | None = None) -> float | None:
        """The share of wins in the latest games of the first `rows` rollouts. Never shaped."""
        games = wins = 0.0
        for index in reversed(range(len(self._rows) if rows is None else rows)):
            games, wins = games + self._rows[index][_GAMES], wins + self._rows[index][_WINS]
            if games >= _WINDOW:
                break
        return wins / games if games else None

    def scalars_after(self, logged: int) -> list[tuple[int, float, dict[str, float]]]:
        """Steps, seconds and tagged values, for each rollout past this step."""
        anchors: dict[float, dict[str, float]] = {}
        for steps, _, index, score, *_ in self._scores:
            anchors.setdefault(steps, {})[f"anchors/{self._anchors[int(index)]}"] = score
        found = []
        for steps, seconds, games, wins, *rest in self._rows:
            if steps > logged:
                tags = {
                    f"ppo/{name}": at for name, at in zip(COLUMNS[_WINS + 1 :], rest, strict=True)
                }
                tags |= {"score": wins / games} if games else {}
                found.append((int(steps), seconds, tags | anchors.get(steps, {})))
        return found

    def to_csv(self) -> bytes:
        rows: list[Any] = [[*COLUMNS[:_WINS], "score", *COLUMNS[_WINS + 1 :]]]
        for steps, seconds, games, wins, *rest in self._rows:
            rows.append(
                [int(steps), round(seconds, 2), int(games), wins / games if games else "", *rest]
            )
        return _csv(rows)

    def anchors_to_csv(self) -> bytes:
        """No name can start a formula: each is built in, an absolute path or `module:Class`."""
        return _csv([_ANCHOR_COLUMNS, *(row.values() for row in self.anchor_scores())])

    def to_png(self, title: str, fair_share: float) -> bytes:
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, PercentFormatter

        table = self.table
        played = table[table[:, _GAMES] > 0]
        running = np.array([self.running_score(row + 1) for row in range(len(table))], float)
        figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
        axes = figure.subplots()
        scores = played[:, _WINS] / played[:, _GAMES]
        axes.plot(
            played[:, _STEPS], scores, ".", color="#9dbbd8", markersize=3, label="each rollout"
        )
        label = f"training opponents, last {_WINDOW} games"
        axes.plot(table[:, _STEPS], running, color="#1f5f9c", label=label)
        for index, name in enumerate(self._anchors):
            mine = np.array([row for row in self._scores if row[2] == index]).reshape(-1, 6)
            label = "against " + Path(name).name.replace("$", r"\$")
            axes.plot(
                mine[:, 0], mine[:, 3], "o-", color=f"C{index + 1}", markersize=3, label=label
            )
            axes.fill_between(*mine[:, [0, 4, 5]].T, color=f"C{index + 1}", alpha=0.15, linewidth=0)
        axes.axhline(fair_share, color="0.4", linestyle="--", linewidth=1, label="fair share")
        axes.set(
            title=title,
            xlabel="training steps",
            ylabel="share of wins",
            xlim=(0, None),
            ylim=(0, None),
        )
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
        image = io.BytesIO()
        figure.savefig(image, format="png")
        return image.getvalue()


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()
