"""A run's learning curve, as a picture."""

import io
from pathlib import Path

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.train.runs.metrics import GAMES, STEPS, WINDOW, WINS, Metrics
from hiddenranks.train.runs.row_log import RowLog

_MOST_POINTS = 4000


def _grouped(log: RowLog) -> Array:
    """The rollouts, or in a long run groups of them: their games and wins, and the last step."""
    size, parts = -(-log.saved // _MOST_POINTS), [log.read(0, 0)]
    for chunk in log.chunks():
        firsts = np.arange(0, len(chunk), size)
        parts.append(np.add.reduceat(chunk, firsts))
        parts[-1][:, STEPS] = np.maximum.reduceat(chunk[:, STEPS], firsts)
    return np.concatenate(parts)


def _running_scores(table: Array) -> Array:
    """At each row, over the fewest rows up to it that hold WINDOW games."""
    games, wins = (np.append(0, table[:, column].cumsum()) for column in (GAMES, WINS))
    firsts = np.maximum(np.searchsorted(games, games[1:] - WINDOW, side="right") - 1, 0)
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
    from matplotlib.ticker import EngFormatter, PercentFormatter

    table, evaluations = _grouped(metrics.rollouts), metrics.evaluations.read()
    played, running = table[table[:, GAMES] > 0], _running_scores(table)
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    scores = played[:, WINS] / played[:, GAMES]
    axes.plot(played[:, STEPS], scores, ".", color="#9dbbd8", markersize=3, label="rollouts")
    label = f"training opponents, last {WINDOW} games"
    axes.plot(table[:, STEPS], running, color="#1f5f9c", label=label)
    for index, name in enumerate(metrics.opponents):
        mine = evaluations[evaluations[:, 2] == index]
        label = "against " + Path(name).name.replace("$", r"\$")
        axes.plot(mine[:, 0], mine[:, 3], "o-", color=f"C{index + 1}", markersize=3, label=label)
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
