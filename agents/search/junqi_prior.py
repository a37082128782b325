"""Junqi's plans for search. A plan is a whole move: the piece and its destination."""

import numpy as np

from hiddenranks.agents.scripted import junqi as script
from hiddenranks.agents.search import halving as racing
from hiddenranks.agents.search.junqi_rollout import WORTH, Plans
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import scratch
from hiddenranks.envs.jit.structs import NOBODY, Array, Record, dtype_of
from hiddenranks.envs.junqi import seat as view
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, TERRAIN
from hiddenranks.envs.junqi.observations import survey as maps
from hiddenranks.envs.junqi.observations import tactics
from hiddenranks.envs.junqi.pieces import HIDDEN_ARM
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import MOVE, PICK, REVEALED, Table, View

ROLLOUTS = 600

_ROOM = 8  # plans
_ROOM_FOR_ONE_PIECE = 4
_HOPELESS = 0.6  # pieces of promise behind the best move

# A move's promise is in typical pieces. These weights were fitted by play against the scripts.
_RANK = 0.4  # how much of a kind's worth above a typical piece's counts
_AGGRESSION = -0.17  # for any attack
_HASTE = 0.9  # for attacking, as its clock runs down
_KNOWN_PRIZE = 0.15  # for killing a revealed piece
_FLAG = 1.9  # for taking one
_INTRUDER = 0.27  # for killing a piece, for each post that it has come nearer our flags
_COUNTER = 0.8  # for the danger to an attacker that has won
_REVEAL = 0.07  # for showing its arm
_KNOWN_RISK = 0.95  # for the danger to a revealed piece
_HIDDEN_RISK = 0.18  # and to one that the enemy cannot single out
_HUNT = 0.2  # for having prey within reach
_BACKING = 0.07  # for standing ready to avenge a revealed piece
_CONTACT = 0.14  # for having the strong, and not the weak, within the enemy's reach


class _OwnStyle(Record):
    style: script.Style


_OWN_STYLE = dtype_of(_OwnStyle)

# The script says what a quiet move does for the position, and makes the choices that are no moves.
_POSITIONAL = np.zeros(1, script.STYLE)
_POSITIONAL["advance"], _POSITIONAL["pursuit"], _POSITIONAL["guard"] = 0.033, 0.38, 0.25


@kernel
def propose(
    table: Table, me: View, legal: Array, dice: int, race: racing.Race, plans: Plans
) -> None:
    if me.phase > MOVE:  # Short rollouts cannot see what a placement or a promotion is worth.
        own = scratch(_OWN_STYLE)  # The script writes to it, and a constant is read-only.
        own.style = _POSITIONAL[0]
        racing.enter(race, 1, script.choose(own.style, table, me, legal, dice), 0.0, 0.0)
        return
    attack_rate = (table.attacks[1 - me.side] + 1) / (table.moves / 2 + 3)
    plans.recklessness = attack_rate**2

    survey, reach = scratch(maps.SURVEY), scratch(tactics.TACTICS)
    maps.survey(table, me, survey)
    if script.time_pressure(table, me) > script.PRESSED:
        maps.aim_at_sitting_targets(table, me, survey)
    tactics.survey(table, me, reach)
    # Once a piece is picked, the search runs again over that piece's moves alone.
    pieces, found = scratch(moves.POSTS).list, scratch(moves.POSTS)
    picking, departure = me.phase == PICK, scratch(tactics.DEPARTURE)
    pieces[0] = me.picked
    for source in pieces[: bits.list_members(legal, pieces) if picking else 1]:
        tactics.depart(table, me, reach, source, departure)
        for target in found.list[: moves.list_destinations(table, me, source, found)]:
            promise = _promise(table, me, survey, reach, departure, target)
            promise += 0.002 * bits.fraction(bits.mix(dice, source + 512 * target))
            room, action = (_ROOM, source) if picking else (_ROOM_FOR_ONE_PIECE, target)
            slot = racing.enter(race, room, action, promise, promise)
            if slot != NOBODY:
                plans.source[slot], plans.target[slot] = source, target
    racing.drop_hopeless(race, _HOPELESS)


@kernel
def _promise(
    table: Table,
    me: View,
    survey: maps.Survey,
    reach: tactics.Tactics,
    departure: tactics.Departure,
    target: int,
) -> float:
    """A move's worth at a glance: what the piece leaves behind, its fight, and what it finds."""
    source = departure.source
    left = _standing(table, me, source, source, reach.foes[source], reach.friends[source])
    foes, friends = tactics.arrive(table, reach, departure, target)
    if not me.enemy[target]:
        positional = script.move_worth(_POSITIONAL[0], table, me, survey, source, target)
        contact = (tactics.crowd(foes) > 0) - (tactics.crowd(reach.foes[source]) > 0)
        found = _standing(table, me, source, target, foes, friends)
        return found - left + positional + _CONTACT * (_worth(me, source) - 1) * contact

    odds, own = scratch(tactics.ATTACK), _worth(me, source)
    tactics.weigh(table, me, reach, source, target, odds)
    prize = 1 + _KNOWN_PRIZE * (me.enemy[target] != HIDDEN_ARM)
    prize += _INTRUDER * max(script.NEAR_HOME + 1 - survey.to_home[target], 0)
    fight = (1 - odds.loss) * prize - (1 - odds.win) * own + _FLAG * odds.flag
    danger = tactics.exposure(table, foes, friends, me.arm[source], me.kind[source])
    stuck = TERRAIN[table.rules.board, target] == HEADQUARTERS
    cost = _COUNTER * danger + stuck + _REVEAL * (not me.marks[source] & REVEALED)
    urgency = script.time_pressure(table, me)
    zeal = 100.0 if urgency == 1 else _AGGRESSION + _HASTE * urgency
    return float(fight - odds.win * own * cost - left + zeal)


@kernel
def _standing(table: Table, me: View, piece: int, post: int, foes: int, friends: int) -> float:
    """How well our piece that is now on `piece` would stand on `post`, in that company."""
    arm, sheltered = me.arm[piece], TERRAIN[table.rules.board, post] == CAMP
    danger = 0.0 if sheltered else tactics.exposure(table, foes, friends, arm, me.kind[piece])
    risk = _KNOWN_RISK if me.marks[piece] & REVEALED else _HIDDEN_RISK
    hunts = tactics.has_target(friends, view.prey(arm))
    backs = tactics.has_ward(friends, view.predator(arm))
    return _HUNT * hunts + _BACKING * backs - risk * _worth(me, piece) * danger


@kernel
def _worth(me: View, post: int) -> float:
    return float(1 + _RANK * (WORTH[me.kind[post]] - 1))
