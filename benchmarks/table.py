"""How long the page waits for the answer to a move against `pretrained`, over real HTTP."""

import json
import random
import subprocess
import sys
import time
import urllib.request
from typing import Any

import numpy as np

_TABLES: list[tuple[str, dict[str, Any]]] = [
    ("republic", {"num_players": 6}),
    ("republic", {"num_players": 6, "challenges": True}),
    ("junqi", {"deployment": "players"}),
    ("junqi", {"deployment": "players", "preset": "double"}),
]
_MOVES = 200
_TARGET_MS = 200
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _post(address: str, body: dict[str, Any]) -> Any:
    headers = {"Content-Type": "application/json"}
    with _DIRECT.open(urllib.request.Request(address, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def waits(address: str, rules: dict[str, Any]) -> list[float]:
    rng, times = random.Random(0), list[float]()
    opponents = ["pretrained"] * (rules.get("num_players", 2) - 1)
    while len(times) < _MOVES:
        state = _post(f"{address}api/games", {"rules": rules, "opponents": opponents})
        game = f"{address}api/games/{state['id']}"
        while not state["end"]:
            what, body = "begin", {"turn": state["turn"]}
            if not state["arranging"]:
                pick = rng.choice(state["legal"])
                then = state["moves"].get(str(pick))
                what, body["actions"] = "actions", [pick, rng.choice(then)] if then else [pick]
            began = time.perf_counter()
            state = _post(f"{game}/{what}", body)
            times.append(1000 * (time.perf_counter() - began))
    return times


def main() -> None:
    print("| game and rules | median ms | longest ms |\n|---|---|---|")
    longest = 0.0
    for game, rules in _TABLES:
        line = [sys.executable, "-m", "hiddenranks", "play", game, "--no-browser"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                times = waits(server.stdout.readline().split()[1], rules)
            finally:
                server.terminate()
        name = ", ".join([game, *(f"`{key}={value}`".lower() for key, value in rules.items())])
        print(f"| {name} | {np.median(times):.0f} | {max(times):.0f} |", flush=True)
        longest = max(longest, *times)
    met = "met" if longest < _TARGET_MS else "MISSED"
    print(f"\nTargets:\n{met}: the longest wait is {longest:.0f} ms, for a target of {_TARGET_MS}")


if __name__ == "__main__":
    main()
