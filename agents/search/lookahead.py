"""One regularised step from a network's policy, toward what its rollouts find."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BatchedAgent, Randomness, draw
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import Reward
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


class SearchResult(NamedTuple):
    """What `Lookahead.search` found. For a batch, each field has a first axis for its games.

    Values are in the units of the network's own: they include any shaping that it learned with.
    """

    policy: Array  # (actions,)
    action_values: Array  # (actions,): the mean return of each one's rollouts; NaN where untried
    value: Array  # (): their mean under `policy`, or the network's value if none was tried


class _Found(NamedTuple):
    policy: Array  # (actions,), or (games, actions)
    action_values: Array  # likewise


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
        shaping = self.unaided.reward_in(game).shaping
        if shaping is not None:
            changes["shaping"] = shaping
        return defaults.lookahead.model_copy(update=changes | self.changes)

    def _choose(self, games: HoldsGames) -> Array:
        return draw(self._policy(games), self._randomness(games.game).keys_in(games))

    def search(self, games: Any) -> SearchResult:
        """Its policy, as `policy` gives it, with the values that the search found.

        Args:
            games: An environment, or a batch. A finished game of a batch has tried nothing, and
                gets zeros for its policy and value.

        Example:
            found = Lookahead("pretrained", worlds=16).search(env)
        """

        def side_by_side(in_play: HoldsGames) -> Array:
            found = self._search(in_play)
            value = np.nansum(found.policy * found.action_values, axis=1)
            untried = np.flatnonzero(np.isnan(found.action_values).all(axis=1))
            value[untried] = self.unaided.value(_as_batch(in_play).lend(untried))
            return np.column_stack([found.policy, found.action_values, value])

        table = self._answer(games, side_by_side)
        policy, action_values = np.split(table[..., :-1], 2, axis=-1)
        action_values[~policy.any(axis=-1)] = np.nan
        return SearchResult(policy, action_values, table[..., -1])

    def reward_in(self, game: Game) -> Reward:
        """What the values of a search are made of.

        Args:
            game: An environment's `game`.
        """
        return self.unaided.reward_in(game)._replace(shaping=self._tuning(game).shaping)

    def _policy(self, games: HoldsGames) -> Array:
        return self._search(games).policy

    def _search(self, games: HoldsGames) -> _Found:
        game = games.game
        batch = _as_batch(games)
        network = self.unaided.twin(deterministic=False)
        greedy = self.unaided.twin(deterministic=True)
        rival = Player(greedy if self._rival is None else self._rival, game)
        tuning = self._tuning(game)
        # In a small game the worlds ignore the seat's key, so that the policy is one strategy.
        keys = Randomness(self._key, private=not game.small).keys_in(games).tolist()
        phases = [game.phase_names[phase] for phase in game.phases(games.raw_states)]

        policies = network.policy(batch)
        action_values = np.full_like(policies, np.nan)
        for number, policy in enumerate(policies):
            if np.count_nonzero(policy) > 1 and phases[number] not in tuning.skipped_phases:
                rollouts = Rollouts(batch.lend(np.array([number])), network, greedy, rival, tuning)
                found = self._improved(rollouts, policy, keys[number] % 2**64)
                policies[number], action_values[number] = found
        if self.deterministic:
            policies[:] = np.eye(game.num_actions)[policies.argmax(axis=1)]
        return _Found(policies, action_values)

    def _improved(self, rollouts: Rollouts, policy: Array, seed: int) -> _Found:
        """For one game. Each round draws more worlds, and drops the candidates far behind."""
        tuning = rollouts.tuning
        sample = world_sampler(rollouts.root, self._beliefs_in(rollouts.root.game))
        actions, probabilities = _candidates(rollouts, policy, sample)
        bonuses = tuning.pull * np.log(probabilities)
        scores = bonuses
        returns = np.empty((len(actions), 0))
        totals = np.zeros(len(actions))  # of the values of those returns
        action_values = np.full(len(policy), np.nan)
        at_once = min(max(tuning.worlds // _ROUNDS, _FEWEST_WORLDS), _MOST_WORLDS)

        for left in range(tuning.worlds, 0, -at_once):
            if (actions[:, 0] == actions[0, 0]).all():
                break
            worlds = sample(min(at_once, left), derive_key(seed, f"{left} worlds left") % 2**62)
            played = rollouts.returns(worlds, actions)
            returns = np.hstack([returns, played.scores])
            totals += played.values.sum(axis=1)
            scores = returns.mean(axis=1) + bonuses
            for candidate in scores.argsort():  # So an action gets that of its best candidate.
                action_values[actions[candidate, 0]] = totals[candidate] / returns.shape[1]
            # All met the same worlds, so their differences from the leader vary the least.
            errors = (returns - returns[scores.argmax()]).std(axis=1) / returns.shape[1] ** 0.5
            kept = scores + _ERRORS * errors + _TEMPERATURES * tuning.temperature >= scores.max()
            actions = actions[kept]
            returns = returns[kept]
            totals = totals[kept]
            bonuses = bonuses[kept]
            scores = scores[kept]

        weights = np.exp((scores - scores.max()) / tuning.temperature)
        improved = np.bincount(actions[:, 0], weights / weights.sum(), len(policy))
        return _Found(improved, action_values)


def _as_batch(games: HoldsGames) -> Batch:
    return Batch.of(games.game, games.raw_states, games.memories)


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
