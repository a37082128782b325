"""Junqi set-ups under `classic`: people's, an agent's, and how well they can be guessed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hiddenranks import agents
from hiddenranks.envs import junqi_v0
from hiddenranks.envs.junqi_v0 import Setup

_JQL_HEADER = b"QQGame JQL File\0\x57\x04\0\0"


def read_setups(path: Path) -> list[Setup]:
    """Each line has the 30 cells of a `.jql` layout, as numbers."""
    lines = [line.split() for line in path.read_text("utf-8-sig").splitlines()]
    return [Setup.from_jql([_JQL_HEADER + bytes(map(int, cells))]) for cells in lines if cells]


def setups_of(agent: Any, count: int, seed: int) -> list[Setup]:
    """Red's, in as many games of `classic` against itself."""
    player = agents.load(agent)
    env = junqi_v0.env(preset="classic", deployment="players")
    found = []
    for number in range(count):
        env.reset(seed=seed + number)
        while env.view("player_0")["deploying"]:
            env.step(player.act(env))
        found.append(Setup.from_view(env.view("player_0")))
    return found


def guessed(setups: Sequence[Setup]) -> list[float]:
    """The share of right guesses in each set-up of the second half.

    Each post is guessed to hold the kind that it held most often in the first half.
    """
    half = len(setups) // 2
    seen: dict[int, Counter[str]] = defaultdict(Counter)
    for setup in setups[:half]:
        for post, _, kind in setup.pieces():
            seen[post][kind] += 1
    likeliest = {post: kinds.most_common(1)[0][0] for post, kinds in seen.items()}
    return [
        sum(kind == likeliest[post] for post, _, kind in setup.pieces()) / len(likeliest)
        for setup in setups[half:]
    ]
