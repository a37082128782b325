"""`expert` and `master` against the other agents, on deals that no training or tuning used.

Run it as `python -m benchmarks.experts FOLDER`. It keeps each result there, and so can be run in
pieces, or for each game at once.
"""

from typing import Any

from benchmarks.matches import OWN_SETUPS, Match, parser_for, print_tables


def _side_by_side(games: int, *cases: tuple[str, dict[str, Any]]) -> list[Match]:
    return [
        Match(agent, opponent, games, rules)
        for opponent, rules in cases
        for agent in ("expert", "pretrained")
    ]


_NETWORKS = {
    "republic": [
        Match("expert", "pretrained", 40_000, {}),
        *_side_by_side(
            12_000,
            *((script, {}) for script in ("heuristic", "greedy", "opposer", "impeacher", "random")),
            *(("heuristic", {"num_players": seats}) for seats in (3, 5, 6)),
            *(("greedy", {"num_players": seats}) for seats in (3, 5, 6)),
            ("heuristic", {"challenges": True}),
        ),
    ],
    "junqi": [
        Match("expert", "pretrained", 1000, {}),
        Match("expert", "pretrained", 1000, OWN_SETUPS),
        *_side_by_side(
            400,
            *((script, {}) for script in ("heuristic", "rusher", "greedy", "hider")),
            *(("heuristic", {"preset": preset}) for preset in ("double", "total", "classic")),
            *((script, {"preset": "classic"}) for script in ("rusher", "greedy", "hider")),
            ("heuristic", {"deployment": "players"}),
            ("rusher", OWN_SETUPS),
        ),
    ],
}
_SEARCHES = {
    "republic": [Match("master", "expert", 600, {})],
    "junqi": [Match("master", "expert", 80, {})],
}


def main() -> None:
    print_tables(parser_for("experts", __doc__).parse_args(), _NETWORKS, _SEARCHES)


if __name__ == "__main__":
    main()
