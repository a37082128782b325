"""One game as a network sees it: each seat's value over time, and where that changed most."""

import itertools
from typing import Any

from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import load
from hiddenranks.agents.lookahead.searcher import unaided
from hiddenranks.agents.neural.agent import NeuralAgent
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.notation import spell
from hiddenranks.envs.records.record import GameRecord

_TURNING_POINTS = 5


def judge_of(agent: Any, allow_imports: bool) -> NeuralAgent:
    network = unaided(load(agent, deterministic=True, allow_imports=allow_imports))
    if not isinstance(network, NeuralAgent):
        raise InputError("only a network has a value, so give one such as expert or a run folder")
    return network._taking_top_action()


def values(record: GameRecord, judge: NeuralAgent) -> list[dict[str, Any]]:
    """A row for each move, from what its seat knew then."""
    env, done = record.env(0), 0
    rows: list[dict[str, Any]] = []
    game = env._game
    while done < len(record.actions):
        seat, length = env._actor(), 1 + game.begins_move(env._states[0])
        played = record.actions[done : done + length]
        rows.append(
            {
                "move": len(rows) + 1,
                "seat": seat,
                "agent": record.agents[seat],
                "value": float(judge.value(env)),
                "played": spell(game, seat, played),
                "preferred": spell(game, seat, _preferred(env, judge, length)),
            }
        )
        for action in played:
            judge.policy(env)  # A recurrent network must see every decision.
            env.step(action)
        done += length
    return rows


def _preferred(env: Env, judge: NeuralAgent, length: int) -> list[int]:
    actions = [judge.act(env)]
    if length == 2:
        judge._branch(env.game_id, env._actor(), (twin := env.clone())._states["id"])
        twin.step(actions[0])
        actions.append(judge.act(twin))
    return actions


def turning_points(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The moves after which a seat's value had changed most by its next one, in order."""
    changes = [
        before | {"change": after["value"] - before["value"], "by_move": after["move"]}
        for seat in {row["seat"] for row in rows}
        for before, after in itertools.pairwise(row for row in rows if row["seat"] == seat)
    ]
    largest = sorted(changes, key=lambda row: -abs(row["change"]))[:_TURNING_POINTS]
    return sorted(largest, key=lambda row: row["move"])
