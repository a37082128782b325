"""One regularised step from a network's policy, toward what its rollouts find."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.agent import BatchedAgent, Randomness, draw
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import Reward
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.search.beliefs import Beliefs
from hiddenranks.agents.search.candidates import Weighed, try_all, weigh
from hiddenranks.agents.search.rollouts import Rollouts
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.adapters.protocol import Traits, has, traits_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import NOBODY

_MOST_KEPT = 4096  # searches, for the second halves of their moves

SEARCH_TRAITS = Traits("search", stateless=True, games_at_once=8, decisions_per_job=1 << 10)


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
        self._kept: dict[bytes, Weighed] = {}  # It saves time, and changes no result.
        self.traits = SEARCH_TRAITS._replace(
            stateless=rival is None or traits_of(rival).stateless,
            recurrent=network.traits.recurrent,
        )

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on. The `rival` does so too.

        Args:
            seed: The new seed, as for `load`.
        """
        super().reseed(seed)
        self._kept = {}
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
        """Search for the seat to act, and report the values that were found.

        The values are in the network's own units, so they include any shaping that it learned with.

        Args:
            games: An environment, or a batch. A finished game of a batch has tried nothing, and
                gets zeros for its policy and value.

        Returns:
            A named tuple. Its `policy` has the probability of each action. Its `action_values` have
            the mean return of each action's rollouts, or NaN for one that was not tried. Its
            `value` is their mean under the policy, or the network's value if none was tried. For a
            batch, each has a first axis for the games.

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

    def _rollouts(self, games: HoldsGames) -> Rollouts:
        game = games.game
        network = self.unaided.twin(deterministic=False)
        greedy = self.unaided.twin(deterministic=True)
        return Rollouts(
            root=_as_batch(games),
            network=network,
            greedy=greedy,
            rival=Player(greedy if self._rival is None else self._rival, game),
            secret_rival=Player(network if self._rival is None else self._rival, game),
            tuning=self._tuning(game),
        )

    def returns_of(self, env: HoldsGames, moves: list[list[int]]) -> Array:
        """(moves, worlds): what each gains in each world. None drops out, however bad it is.

        There are no worlds in a phase that the search leaves to the network.

        Args:
            env: An environment in which a seat is to act.
            moves: Legal ones, each of one action or of the two that make a move.
        """
        return self._try_all(self._rollouts(env), moves)

    def _try_all(self, rollouts: Rollouts, moves: list[list[int]]) -> Array:
        root = rollouts.root
        (phase,) = root.game.phases(root.raw_states)
        if root.game.phase_names[phase] in rollouts.tuning.skipped_phases:
            return np.empty((len(moves), 0))
        beliefs = self._beliefs_in(root.game)
        return try_all(rollouts, np.array(moves), beliefs, self._worlds_seed(root))

    def luck_of(self, env: HoldsGames, move: list[int], reached: HoldsGames) -> float:
        """How much better a move turned out than its rollouts do, by the seat's next decision.

        That is the doing of chance, of what was hidden, and of the other seats. It is 0 in a
        phase that the search leaves to the network.

        Args:
            env: An environment in which a seat is to act.
            move: What it played there.
            reached: The same game when that seat is next to act, or at its end.
        """
        rollouts = self._rollouts(env)
        next_decision = rollouts.tuning.model_copy(update={"depth": 0})
        rollouts = dataclasses.replace(rollouts, tuning=next_decision)
        expected = self._try_all(rollouts, [move])
        if not expected.size:
            return 0.0
        (actual,) = rollouts.gains_in(_as_batch(reached)).scores
        return float(actual - expected.mean())

    def _search(self, games: HoldsGames) -> _Found:
        game = games.game
        rollouts = self._rollouts(games)
        batch = rollouts.root
        tuning = rollouts.tuning
        phases = [game.phase_names[phase] for phase in game.phases(games.raw_states)]

        policies = rollouts.network.policy(batch)
        action_values = np.full_like(policies, np.nan)
        for number, policy in enumerate(policies):
            if np.count_nonzero(policy) > 1 and phases[number] not in tuning.skipped_phases:
                of_one = dataclasses.replace(rollouts, root=batch.lend(np.array([number])))
                found = self._improved(of_one, policy)
                policies[number] = found.policy(game.num_actions)
                action_values[number] = found.action_values(game.num_actions)
        if self.deterministic:
            policies[:] = np.eye(game.num_actions)[policies.argmax(axis=1)]
        return _Found(policies, action_values)

    def _improved(self, rollouts: Rollouts, policy: Array) -> Weighed:
        """For one game. One search decides both halves of a move."""
        if self.traits.recurrent:  # Its memory cannot be wound back.
            return self._weigh(rollouts, policy)
        game = rollouts.root.game
        start = Batch.of(game, game.copies(rollouts.root.raw_states, FIRST_GAME))
        (first_half,) = game.return_to_start_of_move(start.raw_states)
        if not game.begins_move(start.raw_states[0]):
            return self._weigh(rollouts, policy)

        from_start = dataclasses.replace(rollouts, root=start)
        name = hashlib.blake2b(start.raw_states.data).digest()
        if first_half == NOBODY:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            moves = self._kept[name] = self._weigh(from_start, policy)
            return moves
        moves = self._kept.get(name) or self._weigh(from_start, rollouts.network.policy(start)[0])
        rest = moves.after(first_half)
        return rest if rest.weights.any() else self._weigh(rollouts, policy)

    def _weigh(self, rollouts: Rollouts, policy: Array) -> Weighed:
        root = rollouts.root
        return weigh(rollouts, policy, self._beliefs_in(root.game), self._worlds_seed(root))

    def _worlds_seed(self, root: HoldsGames) -> int:
        # In a small game the worlds ignore the seat's key, so that the policy is one strategy.
        (key,) = Randomness(self._key, private=not root.game.small).keys_in(root).tolist()
        return int(key % 2**64)


def _as_batch(games: HoldsGames) -> Batch:
    return Batch.of(games.game, games.raw_states, games.memories)


def unaided(agent: Any) -> Any:
    """A searcher's network, or any other agent as it is."""
    return agent.unaided if isinstance(agent, Searcher) else agent
