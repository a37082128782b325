"""Shares of events for each agent, with intervals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hiddenranks._common.arrays import Array
from hiddenranks.eval.stats.intervals import Running
from hiddenranks.eval.stats.ratings import WHOLE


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
    """A deal is one sample, since neither a game's events nor a deal's games are independent."""

    def __init__(self) -> None:
        # By measure and agent, in pieces: (3, samples), with their numbers, cases and hits.
        self._pieces: dict[tuple[str, str], dict[str, list[Array]]] = {}
        self._games: Counter[tuple[str, str, str]] = Counter()

    def add(self, measure: Measure, samples: "pd.Series[int]") -> None:
        """`samples` has each game's, by the game's number."""
        pieces = self._pieces.setdefault((measure.section, measure.name), {})
        games = measure.cases["game"].to_numpy()
        hits = np.rint(WHOLE * np.asarray(measure.hits, float))  # in parts, since wins are shared
        codes, agents = pd.factorize(measure.cases["agent"])
        numbers = samples.loc[games].to_numpy()
        for code, agent in enumerate(agents):
            own = codes == code
            piece = _by_sample(numbers[own], np.ones(own.sum()), hits[own])
            pieces.setdefault(agent, []).append(piece.astype(np.int32))
            self._games[measure.section, measure.name, agent] += len(np.unique(games[own]))

    def rows(self, merged: Array) -> list[dict[str, Any]]:
        """`merged` has, for each sample, the one that it turned out to repeat, or else itself."""
        rows = []
        for (section, name), by_agent in self._pieces.items():
            for agent, pieces in sorted(by_agent.items()):
                numbers, cases, hits = np.hstack(pieces)
                _, cases, hits = _by_sample(merged[numbers], cases, hits)
                running = Running()
                running.add(hits / WHOLE, cases)
                rows.append(
                    {"section": section, "measure": name, "agent": agent, **running.as_share()}
                    | {"cases": int(running.cases), "games": self._games[section, name, agent]}
                    | {"deals": running.samples}
                )
        return rows


def _by_sample(numbers: Array, cases: Array, hits: Array) -> Array:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.stack([distinct, np.bincount(which, cases), np.bincount(which, hits)])
