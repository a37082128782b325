"""One regularised step from a network's policy, toward what its rollouts find."""

from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.search.beliefs import Beliefs, drawer
from hiddenranks.agents.search.rollouts import Rollouts
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key

_ROUNDS = 4  # of equal shares of the worlds
_FEWEST, _MOST_AT_ONCE = 4, 48  # worlds in a round
# A candidate drops out when it is this many standard errors and temperatures behind the leader.
_ERRORS, _TEMPERATURES = 1.5, 3


class Searcher(BuiltInAgent):
    """`changes` replace values of the game's `Tuning`."""

    mode = "search"

    def __init__(
        self,
        name: str,
        network: NeuralAgent,
        rival: BatchedAgent | None,
        beliefs: Beliefs | None,
        changes: dict[str, Any],
        seed: int,
        deterministic: bool,
    ) -> None:
        super().__init__(name, seed)
        self._deterministic, self.remembers = bool(deterministic), network.remembers
        self._unaided, self._network = network, network._taking_top_action()
        self._rival, self._beliefs, self._changes = rival, beliefs, changes

    def _content(self) -> object:
        parts = self._network, self._rival, self._beliefs
        return parts, self._changes, self._deterministic, self._key

    def _check(self, game: Game) -> None:
        for part in (self._network, self._rival, self._beliefs_in(game)):
            if part is not None:
                part._check(game)

    def _beliefs_in(self, game: Game) -> Beliefs | None:
        return self._beliefs if agents_of(game.name).secrets else None

    def _tuning(self, game: Game) -> Tuning:
        ours = agents_of(game.name)
        richer = self._network._observation(game) == "features_v1"
        tuning = (ours.lookahead_v1 if richer else None) or ours.lookahead
        if (shaping := self._network._shaping(game)) is not None:
            tuning = tuning._replace(shaping=shaping)
        return tuning._replace(**self._changes)

    def _forget(self, ids: Array) -> None:
        self._network._forget(ids)

    def _policy(self, game: Game, states: Array, which: Array) -> Array:
        return self._answers(game, states, which, 0 * which)[0]

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        return self._answers(game, states, which, salts)[1]

    def _answers(
        self, game: Game, states: Array, which: Array, salts: Array
    ) -> tuple[Array, Array]:
        """Each game's improved policy, and an action from it."""
        tuning = self._tuning(game)
        policies = self._network._probabilities(game, states, which)
        hashes, choices, actions = np.empty((3, len(which)), np.int64)
        game.loops.decisions(states, which, hashes, choices)
        for index, policy in enumerate(policies):
            seed = (int(salts[index]) + self._key) % 2**64 << 64 | int(hashes[index]) % 2**64
            if np.count_nonzero(policy) > 1:
                root = game.copies(states, which[index : index + 1])
                rollouts = Rollouts(game, root, self._network, self._rival or self._network, tuning)
                policy[:] = self._improved(rollouts, policy, seed)
            if self._deterministic:
                policy[:] = np.arange(len(policy)) == policy.argmax()
            running, die = policy.cumsum(), derive_key(seed, "choice") % 2**32 / 2**32
            actions[index] = running.searchsorted(die * running[-1], "right")
        return policies, actions

    def _improved(self, rollouts: Rollouts, policy: Array, seed: int) -> Array:
        game, root, tuning = rollouts.game, rollouts.root, rollouts.tuning
        seat = int(root["actor"][0])
        if not (length := tuning.actions(root["public"][0], root["seats"][0, seat])):
            return policy
        draw = drawer(game, root, self._beliefs_in(game))
        candidates, chances = _likeliest(policy, tuning.candidates)
        candidates = candidates[:, None]
        if length == 2:
            after = rollouts.policies_after(draw(1, 0), candidates[:, 0])
            pairs, chances = _likeliest((chances[:, None] * after).ravel(), tuning.candidates)
            firsts, seconds = np.divmod(pairs, game.num_actions)
            candidates = np.column_stack([candidates[firsts, 0], seconds])

        returns = np.empty((len(candidates), 0))
        scores = pulls = tuning.pull * np.log(chances)
        at_once = min(max(tuning.worlds // _ROUNDS, _FEWEST), _MOST_AT_ONCE)
        while (left := tuning.worlds - returns.shape[1]) and np.ptp(candidates[:, 0]):
            key, count = derive_key(seed, f"{left} worlds left") % 2**62, min(at_once, left)
            more = rollouts.returns(draw(count, key), key + np.arange(count), candidates)
            returns = np.hstack([returns, more])
            scores = returns.mean(axis=1) + pulls
            # All met the same worlds, so their differences from the leader vary the least.
            errors = (returns - returns[scores.argmax()]).std(axis=1) / returns.shape[1] ** 0.5
            kept = scores + _ERRORS * errors + _TEMPERATURES * tuning.temperature >= scores.max()
            candidates, returns, pulls, scores = (
                x[kept] for x in (candidates, returns, pulls, scores)
            )
        odds = np.exp((scores - scores.max()) / tuning.temperature)
        return np.bincount(candidates[:, 0], odds / odds.sum(), len(policy))


def _likeliest(chances: Array, most: int) -> tuple[Array, Array]:
    places = np.argsort(-chances, kind="stable")[: min(most, np.count_nonzero(chances))]
    return places, chances[places]


def unaided(agent: Any) -> Any:
    """A searcher's network, or any other agent as it is."""
    return agent._unaided if isinstance(agent, Searcher) else agent
