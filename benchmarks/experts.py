"""`expert` and `master` against the other agents, on deals that no training or tuning used.

Run it as `python -m benchmarks.experts FOLDER`. It keeps each result there, and so can be run in
pieces, or for each game at once.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks import agents
from hiddenranks.eval import evaluate

_DEALS = 7_000_002
_OWN_SETUPS = {"preset": "classic", "deployment": "players"}


class _Match(NamedTuple):
    agent: str
    opponent: str
    games: int
    rules: dict[str, Any]


def _side_by_side(games: int, *cases: tuple[str, dict[str, Any]]) -> list[_Match]:
    return [
        _Match(agent, opponent, games, rules)
        for opponent, rules in cases
        for agent in ("expert", "pretrained")
    ]


_NETWORKS = {
    "republic": [
        _Match("expert", "pretrained", 40_000, {}),
        *_side_by_side(
            12_000,
            *((script, {}) for script in ("heuristic", "greedy", "opposer", "impeacher", "random")),
            *(("heuristic", {"num_players": seats}) for seats in (3, 5, 6)),
            *(("greedy", {"num_players": seats}) for seats in (3, 5, 6)),
            ("heuristic", {"challenges": True}),
        ),
    ],
    "junqi": [
        _Match("expert", "pretrained", 1000, {}),
        _Match("expert", "pretrained", 1000, _OWN_SETUPS),
        *_side_by_side(
            400,
            *((script, {}) for script in ("heuristic", "rusher", "greedy", "hider")),
            *(("heuristic", {"preset": preset}) for preset in ("double", "total", "classic")),
            *((script, {"preset": "classic"}) for script in ("rusher", "greedy", "hider")),
            ("heuristic", {"deployment": "players"}),
            ("rusher", _OWN_SETUPS),
        ),
    ],
}
_SEARCHES = {
    "republic": [
        _Match("master", "pretrained", 3200, {}),
        _Match("master", "expert", 1000, {}),
        _Match("expert", "pretrained+search", 400, {}),
    ],
    "junqi": [
        _Match("expert", "pretrained+search", 200, {}),
        _Match("master", "pretrained", 200, {}),
        _Match("master", "expert", 200, {}),
    ],
}


class _Timed:
    def __init__(self, name: str) -> None:
        self._agent, self.name, self.decisions, self.seconds = agents.load(name), name, 0, 0.0

    def act_batch(self, games: Any) -> Any:
        began = time.process_time()
        actions = self._agent.act_batch(games)
        self.seconds += time.process_time() - began
        self.decisions += len(games)
        return actions


def _measure(game: str, match: _Match) -> dict[str, float]:
    agent: Any = match.agent
    if agent == "master":
        evaluate(game, "expert+search:1", "random", 1)  # to compile
        agent = _Timed(agent)
    result = evaluate(game, agent, match.opponent, match.games, seed=_DEALS, rules=match.rules)
    found = {"score": result.score, "low": result.low, "high": result.high}
    return found | (
        {"ms": 1e3 * agent.seconds / agent.decisions} if match.agent == "master" else {}
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.experts", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--game", choices=list(_NETWORKS))
    parser.add_argument("--no-search", action="store_true", help="leave out the slow matches")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| game | agent | against | rules | games | score | 95% interval | ms a decision |")
    print("|---" * 8 + "|")
    for game in [options.game] if options.game else _NETWORKS:
        for match in _NETWORKS[game] + ([] if options.no_search else _SEARCHES[game]):
            rules = ",".join(f"{key}={value}" for key, value in match.rules.items()) or "default"
            name = f"{game}-{match.agent}-{match.opponent}-{rules}-{match.games}.json"
            if not (file := options.folder / name).exists():
                file.write_text(json.dumps(_measure(game, match)), "utf-8")
            row = json.loads(file.read_text("utf-8"))
            cells = [game, match.agent, match.opponent, rules, f"{match.games:,}"]
            cells += [f"{row['score']:.1%}", f"{100 * row['low']:.1f} to {100 * row['high']:.1f}"]
            print(
                "|",
                " | ".join([*cells, f"{row['ms']:.1f}" if "ms" in row else ""]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
