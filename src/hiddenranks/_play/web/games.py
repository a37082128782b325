"""The routes for playing. Until a game is over, every reply comes from the person's `Table`."""

import base64
import binascii
import contextlib
import threading
from collections.abc import Iterator
from time import monotonic, sleep
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.responses import Response
from pydantic import Field

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, whole
from hiddenranks._common.settings import Settings
from hiddenranks._play.session_store import SessionStore
from hiddenranks._play.table import Frame, Table
from hiddenranks._play.web.replies import download, facts_of
from hiddenranks.envs.jit.structs import MOST_SEATS

_BEAT = 0.04  # Seconds. Replies to moves come on the beat, which hides small differences in time.


class StaleError(InputError):
    """A request was made from an earlier turn than the game's."""


class _NewGame(Settings):
    rules: dict[str, Any] = Field(default_factory=dict)
    seat: int = 0
    opponents: list[str] = Field(max_length=MOST_SEATS - 1)
    stepwise: bool = False


class _Turn(Settings):
    turn: int


class _Play(_Turn):
    stepwise: bool = False


class _Actions(_Play):
    actions: list[int] = Field(min_length=1, max_length=2)


class _Guess(Settings):
    post: int
    arm: str | None = None
    kind: str | None = None


class _Swap(_Turn):
    posts: list[int] = Field(min_length=2, max_length=2)


class _Suggestion(_Turn):
    mixed: bool


class _Upload(_Turn):
    files: list[str] = Field(min_length=1, max_length=6)  # in base64
    arms: list[str] | None = None


def _json(request: Request) -> Any:
    return files.parse_json(files.decode(request.scope["hiddenranks.body"]))


_Body = Annotated[Any, Depends(_json)]


def add_games(app: FastAPI, store: SessionStore, lock: threading.Lock) -> None:
    @contextlib.contextmanager
    def current(key: str, asked: _Turn) -> Iterator[Table]:
        """The table, locked, if it is still at the turn that the page saw. It is saved after."""
        began = monotonic()
        with lock:
            table = store.table(key)
            if table.turn != asked.turn:
                raise StaleError("the game has moved on since this page showed it")
            yield table
            store.save(key)
        sleep(_BEAT - (monotonic() - began) % _BEAT)

    @app.post("/api/games")
    def new_game(body: _Body) -> dict[str, Any]:
        asked = _NewGame.parse(body)
        with lock:
            key = store.open(asked.rules, asked.seat, asked.opponents)
            table = store.table(key)
            frames = [] if asked.stepwise else table.play_on()
            store.save(key)
            return _state(table, frames) | {"id": key}

    @app.get("/api/unfinished")
    def unfinished() -> list[dict[str, Any]]:
        # Without the lock, so that the lobby opens while an opponent thinks.
        return [
            {
                "id": key,
                "opponents": saved.opponents,
                "seat": saved.seat,
                "turn": saved.turn,
                "preset": saved.rules.get("preset"),
                "played": store.last_played(key),
            }
            for key, saved in store.unfinished().items()
        ]

    @app.post("/api/games/{key}/discard")
    def discard(key: str) -> dict[str, Any]:
        with lock:
            store.discard(key)
            return {}

    @app.post("/api/games/{key}/rematch")
    def rematch(key: str) -> dict[str, Any]:
        with lock:
            return {"id": store.rematch(key)}

    @app.get("/api/games/{key}")
    def game(key: str) -> dict[str, Any]:
        with lock:
            table = store.table(key)
            facts = facts_of(table.game, table.view, table.names)
            facts["setup_dropped"] = store.drops_setup(table.game) and not table.turn
            facts["hint_spoils"] = table.presenter.hint_spoils(table.game)
            return facts | _state(table, []) | {"log": list(table.log)}

    @app.get("/api/games/{key}/hint")
    def hint(key: str, anyway: bool = False) -> dict[str, Any]:
        with lock:
            return dict(store.table(key).hint(anyway))

    @app.get("/api/games/{key}/proof/{post}")
    def proof(key: str, post: int) -> dict[str, Any]:
        with lock:
            return {"kinds": store.table(key).proof(post)}

    @app.post("/api/games/{key}/guess")
    def guess(key: str, body: _Body) -> dict[str, Any]:
        asked = _Guess.parse(body)
        with lock:
            table = store.table(key)
            table.guess(asked.post, {"arm": asked.arm, "kind": asked.kind})
            store.save(key)
            return {"guesses": table.guesses}

    @app.post("/api/games/{key}/play-on")
    def play_on(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            return _state(table, table.play_on(stepwise=True))

    @app.post("/api/games/{key}/take-back")
    def take_back(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            table.take_back()
            return _state(table, []) | {"log": list(table.log)}

    @app.post("/api/games/{key}/actions")
    def act(key: str, body: _Body) -> dict[str, Any]:
        asked = _Actions.parse(body)
        with current(key, asked) as table:
            return _state(table, table.act(asked.actions, asked.stepwise))

    @app.post("/api/games/{key}/resign")
    def resign(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            return _state(table, table.resign())

    @app.post("/api/games/{key}/begin")
    def begin(key: str, body: _Body) -> dict[str, Any]:
        asked = _Play.parse(body)
        with current(key, asked) as table:
            return _state(table, table.begin(asked.stepwise))

    @app.post("/api/games/{key}/swap")
    def swap(key: str, body: _Body) -> dict[str, Any]:
        asked = _Swap.parse(body)
        with current(key, asked) as table:
            table.swap(*asked.posts)
            return _state(table, [])

    @app.post("/api/games/{key}/suggest")
    def suggest(key: str, body: _Body) -> dict[str, Any]:
        asked = _Suggestion.parse(body)
        with current(key, asked) as table:
            table.arrange(table.suggestion(asked.mixed))
            return _state(table, [])

    @app.post("/api/games/{key}/load")
    def load(key: str, body: _Body) -> dict[str, Any]:
        asked = _Upload.parse(body)
        with current(key, asked) as table:
            table.arrange(table.deployment.uploaded(table.game, _decoded(asked.files), asked.arms))
            return _state(table, [])

    @app.get("/api/games/{key}/setup")
    def grid(key: str) -> Response:
        with lock:
            return download("setup.txt", store.table(key).current_setup().to_text().encode())

    @app.get("/api/games/{key}/setup/{sector}")
    def layout(key: str, sector: int) -> Response:
        with lock:
            layouts = store.table(key).current_setup().to_jql()
            data, arm = layouts[whole("sector", sector, 1, len(layouts)) - 1]
            return download(f"setup-{sector}-{arm}.jql", data)


def _decoded(uploads: list[str]) -> list[bytes]:
    try:
        return [base64.b64decode(each, validate=True) for each in uploads]
    except (binascii.Error, ValueError):
        raise InputError("files must be in base64") from None


def _state(table: Table, frames: list[Frame]) -> dict[str, Any]:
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
        "logged": len(table.log),
        "thinking": table.thinking,
        "may_take_back": table.may_take_back,
        "guesses": table.guesses,
        "seed": str(table.seed) if table.over else None,
        "end": [presenter.result(view), presenter.reason(view)] if table.over else None,
    }
