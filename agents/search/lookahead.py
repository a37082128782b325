"""One regularised step from a network's policy, toward what its rollouts find."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BatchedAgent, Randomness, draw
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.search.beliefs import Beliefs, world_sampler
from hiddenranks.agents.search.rollouts import Rollouts
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.adapters.protocol import Traits, has, traits_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key

_ROUNDS = 4  # of equal shares of the worlds
_FEWEST_WORLDS = 4  # in a round
_MOST_WORLDS = 48
# A candidate drops out when it is this many standard errors and temperatures behind the leader.
_ERRORS = 1.5
_TEMPERATURES = 3

SEARCH_TRAITS = Traits("search", stateless=True, games_at_once=8, decisions_per_job=1 << 10)


class Candidates(NamedTuple):
    """The choices that a search tries."""

    actions: Array  # (candidates, 1), or (candidates, 2) where two actions make one move
    probabilities: Array  # (candidates,), by the network


class Searcher(BatchedAgent):
    """A network that improves on its own policy by rollouts. `Lookahead` is its public face."""

    def __init__(
        self,
        name: str,
        network: NetworkAgent,
        *,
        rival: Any,
        beliefs: Beliefs | None,
        changes: Mapping[str, Any],
        seed: int,
        deterministic: bool,
    ) -> None:
        """`changes` replace values of the game's `Tuning`."""
        super().__init__(name, seed)
        self.unaided = network
        self.deterministic = bool(deterministic)
        self.changes = dict(changes)
        self._rival = rival
        self._beliefs = beliefs
        self.traits = SEARCH_TRAITS._replace(
            stateless=rival is None or traits_of(rival).stateless,
            recurrent=network.traits.recurrent,
        )

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on. So does its rival.

        Args:
            seed: As for `load`.
        """
        super().reseed(seed)
        for part in (self.unaided, self._rival):
            if has(part, "reseed"):
                part.reseed(seed)

    def check_game(self, game: Game) -> None:
        """Refuse a game that it cannot play.

        Args:
            game: An environment's `game`.
        """
        for part in (self.unaided, self._rival, self._beliefs_in(game)):
            if part is not None and has(part, "check_game"):
                part.check_game(game)

    def _content(self) -> tuple[object, ...]:
        parts = self.unaided.twin(deterministic=True), self._rival, self._beliefs
        return parts, self.changes, self.deterministic

    def _beliefs_in(self, game: Game) -> Beliefs | None:
        return self._beliefs if agents_of(game.name).secrets else None

    def _tuning(self, game: Game) -> Tuning:
        defaults = agents_of(game.name).search
        changes = dict(defaults.by_observation.get(self.unaided.observation_in(game), {}))
        shaping = self.unaided.shaping_in(game)
        if shaping is not None:
            changes["shaping"] = shaping
        return defaults.lookahead.model_copy(update=changes | self.changes)

    def _choose(self, games: HoldsGames) -> Array:
        return draw(self._policy(games), self._randomness(games.game).keys_in(games))

    def _policy(self, games: HoldsGames) -> Array:
        game = games.game
        batch = Batch.of(game, games.raw_states, games.memories)
        network = self.unaided.twin(deterministic=False)
        greedy = self.unaided.twin(deterministic=True)
        rival = Player(greedy if self._rival is None else self._rival, game)
        tuning = self._tuning(game)
        # In a small game the worlds ignore the seat's key, so that the policy is one strategy.
        keys = Randomness(self._key, private=not game.small).keys_in(games).tolist()
        phases = [game.phase_names[phase] for phase in game.phases(games.raw_states)]

        policies = network.policy(batch)
        for number, policy in enumerate(policies):
            if np.count_nonzero(policy) > 1 and phases[number] not in tuning.skipped_phases:
                rollouts = Rollouts(batch.lend(np.array([number])), network, greedy, rival, tuning)
                policy[:] = self._improved(rollouts, policy, keys[number] % 2**64)
        if self.deterministic:
            policies[:] = np.eye(game.num_actions)[policies.argmax(axis=1)]
        return policies

    def _improved(self, rollouts: Rollouts, policy: Array, seed: int) -> Array:
        """(actions,). Each round draws more worlds, and drops the candidates far behind."""
        tuning = rollouts.tuning
        sample = world_sampler(rollouts.root, self._beliefs_in(rollouts.root.game))
        actions, probabilities = _candidates(rollouts, policy, sample)
        bonuses = tuning.pull * np.log(probabilities)
        scores = bonuses
        returns = np.empty((len(actions), 0))
        at_once = min(max(tuning.worlds // _ROUNDS, _FEWEST_WORLDS), _MOST_WORLDS)

        for left in range(tuning.worlds, 0, -at_once):
            if (actions[:, 0] == actions[0, 0]).all():
                break
            worlds = sample(min(at_once, left), derive_key(seed, f"{left} worlds left") % 2**62)
            returns = np.hstack([returns, rollouts.returns(worlds, actions)])
            scores = returns.mean(axis=1) + bonuses
            # All met the same worlds, so their differences from the leader vary the least.
            errors = (returns - returns[scores.argmax()]).std(axis=1) / returns.shape[1] ** 0.5
            kept = scores + _ERRORS * errors + _TEMPERATURES * tuning.temperature >= scores.max()
            actions = actions[kept]
            returns = returns[kept]
            bonuses = bonuses[kept]
            scores = scores[kept]

        weights = np.exp((scores - scores.max()) / tuning.temperature)
        return np.bincount(actions[:, 0], weights / weights.sum(), len(policy))


def _candidates(
    rollouts: Rollouts, policy: Array, sample: Callable[[int, int], Array]
) -> Candidates:
    """The network's likeliest actions, or its likeliest whole moves where one takes two."""
    game = rollouts.root.game
    most = rollouts.tuning.candidates
    firsts = _likeliest(policy, most)
    if not game.begins_move(rollouts.root.raw_states[0]):
        return Candidates(firsts[:, None], policy[firsts])
    joint = (policy[firsts, None] * rollouts.policies_after(sample(1, 0), firsts)).ravel()
    pairs = _likeliest(joint, most)
    rows, seconds = np.divmod(pairs, game.num_actions)
    return Candidates(np.column_stack([firsts[rows], seconds]), joint[pairs])


def _likeliest(probabilities: Array, most: int) -> Array:
    return np.argsort(-probabilities, kind="stable")[: min(most, np.count_nonzero(probabilities))]


def unaided(agent: Any) -> Any:
    """A searcher's network, or any other agent as it is."""
    return agent.unaided if isinstance(agent, Searcher) else agent
