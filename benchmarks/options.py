"""Every built-in agent but the slow `master` against `random`, under each option that matters.

An agent that ignores an option shows up as a score, or a share of draws, unlike its others.
"""

from typing import Any

from hiddenranks import agents
from hiddenranks.eval import evaluate

OPTIONS: dict[str, list[dict[str, Any]]] = {
    "republic": [
        {},
        {"majority": "voters"},
        {"majority": "with_proposer"},
        {"challenges": True},
        {"dismiss_new_card": True},
        {"num_players": 3},
        {"num_players": 6},
    ],
    "junqi": [
        {},
        {"idle_result": "draw"},
        {"idle_result": "draw", "idle_limit": 35},
        {"idle_limit": 3},
        {"camp_limit": "all"},
        {"mine_survives_bomb": True},
        {"conversion": False},
        {"preset": "total"},
        {"preset": "classic"},
    ],
}
GAMES = {"republic": 600, "junqi": 200}


def main() -> None:
    for game, cases in OPTIONS.items():
        names = [name for name in agents.names(game) if name not in ("random", "master")]
        names = ["search:32" if name == "search" else name for name in names]
        print(f"\n| {game} |", *(f"`{name}` |" for name in names))
        print("|---" * (len(names) + 1) + "|")
        for rules in cases:
            scores = [evaluate(game, name, "random", GAMES[game], rules=rules) for name in names]
            title = ", ".join(f"`{key}={value}`" for key, value in rules.items()) or "default"
            print(f"| {title} |", *(f"{each.score:.0%} |" for each in scores), flush=True)


if __name__ == "__main__":
    main()
