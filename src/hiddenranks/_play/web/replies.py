"""What all routes share."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import Response

from hiddenranks._common import files
from hiddenranks._common.words import LANGUAGES
from hiddenranks._play.registry import presenter_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import View


def _json(request: Request) -> Any:
    return files.parse_json(files.decode(request.scope["hiddenranks.body"]))


JsonBody = Annotated[Any, Depends(_json)]


def rulebook(game: Game) -> list[str]:
    """The rules in force, in each language. A language model's prompt has the same ones."""
    return [game.narrator(language).rules(typed=False) for language in LANGUAGES]


def facts_of(game: Game, view: View, names: list[str]) -> dict[str, Any]:
    """What stays the same all game."""
    return {
        "game": game.name,
        "rules": game.options.model_dump(),
        "rulebook": rulebook(game),
        "players": names,
        "board": presenter_of(game).board(view),
    }


def download(name: str, data: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
