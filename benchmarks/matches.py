"""Tables of matches between agents, on deals that no training or tuning used."""

import argparse
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks import agents
from hiddenranks.eval import evaluate

_GAMES = "republic", "junqi"
DEALS = 7_000_002
OWN_SETUPS = {"preset": "classic", "deployment": "players"}


class Match(NamedTuple):
    agent: str
    opponent: str
    games: int
    rules: dict[str, Any]
    aivat: str | None = None  # the judge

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
    given: dict[str, Any] = {"seed": DEALS, "rules": match.rules, "aivat": match.aivat}
    result = evaluate(game, agent, match.opponent, match.games, **given)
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


def parser_for(module: str, description: str | None) -> argparse.ArgumentParser:
    """Of the options that `print_tables` reads."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--game", choices=_GAMES)
    parser.add_argument("--no-search", action="store_true", help="leave out the slow matches")
    return parser


def print_tables(
    options: argparse.Namespace, quick: dict[str, list[Match]], searches: dict[str, list[Match]]
) -> None:
    """One for each game that the options ask for."""
    for game in [options.game] if options.game else _GAMES:
        slow = [] if options.no_search else searches[game]
        print_table(game, quick[game] + slow, options.folder)
