"""Tables of matches between agents, on deals that no training or tuning used."""

import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks import agents
from hiddenranks.eval import evaluate

DEALS = 7_000_002
OWN_SETUPS = {"preset": "classic", "deployment": "players"}


class Match(NamedTuple):
    agent: str
    opponent: str
    games: int
    rules: dict[str, Any]

    @property
    def is_timed(self) -> bool:
        return self.agent == "master" or self.agent.endswith("+search")


class _Timed:
    def __init__(self, name: str) -> None:
        self._agent, self.name, self.decisions, self.seconds = agents.load(name), name, 0, 0.0

    def act_batch(self, games: Any) -> Any:
        began = time.process_time()
        actions = self._agent.act_batch(games)
        self.seconds += time.process_time() - began
        self.decisions += len(games)
        return actions


def _measure(game: str, match: Match) -> dict[str, float]:
    agent: Any = match.agent
    if match.is_timed:
        evaluate(game, agents.Lookahead(agents.load(agent).unaided, 1), "random", 1)  # to compile
        agent = _Timed(agent)
    result = evaluate(game, agent, match.opponent, match.games, seed=DEALS, rules=match.rules)
    found = {"score": result.score, "low": result.low, "high": result.high}
    return found | ({"ms": 1e3 * agent.seconds / agent.decisions} if match.is_timed else {})


def print_table(game: str, matches: Iterable[Match], folder: Path) -> None:
    """The folder keeps each result, so that a match is played only once."""
    folder.mkdir(parents=True, exist_ok=True)
    print("| game | agent | against | rules | games | score | 95% interval | ms a decision |")
    print("|---" * 8 + "|")
    for match in matches:
        rules = ",".join(f"{key}={value}" for key, value in match.rules.items()) or "default"
        file = folder / f"{game}-{match.agent}-{match.opponent}-{rules}-{match.games}.json"
        if not file.exists():
            file.write_text(json.dumps(_measure(game, match)), "utf-8")
        row = json.loads(file.read_text("utf-8"))
        cells = [game, match.agent, match.opponent, rules, f"{match.games:,}"]
        cells += [f"{row['score']:.1%}", f"{100 * row['low']:.1f} to {100 * row['high']:.1f}"]
        cells += [f"{row['ms']:.1f}" if "ms" in row else ""]
        print("|", " | ".join(cells), "|", flush=True)
