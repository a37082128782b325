"""The built-in agents against each other and against strangers, and how their set-ups vary."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import strangers
from benchmarks.matches import DEALS, fair_share, score
from benchmarks.results import Row, parser_for, report, rules_in_words, with_interval
from benchmarks.setups import guessed, read_setups, setups_of
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import evaluate
from hiddenranks.eval.stats.intervals import interval

# Each plays all those before it.
_LADDER = "random", "greedy", "heuristic", "pretrained", "expert", "champion"
_LADDER_GAMES = {"republic": 40_000, "junqi": 1000}
_OTHER_RULES: list[tuple[str, dict[str, Any], int]] = [
    ("republic", {"num_players": 3}, 12_000),
    ("republic", {"num_players": 5}, 12_000),
    ("republic", {"num_players": 6}, 12_000),
    ("republic", {"challenges": True}, 12_000),
    ("junqi", {"deployment": "players"}, 200),
    ("junqi", {"preset": "double"}, 200),
    ("junqi", {"preset": "total"}, 200),
    ("junqi", {"preset": "classic"}, 1000),
    ("junqi", {"preset": "classic", "deployment": "players"}, 1000),
]
_NETWORKS = "expert", "champion"
_CAREFUL_GAMES = 8000
_RAID_GAMES = 400
_GUESSED_SETUPS = 1000


def _ladder(game: str) -> Iterator[Row]:
    for place, agent in enumerate(_LADDER[1:], 1):
        scores = [score(game, agent, rival, _LADDER_GAMES[game]) for rival in _LADDER[:place]]
        yield [f"`{agent}`", *scores, *[""] * (len(_LADDER) - 1 - place)]


def _under_other_rules() -> Iterator[Row]:
    for game, rules, games in _OTHER_RULES:
        found = score(game, "champion", "expert", games, rules=rules)
        yield [game.title(), rules_in_words(rules), f"{games:,}", fair_share(game, rules), found]


def _mean(values: Sequence[float]) -> str:
    return with_interval(float(np.mean(values)), *interval(np.array(values)))


def _against_strangers(setups: Sequence[Setup]) -> Iterator[Row]:
    careful = "benchmarks.strangers:Careful"
    scores = [score("republic", each, careful, _CAREFUL_GAMES) for each in _NETWORKS]
    yield [f"Republic: score against `Careful`, in {_CAREFUL_GAMES:,} games", *scores]

    generator = np.random.default_rng(DEALS)
    pairs = generator.integers(len(setups), size=(_RAID_GAMES // 2, 2))
    starts = [{"setups": {"red": setups[red], "blue": setups[blue]}} for red, blue in pairs]
    given: dict[str, Any] = {"seed": DEALS, "rules": {"preset": "classic"}, "starts": starts}
    for raider in strangers.RAIDERS:
        results = [evaluate("junqi", each, raider(), _RAID_GAMES, **given) for each in _NETWORKS]
        losses = [_mean([1] * each.losses + [0] * (each.games - each.losses)) for each in results]
        yield [f"Junqi: games lost to `{raider.__name__}`, of {_RAID_GAMES}", *losses]


def _guesses() -> Iterator[Row]:
    for agent in ("random", *_NETWORKS):
        yield [f"`{agent}`", _mean(guessed(setups_of(agent, _GUESSED_SETUPS, DEALS)))]


def main() -> None:
    parser = parser_for("shipped", __doc__)
    parser.add_argument(
        "--setups",
        type=Path,
        help="for the raids: on each line the 30 cells of a .jql layout. By default, random ones",
    )
    path = parser.parse_args().setups
    setups = read_setups(path) if path else setups_of("random", _RAID_GAMES, DEALS)

    for game, games in _LADDER_GAMES.items():
        header = [f"{game.title()}, {games:,} games", *(f"`{name}`" for name in _LADDER[:-1])]
        report(f"ladder-{game}", header, _ladder(game))
    header = ["game", "rules", "games", "fair share", "`champion` against `expert`"]
    report("other-rules", header, _under_other_rules())
    header = ["in percent", *(f"`{name}`" for name in _NETWORKS)]
    report("strangers", header, _against_strangers(setups))
    report("guessed-setups", ["set-ups of", "pieces guessed, in percent"], _guesses())


if __name__ == "__main__":
    main()
