"""A run's learning curve, as a picture."""

import io
from pathlib import Path

import numpy as np

from hiddenranks.train.runs.metrics import GAMES, STEPS, WINDOW, WINS, Metrics


def to_png(metrics: Metrics, title: str, fair_share: float) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    table = metrics.table
    played = table[table[:, GAMES] > 0]
    running = np.array([metrics.running_score(row + 1) for row in range(len(table))], float)
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    scores = played[:, WINS] / played[:, GAMES]
    axes.plot(played[:, STEPS], scores, ".", color="#9dbbd8", markersize=3, label="each rollout")
    label = f"training opponents, last {WINDOW} games"
    axes.plot(table[:, STEPS], running, color="#1f5f9c", label=label)
    for index, name in enumerate(metrics.opponents):
        mine = np.array([row for row in metrics.evaluations if row[2] == index]).reshape(-1, 6)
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
