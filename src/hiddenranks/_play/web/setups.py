"""The routes for arranging an army, and for saving and loading set-ups."""

import base64
import binascii
from typing import Any

from fastapi import FastAPI
from fastapi.responses import Response
from pydantic import Field

from hiddenranks._common.errors import InputError, whole
from hiddenranks._common.settings import Settings
from hiddenranks._play.table import Table
from hiddenranks._play.web.replies import JsonBody, download
from hiddenranks._play.web.turns import Tables, Turn
from hiddenranks.envs.junqi.formats.setup import Setup


class _Swap(Turn):
    posts: list[int] = Field(min_length=2, max_length=2)


class _Suggestion(Turn):
    mixed: bool


class _Upload(Turn):
    files: list[str] = Field(min_length=1, max_length=6)  # in base64
    arms: list[str] | None = None


class _Choice(Turn):
    name: str


class _Name(Settings):
    name: str
    replace: bool = False


def add_setups(app: FastAPI, tables: Tables) -> None:
    named = tables.store.setups

    def setup_at(key: str) -> Setup:
        with tables.lock:
            return tables.store.table(key).drafts.current

    @app.post("/api/games/{key}/swap")
    def swap(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Swap.parse(body)
        return tables.change(key, asked, lambda table: table.swap(*asked.posts))

    @app.post("/api/games/{key}/undo")
    def undo(key: str, body: JsonBody) -> dict[str, Any]:
        return tables.change(key, Turn.parse(body), Table.undo)

    @app.post("/api/games/{key}/redo")
    def redo(key: str, body: JsonBody) -> dict[str, Any]:
        return tables.change(key, Turn.parse(body), Table.redo)

    @app.post("/api/games/{key}/suggest")
    def suggest(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Suggestion.parse(body)
        return tables.change(key, asked, lambda table: table.arrange(table.suggestion(asked.mixed)))

    @app.post("/api/games/{key}/load")
    def load(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Upload.parse(body)

        def arrange(table: Table) -> None:
            table.arrange(table.deployment.uploaded(table.game, _decoded(asked.files), asked.arms))

        return tables.change(key, asked, arrange)

    @app.get("/api/games/{key}/setup")
    def grid(key: str) -> Response:
        return download("setup.txt", setup_at(key).to_text().encode())

    @app.get("/api/games/{key}/setup/{sector}")
    def layout(key: str, sector: int) -> Response:
        layouts = setup_at(key).to_jql()
        data, arm = layouts[whole("sector", sector, 1, len(layouts)) - 1]
        has_arms = len({arm for _, arm in layouts}) > 1
        return download(f"setup-{sector}-{arm}.jql" if has_arms else f"setup-{sector}.jql", data)

    @app.get("/api/games/{key}/named")
    def names(key: str) -> dict[str, Any]:
        return {"named": named.names(like=setup_at(key))}

    @app.post("/api/games/{key}/named/save")
    def save_named(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Name.parse(body)
        named.save(asked.name, setup_at(key), asked.replace)
        return names(key)

    @app.post("/api/games/{key}/named/delete")
    def delete_named(key: str, body: JsonBody) -> dict[str, Any]:
        named.delete(_Name.parse(body).name)
        return names(key)

    @app.post("/api/games/{key}/named/load")
    def load_named(key: str, body: JsonBody) -> dict[str, Any]:
        asked = _Choice.parse(body)
        return tables.change(key, asked, lambda table: table.arrange(named.load(asked.name)))


def _decoded(uploads: list[str]) -> list[bytes]:
    try:
        return [base64.b64decode(each, validate=True) for each in uploads]
    except (binascii.Error, ValueError):
        raise InputError("files must be in base64") from None
