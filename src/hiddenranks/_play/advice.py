"""What a network says of a person's game: a hint during it, and its judgement afterwards."""

from collections.abc import Callable, Mapping
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks._play.choices import Choice, choices
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.registry import EXPERT
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.eval.analysis import one_game

_HINTS = 3
_LOSSES = 3


def hint(adviser: NeuralAgent, env: Env, after: Callable[[int], Array] | None) -> dict[str, Any]:
    """Its likeliest choices, and its value. With the states `after` a pick, whole moves."""
    game = env.game
    adviser._check(game)
    found = choices(adviser, game, env.raw_states)
    if after:
        found = [
            Choice(pick.actions + then.actions, pick.chance * then.chance)
            for pick in found[:_HINTS]
            for then in choices(adviser, game, after(pick.actions[0]))
        ]
    best = sorted(found, key=lambda choice: -choice.chance)[:_HINTS]
    return {
        "choices": [choice._asdict() for choice in best],
        "value": round(float(adviser.value(env)), 2) + 0.0,
    }


def judgement(record: GameRecord, seat: int, clocks: Mapping[int, int]) -> dict[str, Any]:
    """`expert`'s value at each of a seat's moves, and the moves after which it fell most.

    `clocks` gives the time that a review shows, by the number of decisions played.
    """
    (judge := one_game.judge_of(EXPERT, False))._check(game_of(record.game, record.rules))
    rows = one_game.judged(record, judge, seat)
    rows = [row | {"clock": clocks[x]} for row in rows if (x := row["decision"]) in clocks]
    losses = [row for row in one_game.changes(rows) if row["change"] < 0]
    return {
        "agent": EXPERT,
        "values": [[row["clock"], round(row["value"], 3)] for row in rows],
        "losses": sorted(losses, key=lambda row: row["change"])[:_LOSSES],
    }
