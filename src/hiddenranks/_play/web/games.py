"""The routes for playing. Until a game is over, every reply comes from the person's `Table`."""

from typing import Any

from fastapi import FastAPI
from pydantic import Field

from hiddenranks._common.settings import Settings
from hiddenranks._play.table import Table
from hiddenranks._play.web.replies import JsonBody, facts_of
from hiddenranks._play.web.turns import Tables, Turn, state_of
from hiddenranks.envs.jit.structs import MOST_SEATS


class _NewGame(Settings):
    rules: dict[str, Any] = Field(default_factory=dict)
    seat: int = 0
    opponents: list[str] = Field(max_length=MOST_SEATS - 1)
    stepwise: bool = False


class _Play(Turn):
    stepwise: bool = False


class _Actions(_Play):
    actions: list[int] = Field(min_length=1, max_length=2)


class _Guess(Turn):
    """A part that is left out stays as it is, and one that is null is cleared."""

    post: int
    arm: str | None = None
    kind: str | None = None


def add_games(app: FastAPI, tables: Tables) -> None:
    store = tables.store
    lock = tables.lock

    @app.post("/api/games")
    def new_game(body: JsonBody) -> dict[str, Any]:
        asked = _NewGame.parse(body)
        with lock:
            key = store.open(asked.rules, asked.seat, asked.opponents)
            table = store.table(key)
            frames = [] if asked.stepwise else table.play_on()
            store.save(key)
            return state_of(table, frames) | {"id": key}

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
                "elsewhere": store.is_open_elsewhere(key),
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
            return facts | state_of(table, []) | {"log": list(table.log)}

    @app.get("/api/games/{key}/hint")
    def hint(key: str, anyway: bool = False) -> dict[str, Any]:
        with lock:
            table = store.table(key)
            return {**table.hint(anyway), "turn": table.turn}

    @app.get("/api/games/{key}/proof/{post}")
    def proof(key: str, post: int) -> dict[str, Any]:
        with lock:
            return {"kinds": store.table(key).proof(post)}

    @app.post("/api/games/{key}/guess")
    def guess(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Guess.parse(body)
        change = asked.model_dump(include={"arm", "kind"}, exclude_unset=True)

        def mark(table: Table) -> None:
            table.guess(asked.post, table.guesses.get(asked.post, {}) | change)

        return tables.change(key, asked, mark)

    @app.post("/api/games/{key}/begin")
    def begin(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Play.parse(body)
        return tables.change(key, asked, lambda table: table.begin(asked.stepwise))

    @app.post("/api/games/{key}/actions")
    def act(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Actions.parse(body)
        return tables.change(key, asked, lambda table: table.act(asked.actions, asked.stepwise))

    @app.post("/api/games/{key}/play-on")
    def play_on(key: str, body: JsonBody) -> dict[str, Any]:
        return tables.change(key, Turn.parse(body), lambda table: table.play_on(stepwise=True))

    @app.post("/api/games/{key}/take-back")
    def take_back(key: str, body: JsonBody) -> dict[str, Any]:
        return tables.change(key, Turn.parse(body), Table.take_back)

    @app.post("/api/games/{key}/resign")
    def resign(key: str, body: JsonBody) -> dict[str, Any]:
        return tables.change(key, Turn.parse(body), Table.resign)
