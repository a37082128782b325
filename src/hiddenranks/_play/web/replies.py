"""What the routes of games and of reviews share."""

from typing import Any

from fastapi.responses import Response

from hiddenranks._play.registry import presenter_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import View


def facts_of(game: Game, view: View, names: list[str]) -> dict[str, Any]:
    """What stays the same all game."""
    return {
        "game": game.name,
        "rules": game.options.model_dump(),
        "players": names,
        "board": presenter_of(game).board(view),
    }


def download(name: str, data: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
