"""What a network says of a person's game: a hint during it, and its judgement afterwards."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from hiddenranks._play.choices import Choice, choices
from hiddenranks._play.presenter import States
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.registry import EXPERT
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.eval.analysis import one_game

_HINTS = 3
_LOSSES = 3


class _Suggested(TypedDict):
    actions: list[int]
    chance: float  # the probability, under the name that the page reads


class Hint(TypedDict):
    """A network's advice, as it is sent to the page."""

    agent: str
    choices: list[_Suggested]  # the likeliest first
    value: float


def hint(
    name: str, adviser: NeuralAgent, env: Env, after_pick: Callable[[int], States] | None
) -> Hint:
    """The adviser's likeliest choices, and its value. Given `after_pick`, they are whole moves."""
    game = env.game
    adviser._check(game)
    found = choices(adviser, game, env.raw_states)
    if after_pick:
        found = [
            Choice(pick.actions + then.actions, pick.probability * then.probability)
            for pick in found[:_HINTS]
            for then in choices(adviser, game, after_pick(pick.actions[0]))
        ]
    best = sorted(found, key=lambda choice: -choice.probability)[:_HINTS]
    return {
        "agent": name,
        "choices": [{"actions": each.actions, "chance": each.probability} for each in best],
        "value": round(float(adviser.value(env)), 2) + 0.0,  # Adding turns -0.0 into 0.0.
    }


def judgement(record: GameRecord, seat: int, clocks: Mapping[int, int]) -> dict[str, Any]:
    """`expert`'s value at each of a seat's moves, and the moves after which it fell most.

    `clocks` gives the time that a review shows, by the number of decisions played.
    """
    judge = one_game.judge_of(EXPERT, False)
    judge._check(game_of(record.game, record.rules))
    rows = one_game.judged(record, judge, seat)
    rows = [row | {"clock": clocks[row["decision"]]} for row in rows if row["decision"] in clocks]
    losses = [row for row in one_game.changes(rows) if row["change"] < 0]
    return {
        "agent": EXPERT,
        "values": [[row["clock"], round(row["value"], 3)] for row in rows],
        "losses": sorted(losses, key=lambda row: row["change"])[:_LOSSES],
    }
