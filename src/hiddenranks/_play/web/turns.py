"""Taking the page's requests to a table one at a time, and telling it how the game then stands."""

import threading
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any

from hiddenranks._common.errors import InputError
from hiddenranks._common.settings import Settings
from hiddenranks._play.session_store import SessionStore
from hiddenranks._play.table import Frame, Table

_BEAT = 0.04  # Seconds. Replies to moves come on the beat, which hides small differences in time.


class StaleError(InputError):
    """A request was made from an earlier turn than the game's."""


class Turn(Settings):
    """A request that changes a game, with the turn that the page was showing."""

    turn: int


class Tables:
    """A store's tables, and the lock that every use of them holds."""

    def __init__(self, store: SessionStore, lock: threading.Lock) -> None:
        self.store = store
        self.lock = lock

    def change(
        self, key: str, asked: Turn, change: Callable[[Table], list[Frame] | None]
    ) -> dict[str, Any]:
        """Change a table, if it is still at the turn that the page saw, and save it."""
        began = monotonic()
        with self.lock:
            table = self.store.table(key)
            if table.turn != asked.turn:
                raise StaleError("the game has moved on since this page showed it")
            frames = change(table) or []
            reply = state_of(table, frames) | {"saved": self.store.save(key)}
        sleep(_BEAT - (monotonic() - began) % _BEAT)
        return reply


def state_of(table: Table, frames: list[Frame]) -> dict[str, Any]:
    """All that the page needs to draw the game now, after showing `frames`."""
    view = table.view
    legal = table.legal()
    presenter = table.presenter
    return {
        "turn": table.turn,
        "frames": [frame._asdict() for frame in frames],
        "view": view,
        "arranging": table.arranging,
        "legal": legal,
        "moves": table.moves(),
        "aids": presenter.aids(table.game, view, legal) if legal else {},
        "forecast": table.forecast()._asdict(),
        "logged": len(table.log),
        "thinking": table.thinking,
        "may_take_back": table.may_take_back,
        "may_undo": table.arranging and table.drafts.may_undo,
        "may_redo": table.arranging and table.drafts.may_redo,
        "guesses": table.guesses,
        "seed": str(table.seed) if table.over else None,
        "end": [presenter.result(view), presenter.reason(view)] if table.over else None,
    }
