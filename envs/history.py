"""What each seat has seen of one game. It is replayed from the actions, when it is asked for."""

import functools
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import Event

_PAGE = 128  # events


class _Page(NamedTuple):
    events: tuple[Event, ...]
    text: str  # a line for each


class Account(NamedTuple):
    """What one seat has seen, up to some action.

    Its events lie on pages, which later accounts share. So a decision costs the same to add,
    however long the game has been.
    """

    state: bytes
    played: int  # actions
    pages: tuple[_Page, ...]  # all but the last are full
    last_choice: int  # the number of events before the seat's latest decision that was not forced

    @property
    def length(self) -> int:
        return (len(self.pages) - 1) * _PAGE + len(self.pages[-1].events)

    @property
    def text(self) -> str:
        return "\n".join([page.text for page in self.pages])

    def events_from(self, first: int) -> list[Event]:
        skipped, place = divmod(first, _PAGE)
        return [event for page in self.pages[skipped:] for event in page.events][place:]

    def after(self, game: Game, action: int, seat: int | None) -> "Account":
        step = _step(game, self.state, action, seat)
        pages = self.pages
        for event, line in zip(step.events, step.lines, strict=True):
            last = pages[-1]
            if len(last.events) < _PAGE:
                pages = (*pages[:-1], _Page((*last.events, event), f"{last.text}\n{line}"))
            else:
                pages = (*pages, _Page((event,), line))
        last_choice = self.length if step.was_choice else self.last_choice
        return Account(step.state, self.played + 1, pages, last_choice)


class _Step(NamedTuple):
    """One action, as a seat sees it."""

    state: bytes  # after it
    events: list[Event]
    lines: list[str]
    was_choice: bool  # of that seat's, among several legal actions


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
        for action in self.actions[found.played :]:
            found = found.after(game, action, seat)
        self.accounts = self.accounts | {seat: found}
        return found


# Both are cached for walks over a game's tree, which replay the same beginnings again and again.
@functools.lru_cache(16)
def _opening(game: Game, start: bytes, seat: int | None) -> Account:
    view = game.view_from(np.frombuffer(start, game.state_dtype)[0], seat)
    text = " ".join(f"{key}={as_text(view[key])}" for key in game.opening_keys or view)
    page = _Page(({"event": "start", "view": view},), f"start {text}")
    return Account(start, played=0, pages=(page,), last_choice=0)


@functools.lru_cache(256)
def _step(game: Game, state: bytes, action: int, seat: int | None) -> _Step:
    before = np.frombuffer(state, game.state_dtype)[0]
    after = np.frombuffer(bytearray(state), game.state_dtype)
    game.loops.play_one(after, action)
    events = [*game.events(before, action, after[0], seat)]
    was_choice = seat == int(before["actor"]) and len(legal_actions(before)) > 1
    return _Step(after.data.tobytes(), events, [*map(as_text, events)], was_choice)


def as_text(value: Any) -> str:
    """JSON data in short. The keys are left out, since an event's kind decides them."""
    if isinstance(value, dict):
        return " ".join(map(as_text, value.values()))
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    return "-" if value is None else str(int(value) if isinstance(value, bool) else value)
