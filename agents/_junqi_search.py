"""Junqi's plans for search. A plan is a whole move: the piece and its destination."""

from typing import Annotated

import numpy as np

from hiddenranks.agents import _junqi as script
from hiddenranks.agents import _race as racing
from hiddenranks.agents._junqi_rollout import WORTH, Plans
from hiddenranks.envs import _bits as bits
from hiddenranks.envs._intrinsics import scratch
from hiddenranks.envs._kernel import kernel
from hiddenranks.envs._records import NOBODY, Array, Float, Record, dtype_of
from hiddenranks.envs.junqi import _knowledge as knowledge
from hiddenranks.envs.junqi import _moves as moves
from hiddenranks.envs.junqi import _survey as maps
from hiddenranks.envs.junqi import _tactics as tactics
from hiddenranks.envs.junqi import _view as view
from hiddenranks.envs.junqi._board import CAMP, HEADQUARTERS, TERRAIN
from hiddenranks.envs.junqi._pieces import FLAG, HIDDEN_ARM, ROCK
from hiddenranks.envs.junqi._state import MOVE, PASSED, PICK, REVEALED, State, Table, View

ROLLOUTS = 1500

_ROOM = 8
_ROOM_FOR_ONE_PIECE = 4
_HOPELESS = 0.6  # pieces of promise behind the best move

# A move's promise, in typical pieces.
_AGGRESSION = -0.1
_RANK = 1.0
_KNOWN_PRIZE = 0.1
_MINE = 0.3
_FLAG = 2.0
_GUARD = 0.3
_HASTE = 1.0
_COUNTER = 0.8
_REVENGE = 0.6
_REVEAL = 0.1
_FLIGHT = 0.9
_HIDDEN_RISK = 0.1
_HUNT = 0.1
_BACKING = 0.05
_CONTACT = 0.0
_PRIOR = 1.0

_STYLE = np.zeros(1, script.STYLE)
for _field, _value in script.STYLES["heuristic"].items():
    _STYLE[_field] = _value
_STYLE["caution"] = _STYLE["hunt"] = 0
_POSITIONAL = np.array(_STYLE)


@kernel
def propose(
    table: Table, me: View, legal: Array, dice: int, race: racing.Race, plans: Plans
) -> None:
    if me.phase > MOVE:  # Short rollouts cannot see what a placement or a promotion is worth.
        racing.enter(race, 1, script.choose(_POSITIONAL[0], table, me, legal, dice), 0.0, 0.0)
        return
    attack_rate = (table.attacks[1 - me.side] + 1) / (table.moves / 2 + 3)
    plans.recklessness = attack_rate**2

    survey, reach = scratch(maps.SURVEY), scratch(tactics.TACTICS)
    maps.survey(table, me, survey)
    if script._urgency(table, me) > script._PRESSED:
        maps.aim_at_sitting_targets(table, me, survey)
    tactics.survey(table, me, reach)
    pieces, found = scratch(moves.POSTS).list, scratch(moves.POSTS)
    picking = me.phase == PICK
    pieces[0] = me.picked
    for source in pieces[: bits.list_members(legal, pieces) if picking else 1]:
        for target in found.list[: moves.list_destinations(table, me, source, found)]:
            promise = _promise(table, me, survey, reach, source, target)
            promise += 0.002 * bits.fraction(bits.mix(dice, source + 512 * target))
            room, action = (_ROOM, source) if picking else (_ROOM_FOR_ONE_PIECE, target)
            slot = racing.enter(race, room, action, promise, _PRIOR * promise)
            if slot != NOBODY:
                plans.source[slot], plans.target[slot] = source, target
    racing.drop_hopeless(race, _HOPELESS)


@kernel
def _promise(
    table: Table, me: View, survey: maps.Survey, reach: tactics.Tactics, source: int, target: int
) -> float:
    """A move's worth at a glance: its fight, the danger that it leaves and meets, and its place."""
    kind, arm, terrain = me.kind[source], me.arm[source], TERRAIN[table.rules.board]
    own = 1 + _RANK * (WORTH[kind] - 1)
    known = me.marks[source] & REVEALED != 0
    at_risk = own * (_FLIGHT if known else _HIDDEN_RISK)
    foes, friends = reach.foes[source], reach.friends[source]
    before = tactics.exposure(table, foes, friends, arm, kind) * (terrain[source] != CAMP)
    promise = at_risk * before - _HUNT * tactics.has_target(friends, view.prey(arm))
    promise -= _BACKING * tactics.has_ward(friends, view.predator(arm))
    foes, friends = tactics.after_move(table, me, reach, source, target)
    after = tactics.exposure(table, foes, friends, arm, kind) * (terrain[target] != CAMP)
    if not me.enemy[target]:
        promise += _HUNT * tactics.has_target(friends, view.prey(arm)) - at_risk * after
        promise += _BACKING * tactics.has_ward(friends, view.predator(arm))
        promise += _CONTACT * (own - 1) * (min(tactics.crowd(foes), 1) - min(tactics.crowd(reach.foes[source]), 1))
        return promise + script._move(_POSITIONAL[0], table, me, survey, source, target)

    odds = scratch(tactics.ATTACK)
    tactics.weigh(table, me, reach, source, target, odds)
    hidden = me.enemy[target] == HIDDEN_ARM
    prize = 1 + _KNOWN_PRIZE * (not hidden) - _MINE * odds.mine
    prize += _GUARD * max(script._NEAR_HOME + 1 - survey.to_home[target], 0)
    promise += (1 - odds.loss) * prize - (1 - odds.win) * own + _FLAG * odds.flag
    stuck = terrain[target] == HEADQUARTERS
    promise -= odds.win * own * (_COUNTER * after + stuck + _REVEAL * (not known))
    # A loss shows the winner, which is most likely of the arm that our prey beats.
    promise += _REVENGE * odds.loss * hidden * tactics.has_mover(friends, view.prey(arm))
    urgency = script._urgency(table, me)
    return float(promise + (100.0 if urgency == 1 else _AGGRESSION + _HASTE * urgency))
