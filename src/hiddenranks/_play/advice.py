"""What a network would play in a person's place."""

from collections.abc import Callable
from typing import NamedTuple, TypedDict

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._play.presenter import States
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch

_HINTS = 3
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
