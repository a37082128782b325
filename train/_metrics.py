"""What a run measured, one row for each rollout, as CSV and as a learning curve."""

import csv
import io

import numpy as np

from hiddenranks.envs._records import Array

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
    "learning_rate",
)
_STEPS, _SECONDS, _GAMES, _WINS = range(4)
_WINDOW = 500  # games in the running score


class Metrics:
    def __init__(self, table: Array | None = None) -> None:
        self._rows: list[list[float]] = (
            [] if table is None else table.reshape(-1, len(COLUMNS)).tolist()
        )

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

    def to_csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*COLUMNS[:_WINS], "score", *COLUMNS[_WINS + 1 :]])
        for steps, seconds, games, wins, *rest in self._rows:
            score = f"{wins / games:.4f}" if games else ""
            writer.writerow(
                [int(steps), f"{seconds:.2f}", int(games), score, *(f"{x:.6g}" for x in rest)]
            )
        return text.getvalue().encode()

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
        axes.plot(table[:, _STEPS], running, color="#1f5f9c", label=f"last {_WINDOW} games")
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
