"""What results report apart from their figures: forfeits, bad replies and repeats."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hiddenranks._common.errors import one_of
from hiddenranks.agents.text import BAD_REPLIES, FALLBACKS, REPLIES
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.adapters.user_agent import FORFEIT, UserAgent


def forfeiting(on_error: object) -> bool:
    return one_of("value of on_error", on_error, ("raise", "forfeit")) == "forfeit"


def let_forfeit(players: Iterable[BatchedAgent], allowed: bool) -> None:
    for player in players:
        if isinstance(player, UserAgent):
            player.forfeits_on_error = allowed


def tables(names: Sequence[str], counts: Sequence[Mapping[str, int]]) -> dict[str, Any]:
    """The `forfeits` and `replies` of a result, from each agent's counts."""
    by_name: dict[str, Counter[str]] = {name: Counter() for name in names}
    for name, each in zip(names, counts, strict=True):
        by_name[name].update(each)
    found = by_name.items()
    return {
        "forfeits": [
            {"agent": name, "cause": key.removeprefix(FORFEIT), "games": games}
            for name, each in found
            for key, games in each.items()
            if key.startswith(FORFEIT)
        ],
        "replies": [
            {"agent": name, **{key: each.get(key, 0) for key in (REPLIES, BAD_REPLIES, FALLBACKS)}}
            | {"bad_rate": each.get(BAD_REPLIES, 0) / each[REPLIES]}
            for name, each in found
            if each.get(REPLIES)
        ],
    }


def notes(result: Mapping[str, Any], seats: int) -> list[str]:
    """What the reader of an evaluation's or a tournament's result should be told."""
    repeated = result["deals"] * seats < result["games"]
    rematch = result.get("rematch_games", 0)
    return [
        *["Starts or whole games were repeated, and intervals count each deal once."] * repeated,
        *[f"Every game was forfeited, so the others played {rematch:,} more for their ratings."]
        * (rematch > 0),
        *(f"{x['agent']} forfeited {x['games']:,} games: {x['cause']}" for x in result["forfeits"]),
        *(
            f"{x['agent']} gave {x['replies']:,} replies, {x['bad_rate']:.1%} of them bad, and "
            f"fell back {x['fallbacks']:,} times"
            for x in result["replies"]
        ),
    ]
