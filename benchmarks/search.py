"""How long each search takes over a decision at its default budget, and `search` to compile."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks.envs import Env, junqi_v0, republic_v0

_GAMES: dict[str, Any] = {"republic": republic_v0, "junqi": junqi_v0}
_SEARCHES = "search", "pretrained+search", "master", "champion+search"
_DECISIONS = 1000

_FIRST_DECISION = """
from hiddenranks import agents
from hiddenranks.envs import {game}_v0
env = {game}_v0.env()
env.reset(seed=0)
agents.load("search").act(env)
"""


def decision_times(env: Env, name: str) -> list[float]:
    """The CPU milliseconds of each decision, over whole games with one agent in every seat."""
    agent = agents.load(name)
    times: list[float] = []
    env.reset(seed=0)
    agent.act(env)  # Compile.
    while len(times) < _DECISIONS:
        while not env.terminations[env.agent_selection]:
            began = time.process_time()
            action = agent.act(env)
            times.append(1000 * (time.process_time() - began))
            env.step(action)
        env.reset()
    return times


def first_decision_seconds(game: str) -> float:
    """Wall seconds in a new process, with nothing cached."""
    line = [sys.executable, "-c", _FIRST_DECISION.format(game=game)]
    with tempfile.TemporaryDirectory() as cache:
        environment, began = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
        subprocess.run(line, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began


def _rows() -> Iterator[Row]:
    for name in _SEARCHES:
        by_game = [decision_times(module.env(), name) for module in _GAMES.values()]
        cells = [f"{statistics.mean(times):.1f}, at most {max(times):.0f}" for times in by_game]
        yield [f"`{name}`", *cells]


def main() -> None:
    parser_for("search", __doc__).parse_args()
    titles = [game.title() for game in _GAMES]
    report("decisions", ["mean ms a decision", *titles], _rows())
    seconds = [f"{first_decision_seconds(game):.0f}" for game in _GAMES]
    row = ["`import` to the first decision of `search`, with nothing cached", *seconds]
    report("search-start-up", ["seconds", *titles], [row])


if __name__ == "__main__":
    main()
