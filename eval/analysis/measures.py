"""Shares of events for each agent, with intervals, in memory that does not grow with the games."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hiddenranks.eval.stats.intervals import ratio_interval


class Measure(NamedTuple):
    """Of the `cases`, which are rows with a `game` and an `agent`, the share that are `hits`."""

    section: str
    name: str
    cases: pd.DataFrame
    hits: Any


def each_of(
    section: str, cases: pd.DataFrame, column: str, values: Sequence[Any]
) -> Iterator[Measure]:
    for value in values:
        yield Measure(section, str(value).replace("_", " "), cases, cases[column] == value)


class Sums:
    """A game is one sample, since what happens within it is not independent."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, str], dict[str, Any]] = {}

    def add(self, measure: Measure) -> None:
        totals = self._sums.setdefault((measure.section, measure.name), {})
        cases = measure.cases[["agent", "game"]].assign(hits=np.asarray(measure.hits, float))
        games = cases.groupby(["agent", "game"])["hits"].agg(["size", "sum"])
        for agent, own in games.groupby(level=0):
            x, y = own.to_numpy(float).T
            sums = np.array([len(x), x.sum(), y.sum(), x @ x, x @ y, y @ y])
            totals[str(agent)] = totals.get(str(agent), 0) + sums

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"section": section, "measure": name, "agent": agent, "share": float(sums[2] / sums[1])}
            | dict(zip(("low", "high"), ratio_interval(*sums.tolist()), strict=True))
            | {"cases": int(sums[1]), "games": int(sums[0])}
            for (section, name), totals in self._sums.items()
            for agent, sums in sorted(totals.items())
        ]
