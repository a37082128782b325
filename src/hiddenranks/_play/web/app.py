"""The page's files, its lobby, and how a refusal is answered."""

import threading
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from hiddenranks._common.errors import FaultError, InputError
from hiddenranks._common.settings import Settings
from hiddenranks._play.looking_back import GameSource, Shelf
from hiddenranks._play.named_setups import NameTakenError
from hiddenranks._play.registry import PRESENTERS, presenter_of
from hiddenranks._play.session_store import FullError, NotFoundError, SessionStore
from hiddenranks._play.unfinished import ClaimedError
from hiddenranks._play.web.games import add_games
from hiddenranks._play.web.guard import Guard
from hiddenranks._play.web.replies import JsonBody, rulebook
from hiddenranks._play.web.reviews import add_reviews
from hiddenranks._play.web.setups import add_setups
from hiddenranks._play.web.turns import StaleError, Tables
from hiddenranks.envs.registry import make_game

_STATIC = Path(__file__).parent / "static"
# Named here, since some systems' own tables call JavaScript plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_STATUSES: dict[type, int] = {
    NotFoundError: 404,
    StaleError: 409,
    NameTakenError: 412,
    ClaimedError: 423,
    FullError: 429,
}


class _Rules(Settings):
    rules: dict[str, Any]


def make_app(source: GameSource, port: int) -> FastAPI:
    """The whole site. A record file gets only the routes for looking back."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, port=port)
    lock = threading.Lock()

    @app.exception_handler(InputError)
    @app.exception_handler(FaultError)
    @app.exception_handler(OSError)
    def refuse(request: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, _STATUSES.get(type(error), 400))

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(HTTPException)
    def no_such_request(request: Request, error: Exception) -> Response:
        status = getattr(error, "status_code", 404)
        return JSONResponse({"error": "there is no such request"}, status)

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

    add_reviews(app, source, lock)
    if isinstance(source, SessionStore):
        _add_rules(app, source)
        tables = Tables(source, lock)
        add_games(app, tables)
        add_setups(app, tables)
    return app


def _add_rules(app: FastAPI, store: SessionStore) -> None:
    @app.post("/api/rules")
    def rules(body: JsonBody) -> list[str]:
        """For the options in the lobby. A refusal tells it what is wrong with them."""
        return rulebook(make_game(store.game.name, _Rules.parse(body).rules))
