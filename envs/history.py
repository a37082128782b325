"""What each seat has seen of one game. It is replayed from the actions, when it is asked for."""

import functools
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import Event


class Account(NamedTuple):
    """One seat's, up to some action."""

    state: bytes
    played: int
    events: tuple[Event, ...]
    text: str


class History:
    """A game's actions since `start`, which is its beginning if it is `whole`."""

    __slots__ = ("accounts", "actions", "start", "whole")

    def __init__(self, start: bytes, whole: bool = False, actions: list[int] | None = None) -> None:
        self.start, self.whole, self.actions = start, whole, actions or []
        self.accounts: dict[int | None, Account] = {}  # Twins share it, so it is never changed.

    def copy(self) -> "History":
        twin = History(self.start, self.whole, self.actions.copy())
        twin.accounts = self.accounts
        return twin

    def learn_from(self, twin: "History") -> None:
        """Keep what a copy has replayed, unless it went further."""
        if len(twin.actions) == len(self.actions):
            self.accounts = twin.accounts

    def in_world(self, game: Game, seat: int, world: Array) -> "History":
        """The history of a determinisation, which holds nothing but what `seat` has seen."""
        world = game.copies(world, np.zeros(1, np.int64))
        world["id"] = 0  # So that equal games give equal bytes.
        other = History(world.data.tobytes())
        other.accounts = {seat: self.account(game, seat)._replace(state=other.start, played=0)}
        return other

    def account(self, game: Game, seat: int | None) -> Account:
        found = self.accounts.get(seat) or _opening(game, self.start, seat)
        if found.played < len(self.actions):
            state, events, lines = found.state, [*found.events], [found.text]
            for action in self.actions[found.played :]:
                state, seen, text = _step(game, state, action, seat)
                events += seen
                lines += text
            found = Account(state, len(self.actions), tuple(events), "\n".join(lines))
        self.accounts = self.accounts | {seat: found}
        return found


# Both are cached for walks over a game's tree, which replay the same beginnings again and again.
@functools.lru_cache(16)
def _opening(game: Game, start: bytes, seat: int | None) -> Account:
    view = game.view_from(np.frombuffer(start, game.state_dtype)[0], seat)
    text = " ".join(f"{key}={as_text(view[key])}" for key in game.opening_keys or view)
    return Account(start, 0, ({"event": "start", "view": view},), f"start {text}")


@functools.lru_cache(256)
def _step(
    game: Game, state: bytes, action: int, seat: int | None
) -> tuple[bytes, list[Event], list[str]]:
    after = np.frombuffer(bytearray(state), game.state_dtype)
    game.loops.play_one(after, action)
    events = [*game.events(np.frombuffer(state, game.state_dtype)[0], action, after[0], seat)]
    return after.data.tobytes(), events, [*map(as_text, events)]


def as_text(value: Any) -> str:
    """JSON data in short. The keys are left out, since an event's kind decides them."""
    if isinstance(value, dict):
        return " ".join(map(as_text, value.values()))
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    return "-" if value is None else str(int(value) if isinstance(value, bool) else value)
