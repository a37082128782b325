"""An agent as a teacher: it plays every seat, on deals without end."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks.agents.agent import draw
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import Reward
from hiddenranks.agents.search.lookahead import Searcher
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player, users_code
from hiddenranks.envs.adapters.protocol import has
from hiddenranks.envs.game import Start
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.results import results_of
from hiddenranks.train.algorithms.dealing import deal_to, in_groups
from hiddenranks.train.algorithms.imitation.demonstrations import Labels, Played

# Given how many choices it has made, whether a teacher that labels them should stop there.
Enough = Callable[[int], bool]


class AgentTeacher:
    """A search, or an agent with a `policy` and a `value`, labels each decision with those.

    Any other agent teaches by its actions and its games' results, so its games are always finished.
    """

    def __init__(self, player: Player, seed: int, start: Start | None) -> None:
        self._player = player
        self._seed = seed
        self._start = start
        self._choices = 0  # that it has labelled in these games
        agent = player.agent
        is_valued = all(has(agent, method) for method in ("act_batch", "policy", "value"))
        self._labels = is_valued or isinstance(agent, Searcher)
        self.decisions_at_once = player.traits.decisions_per_job
        self.reward = Reward() if self._labels else Reward(shaping=0.0)  # of the values it teaches
        if isinstance(agent, NetworkAgent | Searcher):
            self.reward = agent.reward_in(player.game)

    def games(self, numbers: Array, enough: Enough, *, held_out: bool = False) -> list[Played]:
        key = derive_key(self._seed, "held out" if held_out else "imitation")
        own_seed = derive_key(self._seed, f"teacher {key} from {numbers[0]}") % 2**31
        self._player.restart(own_seed)  # So that a resumed run meets the same teacher.
        rng = np.random.default_rng(own_seed)
        played: list[Played] = []
        self._choices = 0
        for group in in_groups(numbers, [self._player]):
            lineup = deal_to([self._player], key, group, self._start)
            if not self._labels:
                played += self._whole_games(lineup)
            elif not (self._choices and enough(self._choices)):
                played += self._labelled_games(lineup, rng, enough)
        return played

    def _whole_games(self, lineup: Lineup) -> list[Played]:
        game = lineup.game
        every = np.arange(len(lineup.states))
        starts = game.copies(lineup.states, every)
        lineup.play_on()
        lineup.tell_endings(every)
        rewards = results_of(game, lineup.states, every).rewards
        seats = range(game.num_seats)
        return [
            Played(starts[at : at + 1], lineup.log.of(at), seats, rewards[at])
            for at in range(len(starts))
        ]

    def _labelled_games(
        self, lineup: Lineup, rng: np.random.Generator, enough: Enough
    ) -> list[Played]:
        game = lineup.game
        every = np.arange(len(lineup.states))
        starts = game.copies(lineup.states, every)
        games = Batch.of(game, lineup.states, lineup.memories, self._player.encoder)
        asked, policies, values = [], [], []
        playing = every
        while len(playing) and not (self._choices and enough(self._choices)):
            masks = legal_masks(game, lineup.states, playing)
            policy, value = self._ask(games.lend(playing), masks)
            lineup.play(playing, draw(policy, rng.integers(2**62, size=len(playing))))
            asked.append(playing)
            policies.append(sparse.csr_array(policy.astype(np.float32)))
            values.append(value)
            self._choices += int((masks.sum(axis=1) > 1).sum())
            playing = np.flatnonzero(lineup.states["actor"] != NOBODY)
        lineup.tell_endings(lineup.finished())

        by_game = np.concatenate(asked).argsort(kind="stable")
        all_policies = sparse.csr_array(sparse.vstack(policies))[by_game]
        all_values = np.concatenate(values)[by_game]
        played = []
        for at, end in enumerate(lineup.log.lengths.cumsum()):
            rows = slice(end - lineup.log.lengths[at], end)
            labels = Labels(all_policies[rows], all_values[rows])
            seats = range(game.num_seats)
            played.append(Played(starts[at : at + 1], lineup.log.of(at), seats, (), labels))
        return played

    def _ask(self, games: Batch, masks: Array) -> tuple[Array, Array]:
        """The teacher's policy, (games, actions), and its values, (games,)."""
        agent: Any = self._player.agent
        with users_code(f"agent {self._player.name}"):
            if isinstance(agent, Searcher):
                policy, _, value = agent.search(games)
            else:
                policy = np.asarray(agent.policy(games), np.float64)
                value = np.asarray(agent.value(games), np.float64)
        is_whole = policy.shape == masks.shape and value.shape == (len(masks),)
        if not (is_whole and _is_legal(policy, masks) and np.isfinite(value).all()):
            raise AgentError(
                f"agent {self._player.name}: for {len(masks)} games, policy must give "
                f"{masks.shape} probabilities of legal actions, and value a number for each"
            )
        return policy, value


def _is_legal(policy: Array, masks: Array) -> bool:
    is_distribution = (policy >= 0).all() and np.abs(policy.sum(axis=1) - 1).max() < 1e-3
    return bool(is_distribution and not policy[masks == 0].any())
