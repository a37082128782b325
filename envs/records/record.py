"""One finished game as data, which replays without any random generator."""

import dataclasses
import functools
import html
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from hiddenranks import _upgrade
from hiddenranks._common import files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, one_of, whole
from hiddenranks._common.settings import Settings, lower_keys
from hiddenranks.envs.actions import forfeit, refusal
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.loops import REFUSED
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.results import Result, results_of
from hiddenranks.envs.starts import start_in

FORMAT = 1


class Step(NamedTuple):
    """One decision of a recorded game.

    Attributes:
        seat: The seat that decided.
        observation: Exactly what that seat could see.
        action: What it chose.
        reward: What that seat got when the game ended.
    """

    seat: int
    observation: Observation
    action: int
    reward: float


class _Line(Settings):
    format: int
    game: str
    rules: dict[str, Any]
    start: dict[str, Any]
    agents: list[str] = Field(fail_fast=True)
    actions: list[int] = Field(fail_fast=True)
    rewards: list[float] = Field(fail_fast=True)
    forfeit: bool = False
    id: str | None = None
    deal: str | None = None
    fingerprints: dict[str, str] | None = None
    check: str | None = None


@dataclasses.dataclass(frozen=True)
class GameRecord:
    """A finished game, secrets included, in a form that can be replayed.

    `evaluate` and `tournament` set the last three attributes, so that an analysis can tell which
    games are independent.

    Attributes:
        game: The game's name.
        rules: Every option of the rulebook.
        start: The `reset` options that begin the game.
        agents: The name of the agent in each seat.
        actions: Every decision, in order.
        rewards: Each seat's final reward.
        forfeit: Whether the seat to act after the last action gave the game up.
        id: A label that recurs only if the same command plays this game again.
        deal: A label that all the games of one deal share.
        fingerprints: A hash for each name in `agents`, which differs between different agents.
    """

    game: str
    rules: dict[str, Any]
    start: dict[str, Any]
    agents: list[str]
    actions: list[int] = dataclasses.field(repr=False)
    rewards: list[float]
    forfeit: bool = False
    id: str | None = dataclasses.field(default=None, compare=False)
    deal: str | None = dataclasses.field(default=None, compare=False)
    fingerprints: dict[str, str] | None = dataclasses.field(default=None, compare=False)

    @classmethod
    def of(cls, env: Any, agents: Sequence[str] | None = None) -> Self:
        """Record the game that a PettingZoo environment has just finished.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.
            agents: A name for each seat. By default `player_0` and so on.

        Returns:
            The record.
        """
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, Env):
            raise InputError(f"of() takes republic_v0.env() or junqi_v0.env(), not {brief(env)}")
        inner.require_start()
        if inner.raw_states["actor"][0] != NOBODY:
            raise InputError("a record holds a whole game, and this one is not over")
        if not (history := inner.log).whole:
            raise InputError("this game was resampled midway, so its start is unknown")
        names = inner.possible_agents if agents is None else agents
        game = inner.game
        seats = inner.game.num_seats
        if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != seats:
            raise InputError(f"agents must be a list of {seats} names, not {brief(agents)}")
        states = np.frombuffer(bytearray(history.start), game.state_dtype)
        start = game.start_of(states[0])
        _play(game, states, history.actions)
        if states["actor"][0] != NOBODY:
            forfeit(game, states, names)
        return cls.played(game, start, _result(game, states), names, history.actions)

    @classmethod
    def played(
        cls,
        game: Game,
        start: dict[str, Any],
        result: Result,
        agents: Sequence[str],
        actions: list[int],
        **origin: Any,
    ) -> Self:
        """A game that the engine has played.

        Args:
            game: Its rules.
            start: The `reset` options that begin it.
            result: How it came out.
            agents: A name for each seat.
            actions: All that were played.
            **origin: Its `id`, `deal` and `fingerprints`.
        """
        return cls(
            game.name,
            game.options.model_dump(),
            start,
            [str(name) for name in agents],
            list(actions),
            result.rewards,
            game.endings[result.ending] == "forfeit",
            **origin,
        )

    def env(self, decisions: int | None = None, **settings: Any) -> Env:
        """Replay the game up to some point.

        Args:
            decisions: The number of decisions to replay. By default all.
            **settings: `observation`, `illegal`, `render_mode` and `viewer`, as for `env()`.

        Returns:
            An environment that stands at that point, and can be played on.
        """
        env = Env(make_game(self.game, self.rules), **settings)
        most = len(self.actions)
        played = most if decisions is None else whole("decisions", decisions, 0, most)
        env.reset(seed=0, options=_explicit(env.game, self.start))
        for action in self.actions[:played]:
            env.step(action)
        if self.forfeit and decisions is None:
            env.resign(self.agents)
        return env

    def steps(self, observation: str = "planes") -> Iterator[Step]:
        """Go through the game's decisions in order, as imitation learning needs them.

        Args:
            observation: `"planes"`, `"features"`, `"features_v1"` or `"features_v2"`.

        Returns:
            An iterator with a `Step` for each decision.
        """
        env = self.env(0, observation=observation)
        for action in self.actions:
            seat = env.seat_of(env.agent_selection)
            yield Step(seat, env.observe(env.agent_selection), action, self.rewards[seat])
            env.step(action)

    def begin(self, game: Game, states: Array, number: int) -> None:
        """Put its start into an array of the engine's states.

        Args:
            game: Its rules.
            states: The array.
            number: The place there.
        """
        start = start_in(game, _explicit(game, self.start))
        assert start is not None
        start(states, np.array([number]))

    def _repr_html_(self) -> str:
        seats = (
            f"{name} {reward:+z.2f}" for name, reward in zip(self.agents, self.rewards, strict=True)
        )
        end = self.env(viewer="referee")._repr_html_()
        return f"<p>{html.escape(', '.join(seats))}</p>{end}"

    def to_line(self) -> str:
        """As a record file holds it."""
        given = {key: x for key, x in vars(self).items() if x is not None and x is not False}
        values = {"format": FORMAT, **given}
        return (
            json.dumps(values | {"check": _checksum(self, self.rules)}, separators=(",", ":"))
            + "\n"
        )

    @classmethod
    def from_line(cls, text: str) -> Self:
        """The game on one line of a record file, replayed and checked.

        Args:
            text: The line.
        """
        if text in ("[", "{"):
            raise InputError("a record file is JSON Lines: one whole game on each line")
        values = files.parse_json(text)
        if not isinstance(values, Mapping):
            raise InputError(f"a record is a JSON object, not {brief(values)}")
        values = lower_keys(values)
        files.check_format(values.get("format", FORMAT), FORMAT)
        line = _Line.parse(values)
        with files.blaming("rules"):
            game = game_of(line.game, line.rules)
        with files.blaming("start"):
            states = game.new_states(1)
            start = start_in(game, _explicit(game, line.start))
            assert start is not None
            start(states, FIRST_GAME)
        begun = game.start_of(states[0])
        if len(line.agents) != game.num_seats:
            raise InputError(f"agents must name {game.num_seats} seats, not {len(line.agents)}")
        _play_out(game, states, line.actions, line.forfeit)
        stated = line.rewards
        if line.forfeit:
            by_seat = game.copies(states, FIRST_GAME)
            forfeit(game, by_seat)
            forfeit(game, states, line.agents)
            stated = _upgrade.forfeit_rewards(
                stated, _result(game, by_seat).rewards, _result(game, states).rewards
            )
        origin = {"id": line.id, "deal": line.deal, "fingerprints": line.fingerprints}
        record = cls.played(game, begun, _result(game, states), line.agents, line.actions, **origin)
        if not _agree(stated, record.rewards):
            raise InputError(
                f"rewards are {brief(line.rewards)}, but the game gives {record.rewards}"
            )
        expected = _checksum(record, lower_keys(line.rules))
        if line.check is not None and line.check.lower() != expected:
            raise InputError(
                "it was edited: it is a legal game, but not the one that `check` was made for; "
                "delete that key to accept it"
            )
        return record


