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
from hiddenranks._play import story
from hiddenranks._play.guard import Guard
from hiddenranks._play.junqi.deployment import swapped
from hiddenranks._play.republic.repairs import aids
from hiddenranks._play.room import FullError, NotFoundError, Reviews, Room, Shelf
from hiddenranks._play.table import Frame, Table
from hiddenranks.envs.game import View, make_game
from hiddenranks.envs.junqi.formats.setup import Setup, as_setup, is_jql
from hiddenranks.envs.junqi.options import PRESETS
from hiddenranks.envs.junqi.render.view import geometry

_STATIC = Path(__file__).parent / "static"
# Named here, since some systems' own tables call JavaScript plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_BEAT = 0.04  # Seconds. Replies to moves come on the beat, so a quick secret choice adds no time.


class _StaleError(InputError):
    pass


_STATUSES = {NotFoundError: 404, _StaleError: 409, FullError: 429}


class _NewGame(Settings):
    rules: dict[str, Any] = Field(default_factory=dict)
    seat: int = 0
    opponents: list[str] = Field(max_length=5)


class _Turn(Settings):
    turn: int


class _Actions(_Turn):
    actions: list[int] = Field(min_length=1, max_length=2)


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
        names = {"offices": story.OFFICE_WORDS, "arms": story.ARM_WORDS, "kinds": story.KIND_WORDS}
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
            "presets": {
                name: make_game("junqi", {"preset": name}).options.model_dump(
                    exclude={"deployment"}
                )
                for name in (PRESETS if game.name == "junqi" else ())
            },
        }

    _add_reviews(app, source, lock)
    if isinstance(source, Room):
        _add_games(app, source, lock)
    return app


def _add_reviews(app: FastAPI, source: Room | Shelf, lock: threading.Lock) -> None:
    reviews = Reviews(source)

    @app.get("/api/reviews/{key}/{viewer}")
    def review(key: str, viewer: str) -> dict[str, Any]:
        with lock:
            found = reviews.get(key, viewer)
            facts = _facts(found.view(0), found.record.rules, found.record.agents)
            return facts | {"lines": found.lines, "clock": found.clock}

    @app.get("/api/reviews/{key}/{viewer}/{index}")
    def moment(key: str, viewer: str, index: int) -> View:
        with lock:
            return reviews.get(key, viewer).view(index)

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
        time.sleep(_BEAT - (time.monotonic() - began) % _BEAT)

    @app.post("/api/games")
    def new_game(body: _Body) -> dict[str, Any]:
        asked = _NewGame.parse(body)
        with lock:
            table = room.table(key := room.open(asked.rules, asked.seat, asked.opponents))
            return _state(table, table.opening) | {"id": key}

    @app.get("/api/games/{key}")
    def game(key: str) -> dict[str, Any]:
        with lock:
            table = room.table(key)
            facts = _facts(table.view, table.game.options.model_dump(), table.names)
            return facts | _state(table, []) | {"log": list(table.log)}

    @app.get("/api/games/{key}/hint")
    def hint(key: str) -> dict[str, Any]:
        with lock:
            return room.table(key).hint()

    @app.post("/api/games/{key}/actions")
    def act(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Actions.parse(body)) as table:
            return _state(table, table.act(asked.actions))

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
            table.arrange(swapped(_setup_of(table), table.seat, *asked.posts))
            return _state(table, [])

    @app.post("/api/games/{key}/suggest")
    def suggest(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Suggestion.parse(body)) as table:
            _setup_of(table)
            table.arrange(table.suggestion(asked.mixed))
            return _state(table, [])

    @app.post("/api/games/{key}/load")
    def load(key: str, body: _Body) -> dict[str, Any]:
        with current(key, asked := _Upload.parse(body)) as table:
            table.arrange(_uploaded(asked, len(_setup_of(table).rows[0]) // 5))
            return _state(table, [])

    @app.get("/api/games/{key}/setup")
    def grid(key: str) -> Response:
        with lock:
            return _download("setup.txt", _setup_of(room.table(key)).to_text().encode())

    @app.get("/api/games/{key}/setup/{sector}")
    def layout(key: str, sector: int) -> Response:
        with lock:
            layouts = _setup_of(room.table(key)).to_jql()
            data, arm = layouts[whole("sector", sector, 1, len(layouts)) - 1]
            return _download(f"setup-{sector}-{arm}.jql", data)


def _setup_of(table: Table) -> Setup:
    if table.setup is None:
        raise InputError("nobody sets up in this game")
    return table.setup


def _uploaded(asked: _Upload, sectors: int) -> Setup:
    """Only ever from bytes: text would be taken for a path."""
    try:
        contents = [base64.b64decode(each, validate=True) for each in asked.files]
    except (binascii.Error, ValueError):
        raise InputError("files must be in base64") from None
    if len(contents) == 1 and not is_jql(contents[0]):
        return Setup.from_text(files.decode(contents[0]))
    return as_setup(
        Setup.from_jql(contents * (sectors if not contents[1:] else 1), asked.arms), sectors
    )


def _download(name: str, data: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)


def _facts(view: View, rules: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """What stays the same all game."""
    board = geometry(view["width"]) if view["game"] == "junqi" else None
    return {"game": view["game"], "rules": rules, "players": names, "board": board}


def _state(table: Table, frames: list[Frame]) -> dict[str, Any]:
    view, legal = table.view, table.legal()
    return {
        "turn": table.turn,
        "frames": [frame._asdict() for frame in frames],
        "view": view,
        "arranging": table.arranging,
        "legal": legal,
        "moves": table.moves(),
        "aids": aids(view, legal) if view["game"] == "republic" else {},
        "end": [story.result(view), story.reason(view)] if table.over else None,
    }
