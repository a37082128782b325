"""Playing candidates out in worlds, and scoring where they lead."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.lineup import CALLER, Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.results import results_of


class Returns(NamedTuple):
    """What some candidates gain in some worlds. Each field is (candidates, worlds)."""

    values: Array  # in the units of the network's own values
    scores: Array  # the same, with a final reward weighed as the `Tuning` says


@dataclasses.dataclass(frozen=True)
class Rollouts:
    """From one decision. Of the real game, `root`, they read only what its actor knows."""

    root: Batch  # of one game
    network: NetworkAgent  # which samples, and so gives its probabilities as its policy
    greedy: NetworkAgent  # the same, taking its top action: it plays the searcher's own seat
    rival: Player  # who plays the other seats from here on
    secret_rival: Player  # and who has made their secret decisions, such as ballots
    tuning: Tuning

    def policies_after(self, world: Array, actions: Array) -> Array:
        """(len(actions), actions): the network's policy after each, which only begins a move."""
        games = self._begin(world, FIRST_GAME.repeat(len(actions)))
        games.game.loops.play(games.raw_states, np.arange(len(games)), actions)
        return self.network.policy(games)

    def outcomes(self, worlds: Array, action: int) -> Array:
        """Copies of the worlds after this action, when the searcher is next to act."""
        every = np.arange(len(worlds))
        games = self._begin(self._with_secret_decisions(worlds), every)
        games.game.loops.play(games.raw_states, every, np.full(len(worlds), action))
        self._against(self.secret_rival, games).play_on()
        return games.raw_states

    def returns(self, worlds: Array, candidates: Array) -> Returns:
        """`candidates` is (candidates, actions in one)."""
        worlds = self._with_secret_decisions(worlds)
        games = self._begin(worlds, np.tile(np.arange(len(worlds)), len(candidates)))
        game = games.game
        states = games.raw_states
        for step, actions in enumerate(candidates.T):
            if step and self.network.traits.recurrent:
                self.network.policy(games)
            game.loops.play(states, np.arange(len(states)), actions.repeat(len(worlds)))
        self._play_to_horizon(games)
        values, scores = self.gains_in(games)
        shape = (len(candidates), len(worlds))
        return Returns(values.reshape(shape), scores.reshape(shape))

    def gains_in(self, games: Batch) -> Returns:
        """(games,) since the root. Each game is over, or has the searcher to act."""
        game = games.game
        states = games.raw_states
        gains = self._leads(states) - self._leads(self.root.raw_states)
        shaped = self.tuning.shaping * gains + self.network.value(games)
        results = np.zeros(len(states))
        over = np.flatnonzero(games.done)
        if len(over):
            weight = self.network.reward_in(game).result_weight
            results[over] = weight * results_of(game, states, over).rewards[:, self._seat]
        return Returns(values=shaped + results, scores=shaped + self.tuning.result * results)

    @property
    def _seat(self) -> int:
        return int(self.root.raw_states["actor"][0])

    def _begin(self, worlds: Array, which: Array) -> Batch:
        """Copies of these worlds, in which only the searcher's seat remembers the real game."""
        game = self.root.game
        states = game.copies(worlds, which)
        game.loops.identify(states, ids.new_key())
        memories = self.root.memories.copied(self.root.raw_states, 0 * which, states, self._seat)
        return Batch.of(game, states, memories)

    def _with_secret_decisions(self, worlds: Array) -> Array:
        """A world has left them to chance, so the rival makes them again."""
        games = self._begin(worlds, np.arange(len(worlds)))
        games.game.take_back_secret_decisions(games.raw_states)
        self._against(self.secret_rival, games).play_on()
        return games.raw_states

    def _against(self, rival: Player, games: Batch) -> Lineup:
        lineup = Lineup(games.game, [rival], games.raw_states, games.memories)
        lineup.owners[:] = 0
        lineup.owners[:, self._seat] = CALLER
        return lineup

    def _play_to_horizon(self, games: Batch) -> None:
        """Until each game is over, or the searcher is to act `depth` rounds after the root."""
        lineup = self._against(self.rival, games)
        horizon = self._turns(self.root.raw_states) + self.tuning.depth * games.num_seats
        while True:
            lineup.play_on()
            short = np.flatnonzero(~games.done & (self._turns(lineup.states) < horizon))
            if not len(short):
                return
            lineup.play(short, self.greedy.act_batch(games.lend(short)))

    def _turns(self, states: Array) -> Array:
        turns = np.empty(len(states), np.int64)
        self.root.game.loops.lengths(states, turns)
        return turns

    def _leads(self, states: Array) -> Array:
        return self.root.game.leads(states, np.full(len(states), self._seat))
