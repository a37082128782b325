"""Hidden cards or pieces, as seats saw them in the course of some games."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search import beliefs
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.game import Game
from hiddenranks.train.recipe.algorithms import BeliefsOptions


class Examples(NamedTuple):
    """n hidden items, each as one seat saw it at one moment."""

    features: Array  # (n, features)
    counted: Array  # (n, identities): the probabilities that counting alone gives
    truth: Array  # (n,): its identity

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def total_log_loss(self, probabilities: Array) -> float:
        """Of a prediction, which is (n, identities)."""
        of_truth = probabilities[np.arange(len(probabilities)), self.truth]
        return float(-np.log(of_truth).sum(dtype=np.float64))


def play_out(lineup: Lineup, options: BeliefsOptions, rng: np.random.Generator) -> Examples:
    """Look at each game now and then, to its end, so that every stage has its true share."""
    game = lineup.game
    states = lineup.states
    look_probability = options.looks_per_game / game.typical_decisions
    seen: list[Examples] = []
    while owners := lineup.awaited():
        for owner in owners:
            waiting = lineup.waiting_for(owner)
            looked_at = waiting[rng.random(len(waiting)) < look_probability]
            if len(looked_at) or not seen:
                seen.append(_look(game, states, looked_at, options.kept_items, rng))
            lineup.decide(owner)
    lineup.tell_endings(np.arange(len(states)))
    return Examples.joined(seen)


def _look(
    game: Game, states: Array, which: Array, share: float, rng: np.random.Generator
) -> Examples:
    """A share of the items that are hidden from the seat to act, in these games."""
    clues = beliefs.clues_in(game, states, which)
    kept = np.flatnonzero(rng.random(len(clues.items)) < share)
    truth = np.empty(len(kept), np.int64)
    read_truth = beliefs.loops_of(type(game)).truth
    read_truth(states, which[clues.games[kept]], clues.items[kept], truth)
    exists = truth >= 0  # J16 may have removed a piece that the seat still sees.
    kept = kept[exists]
    return Examples(clues.features[kept], clues.counted[kept], truth[exists])
