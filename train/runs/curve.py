"""A run's learning curve, as a picture."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.train.runs.metrics import GAMES, STEPS, WINDOW, WINS, Metrics
from hiddenranks.train.runs.row_log import RowLog

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 4000


def _grouped(log: RowLog) -> Array:
    """The rollouts, or in a long run groups of them: their games and wins, and the last step."""
    group_size = math.ceil(log.saved / _MOST_POINTS)
    tables = [log.read(0, 0)]  # So that an empty log still gives its columns.
    for chunk in log.chunks():
        firsts = np.arange(0, len(chunk), group_size)
        groups = np.add.reduceat(chunk, firsts)
        groups[:, STEPS] = np.maximum.reduceat(chunk[:, STEPS], firsts)
        tables.append(groups)
    return np.concatenate(tables)


def _running_scores(table: Array) -> Array:
    """At each row, over the fewest rows up to it that hold WINDOW games."""
    games = np.append(0, table[:, GAMES].cumsum())
    wins = np.append(0, table[:, WINS].cumsum())
    firsts = np.searchsorted(games, games[1:] - WINDOW, side="right") - 1
    firsts = np.maximum(firsts, 0)
    with np.errstate(invalid="ignore"):
        scores: Array = (wins[1:] - wins[firsts]) / (games[1:] - games[firsts])
    return scores


def to_png(metrics: Metrics, title: str, fair_share: float) -> bytes:
    import matplotlib

    from hiddenranks._reports import fonts

    families = fonts.families_for(Path(name).name for name in metrics.opponents)
    with matplotlib.rc_context({"font.family": families}), fonts.quiet_about_glyphs():
        return _drawn(metrics, title, fair_share)


def _drawn(metrics: Metrics, title: str, fair_share: float) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    if metrics.has_scores:
        _draw_scores(axes, metrics, fair_share)
    else:
        _draw_loss(axes, metrics)
    axes.set(title=title, xlabel="training steps", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def _draw_loss(axes: "Axes", metrics: Metrics) -> None:
    log = metrics.rollouts
    every = math.ceil(log.saved / _MOST_POINTS)
    table = np.concatenate([log.read(0, 0), *(chunk[::every] for chunk in log.chunks())])
    axes.plot(table[:, STEPS], table[:, log.columns.index(metrics.headline)], color="#1f5f9c")
    axes.set(ylabel=metrics.headline.replace("_", " "))


def _draw_scores(axes: "Axes", metrics: Metrics, fair_share: float) -> None:
    from matplotlib.ticker import PercentFormatter

    table = _grouped(metrics.rollouts)
    played = table[table[:, GAMES] > 0]
    scores = played[:, WINS] / played[:, GAMES]
    axes.plot(played[:, STEPS], scores, ".", color="#9dbbd8", markersize=3, label="rollouts")
    label = f"training opponents, last {WINDOW} games"
    axes.plot(table[:, STEPS], _running_scores(table), color="#1f5f9c", label=label)
    steps, _, anchor, score, low, high = metrics.evaluations.read().T
    for index, name in enumerate(metrics.opponents):
        rows = anchor == index
        color = f"C{index + 1}"
        label = "against " + Path(name).name.replace("$", r"\$")
        axes.plot(steps[rows], score[rows], "o-", color=color, markersize=3, label=label)
        axes.fill_between(steps[rows], low[rows], high[rows], color=color, alpha=0.15, linewidth=0)
    axes.axhline(fair_share, color="0.4", linestyle="--", linewidth=1, label="fair share")
    axes.set(ylabel="share of wins", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False, loc="lower right")
