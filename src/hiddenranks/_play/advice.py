"""What a network says of a person's game: a hint during it, and its judgement afterwards."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._play.presenter import States
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import CHAMPION
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.eval.analysis import one_game

_HINTS = 3
_LOSSES = 3
_NEGLIGIBLE = 0.0025  # a probability


class Choice(NamedTuple):
    """An action, or both halves of a move, and how likely the network is to play it."""

    actions: list[int]
    probability: float


class _Suggested(TypedDict):
    actions: list[int]
    chance: float  # the probability, under the name that the page reads


class Hint(TypedDict):
    """A network's advice, as it is sent to the page."""

    agent: str
    choices: list[_Suggested]  # the likeliest first
    value: float


def hint(
    name: str, adviser: NetworkAgent, env: Env, after_pick: Callable[[int], States] | None
) -> Hint:
    """The adviser's likeliest choices, and its value. Given `after_pick`, they are whole moves."""
    found = _choices(adviser.policy(env))
    if after_pick:
        found = [
            Choice(pick.actions + then.actions, pick.probability * then.probability)
            for pick in found[:_HINTS]
            for then in _choices(adviser.policy(Batch.of(env.game, after_pick(pick.actions[0])))[0])
        ]
    best = sorted(found, key=lambda choice: -choice.probability)[:_HINTS]
    return {
        "agent": name,
        "choices": [{"actions": each.actions, "chance": each.probability} for each in best],
        "value": round(float(adviser.value(env)), 2) + 0.0,  # Adding turns -0.0 into 0.0.
    }


def _choices(policy: Array) -> list[Choice]:
    """The likeliest first."""
    ranked = np.argsort(-policy, kind="stable").tolist()
    likely = [action for action in ranked if policy[action] >= _NEGLIGIBLE]
    return [Choice([action], round(float(policy[action]), 4)) for action in likely]


def judgement(record: GameRecord, seat: int, clocks: Mapping[int, int]) -> dict[str, Any]:
    """`champion`'s value at each of a seat's moves, and the moves after which it fell most.

    `clocks` gives the time that a review shows, by the number of decisions played.
    """
    judge = one_game.judge_of(CHAMPION, False)
    judge.check_game(game_of(record.game, record.rules))
    rows = one_game.judged(record, judge, seat)
    rows = [row | {"clock": clocks[row["decision"]]} for row in rows if row["decision"] in clocks]
    losses = [row for row in one_game.changes(rows) if row["change"] < 0]
    return {
        "agent": CHAMPION,
        "values": [[row["clock"], round(row["value"], 3)] for row in rows],
        "losses": sorted(losses, key=lambda row: row["change"])[:_LOSSES],
    }
