"""The page's routes. Until a game is over, every reply about it comes from the person's `Table`."""

import base64
import binascii
import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import Field
from starlette.exceptions import HTTPException

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, whole
from hiddenranks._common.settings import Settings
from hiddenranks._play.guard import Guard
from hiddenranks._play.registry import PRESENTERS, presenter_of
from hiddenranks._play.room import FullError, NotFoundError, Reviews, Room, Shelf
from hiddenranks._play.table import Frame, Table
from hiddenranks.envs.game import Game, View
from hiddenranks.envs.jit.structs import MOST_SEATS

_STATIC = Path(__file__).parent / "static"
# Named here, since some systems' own tables call JavaScript plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_LOGGED_MOMENTS = 200  # in a review's log, up to the one shown
_BEAT = 0.04  # Seconds. Replies to moves come on the beat, so a quick secret choice adds no time.


class _StaleError(InputError):
    pass


_STATUSES = {NotFoundError: 404, _StaleError: 409, FullError: 429}


class _NewGame(Settings):
    rules: dict[str, Any] = Field(default_factory=dict)
    seat: int = 0
    opponents: list[str] = Field(max_length=MOST_SEATS - 1)


class _Turn(Settings):
    turn: int


class _Actions(_Turn):
    actions: list[int] = Field(min_length=1, max_length=2)
    stepwise: bool = False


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


def make_app(source: Room | Shelf, port: int) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, port=port)
    lock = threading.Lock()

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return JSONResponse({"error": str(error)}, _STATUSES.get(type(error), 400))

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(HTTPException)
    def no_such_request(request: Request, error: Exception) -> Response:
        return JSONResponse(
            {"error": "there is no such request"}, getattr(error, "status_code", 404)
        )

    assets = {each.name: each for each in _STATIC.iterdir() if each.suffix in _TYPES}

    @app.get("/")
    def page() -> Response:
        return asset("index.html")

    @app.get("/static/{name}")
    def asset(name: str) -> Response:
        if name not in assets:
            raise NotFoundError("there is no such file")
        return Response(assets[name].read_bytes(), media_type=_TYPES[assets[name].suffix])

    @app.get("/api/lobby")
    def lobby() -> dict[str, Any]:
        names = {key: words for each in PRESENTERS.values() for key, words in each.names.items()}
        if isinstance(source, Shelf):
            return {"names": names, "file": source.path.name, "records": len(source)}
        game = source.game
        return {
            "names": names,
            "game": game.name,
            "agents": list(source.agents),
            "seat": source.seat,
            "rules": game.options.model_dump(),
            "options": game.options.model_json_schema()["properties"],
            "presets": presenter_of(game).presets(),
        }

    _add_reviews(app, source, lock)
    if isinstance(source, Room):
        _add_games(app, source, lock)
    return app


def _add_reviews(app: FastAPI, source: Room | Shelf, lock: threading.Lock) -> None:
    reviews = Reviews(source)

    @app.get("/api/reviews/{key}/{viewer}")
    def review(key: str, viewer: str, lines: bool = True) -> dict[str, Any]:
        with lock:
            found = reviews.get(key, viewer)
            facts = _facts(found.game, found.view(0), found.record.agents)
            facts["clock"] = [moment.clock for moment in found.moments]
            facts["live"] = reviews.live(key) is not None
            return facts | ({"lines": list(map(found.lines, range(len(found))))} if lines else {})

    @app.get("/api/reviews/{key}/{viewer}/{index}")
    def moment(key: str, viewer: str, index: int) -> View:
        with lock:
            return reviews.get(key, viewer).view(index)

    @app.get("/api/reviews/{key}/{viewer}/{index}/log")
    def log(key: str, viewer: str, index: int) -> list[Any]:
        with lock:
            found = reviews.get(key, viewer)
            last = whole("the moment", index, 0, len(found) - 1)
            shown = range(max(last - _LOGGED_MOMENTS, 0), last + 1)
            return [line for at in shown for line in found.lines(at)]

    @app.get("/api/advice/{key}/{seat}")
    def advice(key: str, seat: int) -> dict[str, Any]:
        with lock:
            source.record(key)  # Only once the game is over.
            return reviews.get(key, str(seat)).advice(seat)

    @app.get("/api/records/{key}")
    def record(key: str) -> Response:
        with lock:
            return _download("game.jsonl", source.record(key)._to_line().encode())


