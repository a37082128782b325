"""Helping a person to set a Junqi army up."""

import zlib
from typing import Any

from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import load
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game, make_game
from hiddenranks.envs.junqi.board import ROWS, post_name
from hiddenranks.envs.junqi.formats.setup import Setup


def suggested(game: Game, key: str, mixed: bool) -> Setup:
    """As `heuristic` would deploy: with the arms mixed, or with one in each sector."""
    options: Any = game.options
    if mixed:
        return _deployed({"arms": options.arms, "copies": options.copies}, key)
    sectors = range(options.arms * options.copies)
    return Setup.from_jql([_deployed({"arms": 1}, f"{key} {at}").to_jql()[0][0] for at in sectors])


def _deployed(rules: dict[str, int], key: str) -> Setup:
    env, agent = Env(make_game("junqi", rules | {"deployment": "players"})), load("heuristic")
    env.reset(seed=zlib.crc32(key.encode()))
    while env.agent_selection == "player_0":
        env.step(agent.act(env))
    return Setup.from_view(env.view("player_0"))


def swapped(setup: Setup, seat: int, first: int, second: int) -> Setup:
    """With the pieces on two posts, as red numbers them, changing places."""
    width, cells = len(setup.rows[0]), [cell for row in setup.rows for cell in row]
    places = []
    for post in (first, second):
        if not 0 <= post < ROWS * width:
            raise InputError(f"posts run from 0 to {ROWS * width - 1}")
        places.append((ROWS * width - 1 - post if seat else post) - len(cells))
        if places[-1] < 0 or cells[places[-1]] is None:
            raise InputError(f"you have no piece on {post_name(post, width)}")
    cells[places[0]], cells[places[1]] = cells[places[1]], cells[places[0]]
    return Setup(tuple(tuple(cells[at : at + width]) for at in range(0, len(cells), width)))