def _checksum(record: GameRecord, stored_rules: Mapping[str, Any]) -> str:
    """Of the rules that its line names, so that a later option does not disturb it."""
    rules = {name: record.rules[name] for name in stored_rules}
    text = json.dumps([record.game, rules, record.start, record.actions], sort_keys=True)
    return f"{zlib.crc32(text.encode()):08x}"


def game_of(name: str, rules: Mapping[str, Any]) -> Game:
    """Most files hold few sets of rules, so their games are made once."""
    return _game_of(name, json.dumps(rules, default=str))


@functools.lru_cache(1024)
def _game_of(name: str, rules: str) -> Game:
    return make_game(name, json.loads(rules))


def _explicit(game: Game, start: Mapping[str, Any]) -> dict[str, Any]:
    """A start that leaves nothing to chance, and names no file to open."""
    start = lower_keys(start)
    if len(start) != 1:
        raise InputError(f"it must hold one key: {' or '.join(game.start_options)}")
    ((key, value),) = start.items()
    one_of("key", key, game.start_options)
    if not isinstance(value, list | dict):
        raise InputError(f"{key} must be written out, not {brief(value)}")
    game.require_explicit(key, value)
    return start


def _result(game: Game, end: Array) -> Result:
    return results_of(game, end, FIRST_GAME).of_game(0)


def _agree(stored: list[float], rewards: list[float]) -> bool:
    gaps = (abs(one - other) for one, other in zip(stored, rewards, strict=True))
    return len(stored) == len(rewards) and max(gaps) <= 1e-4


def _play(game: Game, states: Array, actions: list[int]) -> None:
    """All in the first game. An illegal one ends it."""
    game.loops.play(states, np.zeros(len(actions), np.int64), np.array(actions, np.int64))


def _play_out(game: Game, states: Array, actions: list[int], forfeited: bool) -> None:
    """To the end, or if the game was `forfeited` to just before that."""
    actor = 0
    done = 0
    if actions and min(actions) >= 0 and max(actions) < game.num_actions:
        # All but the last in one call. An illegal one ends the game, and is then looked for.
        _play(game, tried := game.copies(states, FIRST_GAME), actions[:-1])
        if tried["actor"][0] != NOBODY:
            game.loops.copy(tried, FIRST_GAME, states)
            done = len(actions) - 1
    for index, action in enumerate(actions[done:], done):
        if actor == NOBODY:
            raise InputError(f"the game is over after {index} of its {len(actions)} actions")
        actor = game.loops.play_one(states, action if 0 <= action < game.num_actions else -1)
        if actor == REFUSED:
            raise refusal(game, states[0], action, f"actions[{index}]: ")
    if forfeited and actor == NOBODY:
        raise InputError("it is marked as forfeited, but the game ends by itself")
    if not forfeited and actor != NOBODY:
        raise InputError(f"the game is not over after its {len(actions)} actions")
