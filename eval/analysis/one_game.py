"""One game as a network sees it: each seat's value over time, and where that changed most."""

import itertools
from typing import Any

from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import load
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import CHAMPION, agents_of
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.notation import spell
from hiddenranks.envs.records.record import GameRecord, game_of

Row = dict[str, Any]

_TURNING_POINTS = 5


def judge_of(agent: Any, allow_imports: bool) -> NetworkAgent:
    network = unaided(load(agent, deterministic=True, allow_imports=allow_imports))
    if not isinstance(network, NetworkAgent):
        raise InputError("only a network has a value, so give one such as champion or a run folder")
    return network.twin(deterministic=True)


def usual_judge(record: GameRecord) -> NetworkAgent | None:
    """`champion`, if this game has one."""
    return judge_of(CHAMPION, False) if CHAMPION in agents_of(record.game).networks else None


def judged(record: GameRecord, judge: NetworkAgent, only: int | None = None) -> list[Row]:
    """A row for each move, or each of one seat's, from what its seat knew then."""
    env = record.env(0)
    done = moves = 0
    rows: list[Row] = []
    while done < len(record.actions):
        seat = env.actor()
        length = 2 if env.game.begins_move(env.raw_states[0]) else 1
        played = record.actions[done : done + length]
        moves += 1
        wanted = only in (seat, None)
        if wanted:
            row = {"move": moves, "decision": done, "seat": seat, "agent": record.agents[seat]}
            advice = {"value": float(judge.value(env)), "preferred": _preferred(env, judge, length)}
            rows.append(row | {"played": played} | advice)
        for action in played:
            if wanted and judge.traits.recurrent:
                judge.policy(env)
            env.step(action)
        done += length
    return rows


def values(record: GameRecord, judge: NetworkAgent) -> list[Row]:
    """The same, with actions as words."""
    game = game_of(record.game, record.rules)
    return [
        row | {key: spell(game, row["seat"], row[key]) for key in ("played", "preferred")}
        for row in judged(record, judge)
    ]


def _preferred(env: Env, judge: NetworkAgent, length: int) -> list[int]:
    actions = [judge.act(env)]
    if length == 2:
        twin = env.clone()
        twin.step(actions[0])
        actions.append(judge.act(twin))
    return actions


def changes(rows: list[Row]) -> list[Row]:
    """Each move, with how far its seat's value had changed by its next one."""
    return [
        before | {"change": after["value"] - before["value"], "by_move": after["move"]}
        for seat in {row["seat"] for row in rows}
        for before, after in itertools.pairwise(row for row in rows if row["seat"] == seat)
    ]


def turning_points(rows: list[Row]) -> list[Row]:
    largest = sorted(changes(rows), key=lambda row: -abs(row["change"]))[:_TURNING_POINTS]
    return sorted(largest, key=lambda row: row["move"])
