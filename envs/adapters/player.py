"""An agent in its seat: it is shown copies of the games, and its answers are checked."""

import contextlib
import functools
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError, InputError, brief, warn_once
from hiddenranks.envs.actions import action_array, action_number, refusal
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.protocol import can_act, has, has_own, name_of, traits_of
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History

GIVE_UP = -1  # in place of an action
FORFEIT = "forfeit: "  # before a cause, among a player's incidents
_MOST_CAUSES = 20
_LONGEST_CAUSE = 300


class RealGames(NamedTuple):
    """The games that agents are asked about, and never handed."""

    states: Array  # (games,)
    memories: Memories
    histories: Sequence[History | None] | None = None  # by game, where they are kept


@contextlib.contextmanager
def users_code(name: str) -> Iterator[None]:
    """Inside, whatever is raised becomes an `AgentError` that says where it came from."""
    try:
        yield
    except (AgentError, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # Also `SystemExit`, and asyncio's `CancelledError`.
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "site-packages" not in frame.filename]
        place = (own or frames)[-1]
        raise AgentError(
            f"{name} raised {type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
        ) from error


class Player:
    """Any agent, ready to play one game's rules. All that plays agents does so through this."""

    def __init__(
        self,
        agent: Any,
        game: Game,
        name: str | None = None,
        *,
        rebuild: Callable[[int], Any] | None = None,
        forfeits: bool = False,
    ) -> None:
        """`rebuild` makes the agent anew from a seed. With `forfeits`, a fault costs one game."""
        if not can_act(agent):
            raise InputError(
                f"an agent is an object with act(env) or act_batch(games), not {brief(agent)}"
            )
        if has(agent, "check_game"):
            agent.check_game(game)
        self.agent = agent
        self.game = game
        self.name = name or name_of(agent)
        self.traits = traits_of(agent)
        self.forfeits = forfeits
        self.is_compiled = has_own(agent, "play_in_place")
        self._takes_many = has(agent, "act_many")
        self.takes_envs = self._takes_many or not has(agent, "act_batch")
        self.hears_endings = has(agent, "game_over")
        wanted = getattr(agent, "observation", None)  # An agent may keep its last one there.
        self.encoder = Encoder(game, wanted if isinstance(wanted, str) else "planes")
        self._rebuild = rebuild
        self._incidents: Counter[str] = Counter()
        self._counted_before = self._agents_count()

    @property
    def can_restart(self) -> bool:
        """Whether it can meet a deal again as if for the first time."""
        return self.traits.stateless or has_own(self.agent, "reseed") or self._rebuild is not None

    def restart(self, seed: int) -> None:
        """Make it forget every game that it has seen, if that can be done."""
        if self.traits.stateless:
            return
        self._incidents = self.incidents()
        if has_own(self.agent, "reseed"):
            with users_code(f"agent {self.name}"):
                self.agent.reseed(seed)
        elif self._rebuild is not None:
            self.agent = self._rebuild(seed)
        self._counted_before = self._agents_count()

    def incidents(self) -> Counter[str]:
        """Its forfeits by cause, and whatever the agent has counted since it took this seat."""
        return self._incidents + (self._agents_count() - self._counted_before)

    def _agents_count(self) -> Counter[str]:
        return Counter(self.agent.count_incidents() if has(self.agent, "count_incidents") else ())

    def choose(self, games: RealGames, which: Array) -> Array:
        """A legal action, or GIVE_UP, for the actor of each of these games."""
        one_by_one = self.takes_envs and not self._takes_many
        if len(which) == 1 or not one_by_one:
            try:
                return self._ask(games, which)
            except AgentError as error:
                if not self.forfeits:
                    raise
                if len(which) == 1:
                    self._count_forfeit(error)
                    return np.full(1, GIVE_UP)
        # After a fault, asking about each game alone finds those that it belongs to.
        return np.array([self.choose(games, one)[0] for one in which[:, None]], np.int64)

    def tell_ending(self, games: RealGames, number: int, seat: int) -> None:
        """Hand the agent a copy of a finished game in which it had this seat."""
        env = self._lend(games, np.array([number]))
        try:
            with users_code(f"agent {self.name}"):
                self.agent.game_over(env, seat)
        except AgentError as error:
            if not self.forfeits:
                raise
            warn_once(f"{error}, but the game was over, so it forfeits nothing")

    def _ask(self, games: RealGames, which: Array) -> Array:
        answers: Any
        if self.takes_envs:
            answers = self._ask_with_envs(games, which)
            actions = np.array([self._as_action(answer) for answer in answers], np.int64)
        else:
            answers = actions = self._ask_with_batch(games, which)
        index = self.game.loops.first_illegal(games.states, which, actions)
        if index >= 0:
            error = refusal(self.game, games.states[which[index]], answers[index])
            raise AgentError(f"agent {self.name}: {error}")
        return actions

    def _as_action(self, answer: object) -> int:
        number = action_number(answer)
        return number if number is not None and 0 <= number < self.game.num_actions else GIVE_UP

    def _ask_with_batch(self, games: RealGames, which: Array) -> Array:
        states = self.game.copies(games.states, which)
        batch = Batch.of(self.game, states, games.memories.lent(games.states, which), self.encoder)
        with users_code(f"agent {self.name}"):
            answer = self.agent.act_batch(batch)
        try:
            return action_array(answer, len(which))
        except InputError as error:
            raise AgentError(f"agent {self.name}: act_batch's {error}") from None

    def _ask_with_envs(self, games: RealGames, which: Array) -> list[Any]:
        if self._takes_many:
            envs = [self._lend(games, one) for one in which[:, None]]
        else:
            envs = [self._lend(games, which, self._reused_env)]
        logs = [env.log for env in envs]
        with users_code(f"agent {self.name}"):
            if self._takes_many:
                answers = list(self.agent.act_many(envs))
            else:
                answers = [self.agent.act(envs[0])]
        if len(answers) != len(envs):
            raise AgentError(
                f"agent {self.name}: act_many gave {len(answers)} actions for {len(envs)} games"
            )
        for number, log in zip(which.tolist(), logs, strict=True):
            if games.histories and (history := games.histories[number]):
                history.learn_from(log)
        return answers

    def _lend(self, games: RealGames, one: Array, env: Env | None = None) -> Env:
        """A copy of one game, with its id and its history. By default in a new environment."""
        env = env or self._reused_env.clone()
        history = games.histories[one[0]] if games.histories else None
        states = self.game.copies(games.states, one)
        env.adopt(states, history and history.copy(), games.memories.lent(games.states, one))
        return env

    @functools.cached_property
    def _reused_env(self) -> Env:
        return Env(self.game, self.encoder.kind, render_mode="ansi")

    def _count_forfeit(self, error: AgentError) -> None:
        cause = FORFEIT + str(error).removeprefix(f"agent {self.name}").lstrip(": ")
        cause = cause.partition(" Legal actions")[0][:_LONGEST_CAUSE]
        if len(self._incidents) >= _MOST_CAUSES and cause not in self._incidents:
            cause = f"{FORFEIT}another cause"
        self._incidents[cause] += 1
