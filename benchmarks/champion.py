"""`champion` against the shipped agents and against strangers, and how guessable its set-ups are.

Run it as `python -m benchmarks.champion FOLDER`. It keeps each match's result there, and so can be
run in pieces, or for each game at once.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import strangers
from benchmarks.matches import DEALS, OWN_SETUPS, Match, parser_for, print_tables
from benchmarks.setups import guessed, read_setups, setups_of
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import evaluate
from hiddenranks.eval.stats.intervals import interval

_NETWORKS = "champion", "expert"
_CAREFUL = "benchmarks.strangers:Careful"
_OTHER_TABLES = {"num_players": 3}, {"num_players": 5}, {"num_players": 6}, {"challenges": True}
_MATCHES = {
    "republic": [
        Match("champion", "expert", 80_000, {}),
        *(Match("champion", "expert", 12_000, rules) for rules in _OTHER_TABLES),
        Match("champion", "pretrained", 40_000, {}),
        *(Match(agent, _CAREFUL, 8000, {}) for agent in _NETWORKS),
    ],
    "junqi": [
        Match("champion", "expert", 1000, {}),
        Match("champion", "expert", 2000, OWN_SETUPS),
        Match("champion", "expert", 1000, {"preset": "classic"}),
        Match("champion", "expert", 200, {"deployment": "players"}),
        *(Match("champion", "expert", 200, {"preset": each}) for each in ("double", "total")),
        Match("champion", "pretrained", 400, {}),
    ],
}
_SEARCHES = {
    "republic": [Match("champion+search", "master", 1200, {}, aivat="champion")],
    "junqi": [Match("champion+search", "master", 160, {})],
}
_RAID_GAMES = 400
_GUESSED_SETUPS = 1000


def _cell(values: Sequence[float]) -> str:
    low, high = interval(np.array(values))
    return f"{np.mean(values):.1%} ({100 * low:.1f} to {100 * high:.1f})"


def print_raids(setups: Sequence[Setup]) -> None:
    """The share of `classic` games that are lost when both sides start from these set-ups."""
    dice = np.random.default_rng(DEALS)
    pairs = dice.integers(len(setups), size=(_RAID_GAMES // 2, 2))
    starts = [{"setups": {"red": setups[red], "blue": setups[blue]}} for red, blue in pairs]
    given: dict[str, Any] = {"seed": DEALS, "rules": {"preset": "classic"}, "starts": starts}
    print("| games lost to | `champion` | `expert` |\n|---|---|---|")
    for raider in strangers.RAIDERS:
        results = [evaluate("junqi", each, raider(), _RAID_GAMES, **given) for each in _NETWORKS]
        cells = [_cell([1] * each.losses + [0] * (each.games - each.losses)) for each in results]
        print(f"| `{raider.__name__}` |", " | ".join(cells), "|", flush=True)


def print_guesses() -> None:
    print("| set-ups of | pieces guessed |\n|---|---|")
    for agent in (*_NETWORKS, "random"):
        print(f"| `{agent}` | {_cell(guessed(setups_of(agent, _GUESSED_SETUPS, DEALS)))} |")


def main() -> None:
    parser = parser_for("champion", __doc__)
    parser.add_argument(
        "--setups",
        type=Path,
        help="for the raids: on each line the 30 cells of a .jql layout. By default, random ones",
    )
    options = parser.parse_args()
    given = options.setups and read_setups(options.setups)
    print_tables(options, _MATCHES, _SEARCHES)
    if options.game != "republic":
        print_raids(given or setups_of("random", _RAID_GAMES, DEALS))
        print_guesses()


if __name__ == "__main__":
    main()
