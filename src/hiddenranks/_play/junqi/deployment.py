"""Helping a person to set a Junqi army up."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import load
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.junqi.board import ROWS, post_name
from hiddenranks.envs.junqi.formats.cells import check_posts
from hiddenranks.envs.junqi.formats.jql import is_jql
from hiddenranks.envs.junqi.formats.setup import Setup, as_setup
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.render import view
from hiddenranks.envs.junqi.text.notation import posts
from hiddenranks.envs.registry import make_game

__all__ = [
    "by_players",
    "has_arms",
    "posts",
    "read",
    "reset_options",
    "suggested",
    "swapped",
    "uploaded",
]


def has_arms(game: Game) -> bool:
    return _options(game).arms > 1


def by_players(game: Game) -> bool:
    """On a small field a person places each piece in turn, as an agent does."""
    return _options(game).deployment == "players" and not game.small


def _options(game: Game) -> Options:
    assert isinstance(game.options, Options)
    return game.options


def _sectors(game: Game) -> int:
    return _options(game).arms * _options(game).copies


def read(game: Game, paths: Sequence[str | Path]) -> Setup:
    return as_setup(list(paths) if len(paths) > 1 else paths[0], _sectors(game))


def uploaded(game: Game, contents: list[bytes], arms: list[str] | None) -> Setup:
    """Only ever from bytes: text would be taken for a path."""
    if len(contents) == 1 and not is_jql(contents[0]):
        return Setup.from_text(files.decode(contents[0]))
    layouts = contents if len(contents) > 1 else contents * _sectors(game)
    return as_setup(Setup.from_jql(layouts, arms), _sectors(game))


def reset_options(game: Game, seat: int, setup: Setup) -> dict[str, Any]:
    return {"setups": {game.seat_name(seat): setup}}


def suggested(game: Game, key: str, mixed: bool) -> Setup:
    """As `heuristic` would deploy: with the arms mixed, or with one in each sector."""
    options = _options(game)
    if mixed:
        return _deployed({"arms": options.arms, "copies": options.copies}, key)
    layouts = []
    for sector in range(_sectors(game)):
        one_arm = _deployed({"arms": 1}, f"{key} {sector}")
        layout, _ = one_arm.to_jql()[0]
        layouts.append(layout)
    return Setup.from_jql(layouts)


def _deployed(rules: dict[str, int], key: str) -> Setup:
    env = Env(make_game("junqi", rules | {"deployment": "players"}))
    agent = load("heuristic")
    env.reset(seed=zlib.crc32(key.encode()))
    while env.agent_selection == "player_0":
        env.step(agent.act(env))
    return Setup.from_view(env.view("player_0"))


def swapped(setup: Setup, seat: int, first: int, second: int) -> Setup:
    """With the pieces on two posts, as red numbers them, changing places."""
    width = len(setup.rows[0])
    cells = [cell for row in setup.rows for cell in row]
    places = []
    for post in (first, second):
        if not 0 <= post < ROWS * width:
            raise InputError(f"posts run from 0 to {ROWS * width - 1}")
        own_post = ROWS * width - 1 - post if seat else post
        place = own_post - len(cells)  # The enemy's half comes first.
        if place < 0 or cells[place] is None:
            raise InputError(f"you have no piece on {post_name(post, width)}")
        places.append(place)
    one, other = places
    cells[one], cells[other] = cells[other], cells[one]
    rows = tuple(tuple(cells[at : at + width]) for at in range(0, len(cells), width))
    # `Setup` would name an arm in its refusal, as a file does, even where the game has only one.
    check_posts(rows, with_arm=view.has_arms(width, "full"))
    return Setup(rows)
