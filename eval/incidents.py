"""What results report apart from their figures: forfeits, bad replies and repeats."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from hiddenranks._common.errors import one_of
from hiddenranks.agents.text.agent import BAD_REPLIES, FALLBACKS, REPLIES
from hiddenranks.envs.adapters.player import FORFEIT


def forfeiting(on_error: object) -> bool:
    return one_of("value of on_error", on_error, ("raise", "forfeit")) == "forfeit"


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
    found = []
    if result["deals"] * seats < result["games"]:
        found.append("Starts or whole games were repeated, and intervals count each deal once.")
    if rematch := result.get("rematch_games"):
        found.append(
            f"Every game was forfeited, so the others played {rematch:,} more for their ratings."
        )
    return found + notes_on_agents(result)


def notes_on_agents(result: Mapping[str, Any]) -> list[str]:
    """Their forfeits and their replies. An agent's rows are added up."""
    forfeits: Counter[tuple[str, str]] = Counter()
    for row in result["forfeits"]:
        forfeits[row["agent"], row["cause"]] += row["games"]
    found = [f"{agent} forfeited {n:,} games: {cause}" for (agent, cause), n in forfeits.items()]
    replies: dict[str, Counter[str]] = defaultdict(Counter)
    for row in result["replies"]:
        replies[row["agent"]].update({key: row[key] for key in (REPLIES, BAD_REPLIES, FALLBACKS)})
    for agent, counts in replies.items():
        bad_rate = counts[BAD_REPLIES] / counts[REPLIES]
        found.append(
            f"{agent} gave {counts[REPLIES]:,} replies, {bad_rate:.1%} of them bad, "
            f"and fell back {counts[FALLBACKS]:,} times"
        )
    return found