def _add_games(app: FastAPI, room: Room, lock: threading.Lock) -> None:
    @contextlib.contextmanager
    def current(key: str, asked: _Turn) -> Iterator[Table]:
        began = time.monotonic()
        with lock:
            if (table := room.table(key)).turn != asked.turn:
                raise _StaleError("the game has moved on since this page showed it")
            yield table
            room.save(key)
        time.sleep(_BEAT - (time.monotonic() - began) % _BEAT)

    @app.post("/api/games")
    def new_game(body: _Body) -> dict[str, Any]:
        asked = _NewGame.parse(body)
        with lock:
            table = room.table(key := room.open(asked.rules, asked.seat, asked.opponents))
            return _state(table, table.opening) | {"id": key}

    @app.get("/api/unfinished")
    def unfinished() -> list[dict[str, Any]]:
        with lock:
            return [
                {"id": key, "opponents": saved.opponents, "seat": saved.seat, "turn": saved.turn}
                | {"preset": saved.rules.get("preset")}
                for key, saved in room.unfinished().items()
            ]

    @app.post("/api/games/{key}/discard")
    def discard(key: str) -> dict[str, Any]:
        with lock:
            room.discard(key)
            return {}

    @app.post("/api/games/{key}/rematch")
    def rematch(key: str) -> dict[str, Any]:
        with lock:
            return {"id": room.rematch(key)}

    @app.get("/api/games/{key}")
    def game(key: str) -> dict[str, Any]:
        with lock:
            table = room.table(key)
            facts = _facts(table.game, table.view, table.names)
            facts["setup_dropped"] = room.drops_setup(table.game) and not table.turn
            facts["hint_spoils"] = table.presenter.hint_spoils(table.game)
            return facts | _state(table, []) | {"log": list(table.log)}

    @app.get("/api/games/{key}/hint")
    def hint(key: str, anyway: bool = False) -> dict[str, Any]:
        with lock:
            return room.table(key).hint(anyway)

    @app.get("/api/games/{key}/proof/{post}")
    def proof(key: str, post: int) -> dict[str, Any]:
        with lock:
            return {"kinds": room.table(key).proof(post)}

    @app.post("/api/games/{key}/guess")
    def guess(key: str, body: _Body) -> dict[str, Any]:
        asked = _Guess.parse(body)
        with lock:
            (table := room.table(key)).guess(asked.post, {"arm": asked.arm, "kind": asked.kind})
            room.save(key)
            return {"guesses": table.guesses}

    @app.post("/api/games/{key}/play-on")
    def play_on(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            return _state(table, table.play_on())

    @app.post("/api/games/{key}/take-back")
    def take_back(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            table.take_back()
            return _state(table, []) | {"log": list(table.log)}

    @app.post("/api/games/{key}/actions")
    def act(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Actions.parse(body)) as table:
            return _state(table, table.act(asked.actions, asked.stepwise))

    @app.post("/api/games/{key}/resign")
    def resign(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            return _state(table, table.resign())

    @app.post("/api/games/{key}/begin")
    def begin(key: str, body: _Body) -> dict[str, Any]:
        with current(key, _Turn.parse(body)) as table:
            return _state(table, table.begin())

    @app.post("/api/games/{key}/swap")
    def swap(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Swap.parse(body)) as table:
            table.swap(*asked.posts)
            return _state(table, [])

    @app.post("/api/games/{key}/suggest")
    def suggest(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Suggestion.parse(body)) as table:
            table.arrange(table.suggestion(asked.mixed))
            return _state(table, [])

    @app.post("/api/games/{key}/load")
    def load(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Upload.parse(body)) as table:
            table.arrange(table.deployment.uploaded(table.game, _decoded(asked.files), asked.arms))
            return _state(table, [])

    @app.get("/api/games/{key}/setup")
    def grid(key: str) -> Response:
        with lock:
            return _download("setup.txt", room.table(key).current_setup().to_text().encode())

    @app.get("/api/games/{key}/setup/{sector}")
    def layout(key: str, sector: int) -> Response:
        with lock:
            layouts = room.table(key).current_setup().to_jql()
            data, arm = layouts[whole("sector", sector, 1, len(layouts)) - 1]
            return _download(f"setup-{sector}-{arm}.jql", data)


def _decoded(uploads: list[str]) -> list[bytes]:
    try:
        return [base64.b64decode(each, validate=True) for each in uploads]
    except (binascii.Error, ValueError):
        raise InputError("files must be in base64") from None


def _facts(game: Game, view: View, names: list[str]) -> dict[str, Any]:
    """What stays the same all game."""
    rules, board = game.options.model_dump(), presenter_of(game).board(view)
    return {"game": game.name, "rules": rules, "players": names, "board": board}


def _download(name: str, data: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)


def _state(table: Table, frames: list[Frame]) -> dict[str, Any]:
    view, legal, presenter = table.view, table.legal(), table.presenter
    return {
        "turn": table.turn,
        "frames": [frame._asdict() for frame in frames],
        "view": view,
        "arranging": table.arranging,
        "legal": legal,
        "moves": table.moves(),
        "aids": presenter.aids(table.game, view, legal) if legal else {},
        "thinking": table.thinking,
        "may_take_back": table.may_take_back,
        "guesses": table.guesses,
        "seed": str(table.seed) if table.over else None,
        "end": [presenter.result(view), presenter.reason(view)] if table.over else None,
    }
