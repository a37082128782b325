"""How long the page waits for each thing that it shows, over real HTTP."""

import json
import random
import subprocess
import sys
import time
import urllib.request
from typing import Any

import numpy as np

from benchmarks.results import parser_for, report, rules_in_words

_TABLES: list[tuple[str, dict[str, Any]]] = [
    ("republic", {"num_players": 6}),
    ("republic", {"num_players": 6, "challenges": True}),
    ("junqi", {"deployment": "players"}),
    ("junqi", {"deployment": "players", "preset": "double"}),
]
_OPPONENTS = "pretrained", "master"
_MOVES = 400
_TARGET_MS = 200
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _post(address: str, body: dict[str, Any]) -> Any:
    headers = {"Content-Type": "application/json"}
    with _DIRECT.open(urllib.request.Request(address, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def waits(address: str, rules: dict[str, Any], opponent: str) -> list[float]:
    rng, times = random.Random(0), list[float]()
    opponents = [opponent] * (rules.get("num_players", 2) - 1)
    while len(times) < _MOVES:
        new = {"rules": rules, "opponents": opponents, "stepwise": True}
        state = _post(f"{address}api/games", new)
        game = f"{address}api/games/{state['id']}"
        while not state["end"]:
            what, body = "begin", {"turn": state["turn"], "stepwise": True}
            if state["thinking"]:
                what, body = "play-on", {"turn": state["turn"]}
            elif not state["arranging"]:
                pick = rng.choice(state["legal"])
                then = state["moves"].get(str(pick))
                what, body["actions"] = "actions", [pick, rng.choice(then)] if then else [pick]
            began = time.perf_counter()
            state = _post(f"{game}/{what}", body)
            times.append(1000 * (time.perf_counter() - began))
    return times


def _waits_by_opponent(game: str, rules: dict[str, Any]) -> list[list[float]]:
    line = [sys.executable, "-m", "hiddenranks", "play", game, "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[1]
            return [waits(address, rules, name) for name in _OPPONENTS]
        finally:
            server.terminate()


def main() -> None:
    parser_for("page", __doc__).parse_args()
    rows = []
    longest = 0.0
    for game, rules in _TABLES:
        found = _waits_by_opponent(game, rules)
        cells = [f"{np.median(times):.0f}, at most {max(times):.0f}" for times in found]
        rows.append([game.title(), rules_in_words(rules), *cells])
        longest = max(longest, *found[0])
    report("page", ["median ms a reply", "rules", *(f"`{name}`" for name in _OPPONENTS)], rows)
    met = "met" if longest < _TARGET_MS else "MISSED"
    print(f"\n{met}: pretrained's longest is {longest:.0f} ms, for a target of {_TARGET_MS}")


if __name__ == "__main__":
    main()
