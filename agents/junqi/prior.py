"""Junqi's plans for search, and their priors. A plan is a piece and its destination."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.junqi import script
from hiddenranks.agents.junqi.rollout import WORTH, Plans
from hiddenranks.agents.search import halving
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, TERRAIN
from hiddenranks.envs.junqi.observations import survey as maps
from hiddenranks.envs.junqi.observations import tactics
from hiddenranks.envs.junqi.pieces import HIDDEN_ARM
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import MOVE, PICK, REVEALED, Public, Seat

_MOST_PLANS = 8
_MOST_PLANS_FOR_ONE_PIECE = 4
_HOPELESS = 0.6  # pieces by which a prior may trail the best one

# A move's prior is in typical pieces. These coefficients were fitted by play against the scripts.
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
_POSITIONAL = np.zeros(1, dtype_of(script.Style))
_POSITIONAL["advance"] = 0.033
_POSITIONAL["pursuit"] = 0.38
_POSITIONAL["guard"] = 0.25


@kernel
def propose(
    public: Public, me: Seat, legal: Array, key: int, bracket: halving.Bracket, plans: Plans
) -> None:
    """Enter the most promising moves in `bracket`, and write each one's posts to `plans`."""
    if me.phase > MOVE:  # Short rollouts cannot see what a placement or a promotion is worth.
        own = scratch(_OWN_STYLE)  # The script writes to it, and a constant is read-only.
        own.style = _POSITIONAL[0]
        halving.enter(bracket, 1, script.choose(own.style, public, me, legal, key), 0.0, 0.0)
        return
    attack_rate = (public.attacks[1 - me.side] + 1) / (public.moves / 2 + 3)
    plans.recklessness = attack_rate**2

    survey = scratch(maps.SURVEY)
    reach = scratch(tactics.TACTICS)
    maps.survey(public, me, survey)
    if script.time_pressure(public, me) > script.PRESSED:
        maps.aim_at_sitting_targets(public, me, survey)
    tactics.survey(public, me, reach)
    # Once a piece is picked, the search runs again over that piece's moves alone.
    pieces = scratch(moves.POSTS).list
    found = scratch(moves.POSTS)
    picking = me.phase == PICK
    departure = scratch(tactics.DEPARTURE)
    pieces[0] = me.picked
    num_pieces = bits.list_members(legal, pieces) if picking else 1
    most_plans = _MOST_PLANS if picking else _MOST_PLANS_FOR_ONE_PIECE
    for source in pieces[:num_pieces]:
        tactics.depart(public, me, reach, source, departure)
        num_targets = moves.list_destinations(public, me, source, found)
        for target in found.list[:num_targets]:
            prior = _prior(public, me, survey, reach, departure, target)
            prior += 0.002 * prng.uniform(prng.fold_in(key, source + 512 * target))
            action = source if picking else target
            slot = halving.enter(bracket, most_plans, action, prior, prior)
            if slot != NOBODY:
                plans.source[slot] = source
                plans.target[slot] = target
    halving.drop_hopeless(bracket, _HOPELESS)


@kernel
def _prior(
    public: Public,
    me: Seat,
    survey: maps.Survey,
    reach: tactics.Tactics,
    departure: tactics.Departure,
    target: int,
) -> float:
    """A move's worth at a glance: what the piece leaves behind, its fight, and what it finds."""
    source = departure.source
    left = _standing(public, me, source, source, reach.foes[source], reach.friends[source])
    foes, friends = tactics.arrive(public, reach, departure, target)
    if not me.enemy[target]:
        positional = script.move_worth(_POSITIONAL[0], public, me, survey, source, target)
        contact = (tactics.crowd(foes) > 0) - (tactics.crowd(reach.foes[source]) > 0)
        found = _standing(public, me, source, target, foes, friends)
        return found - left + positional + _CONTACT * (_worth(me, source) - 1) * contact

    attack = scratch(tactics.ATTACK)
    own = _worth(me, source)
    tactics.weigh(public, me, reach, source, target, attack)
    prize = 1 + _KNOWN_PRIZE * (me.enemy[target] != HIDDEN_ARM)
    prize += _INTRUDER * max(script.NEAR_HOME + 1 - survey.to_home[target], 0)
    fight = (1 - attack.loss) * prize - (1 - attack.win) * own + _FLAG * attack.flag
    danger = tactics.exposure(public, foes, friends, me.arm[source], me.kind[source])
    stuck = TERRAIN[public.rules.board, target] == HEADQUARTERS
    cost = _COUNTER * danger + stuck + _REVEAL * (not me.marks[source] & REVEALED)
    urgency = script.time_pressure(public, me)
    zeal = 100.0 if urgency == 1 else _AGGRESSION + _HASTE * urgency
    return float(fight - attack.win * own * cost - left + zeal)


@kernel
def _standing(public: Public, me: Seat, piece: int, post: int, foes: int, friends: int) -> float:
    """How well our piece that is now on `piece` would stand on `post`, in that company."""
    arm = me.arm[piece]
    sheltered = TERRAIN[public.rules.board, post] == CAMP
    danger = 0.0 if sheltered else tactics.exposure(public, foes, friends, arm, me.kind[piece])
    risk = _KNOWN_RISK if me.marks[piece] & REVEALED else _HIDDEN_RISK
    hunts = tactics.has_target(friends, seat.prey(arm))
    backs = tactics.has_ward(friends, seat.predator(arm))
    return _HUNT * hunts + _BACKING * backs - risk * _worth(me, piece) * danger


@kernel
def _worth(me: Seat, post: int) -> float:
    return float(1 + _RANK * (WORTH[me.kind[post]] - 1))
