"""How long `search` takes over a decision at its default budget, and to compile."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from hiddenranks import agents
from hiddenranks.envs import Env, junqi_v0, republic_v0

_GAMES: dict[str, Any] = {"republic": republic_v0, "junqi": junqi_v0}
_TABLES: list[tuple[str, dict[str, Any]]] = [
    ("republic", {"num_players": 4}),
    ("junqi", {"preset": "standard"}),
    ("junqi", {"preset": "double"}),
]
_DECISIONS = 1500

_FIRST_DECISION = """
from hiddenranks import agents
from hiddenranks.envs import {game}_v0
env = {game}_v0.env()
env.reset(seed=0)
agents.load("search").act(env)
"""


def decision_times(env: Env) -> list[float]:
    """The CPU milliseconds of each decision, over whole games with `search` in every seat."""
    agent, times = agents.load("search"), list[float]()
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


def main() -> None:
    print("| game and rules | mean ms a decision | longest ms |\n|---|---|---|")
    for game, rules in _TABLES:
        times = decision_times(_GAMES[game].env(**rules))
        name = ", ".join([game, *(f"`{key}={value}`" for key, value in rules.items())])
        print(f"| {name} | {statistics.mean(times):.1f} | {max(times):.0f} |", flush=True)
    print("\n| game | seconds to the first decision, with nothing cached |\n|---|---|")
    for game in _GAMES:
        print(f"| {game} | {first_decision_seconds(game):.0f} |", flush=True)


if __name__ == "__main__":
    main()
