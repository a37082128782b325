"""Junqi's scripted players. Each values every move, and a pick takes the piece with the best."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Bool, Float, Record
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.odds import odds
from hiddenranks.envs.junqi.board import CAMP, FRONT_ROW, HEADQUARTERS, NEIGHBOURS, ROW, TERRAIN
from hiddenranks.envs.junqi.observations import survey as maps
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    LIEUTENANT,
    MINE,
    MOBILE_FLAG,
)
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import (
    CAMP_TURNS,
    DECLINE,
    DEMOTE,
    MOVE,
    OFFER,
    PICK,
    PLACE,
    REVEALED,
    TO_BOMB,
    TO_MOBILE_FLAG,
    Public,
    Seat,
)

# By kind, in typical pieces. Arms override rank in most fights, so rank adds little.
_WORTH = np.array([0, 1.0, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5, 1.0, 1.5, 1.0, 0])
_COLONEL = LIEUTENANT + 3
_NEVER = -1000.0
_HOPELESS = 0.95  # a probability of losing, as against a known mine
PRESSED = 0.16  # the urgency of six moves left
NEAR_HOME = 3  # posts


class Style(Record):
    """What sets one scripted player apart. The coefficients are in typical pieces."""

    random: Bool
    greedy: Bool
    rush: Bool
    aggression: Float  # for any attack
    caution: Float  # for the danger on a post
    flag: Float  # for taking one
    guard: Float  # for staying by its flags and attacking intruders
    haste: Float  # for attacking, as its clock runs down
    pursuit: Float  # for closing in, likewise
    hunt: Float  # for coming within reach of prey
    advance: Float  # for each post nearer the enemy's flags
    shyness: Float  # for each post further from the enemy
    camp: Float  # for entering a camp
    # Where a pick is sure to be followed by its own move, one survey serves both.
    in_sequence: Bool
    surveyed: Bool
    survey: maps.Survey


STYLES: dict[str, dict[str, float]] = {
    "random": {"random": True},
    "greedy": {"greedy": True},
    "heuristic": {
        "aggression": -0.25,
        "caution": 0.8,
        "flag": 2.0,
        "guard": 0.3,
        "haste": 1.0,
        "pursuit": 0.3,
        "hunt": 0.1,
        "advance": 0.02,
        "camp": 0.05,
    },
    "hider": {
        "aggression": -10.0,
        "caution": 0.5,
        "flag": 1.0,
        "pursuit": 0.4,
        "shyness": 0.1,
        "camp": 0.4,
    },
    "rusher": {"rush": True},
}


@kernel
def choose(style: Style, public: Public, me: Seat, legal: Array, key: int) -> int:
    """The legal action that is worth most in this style. `key` breaks ties."""
    surveyed = style.surveyed
    style.surveyed = False
    if style.random or bits.size(legal) == 1:
        return bits.any_member(legal, key)
    if me.phase == OFFER:
        return public.rules.posts + _conversion(style, me)
    survey = style.survey
    actions = scratch(moves.POSTS).list
    found = scratch(moves.POSTS)
    if not surveyed:
        _look_round(style, public, me)
    style.surveyed = style.in_sequence and me.phase == PICK
    best = 0
    best_worth = 2 * _NEVER
    for index in range(bits.list_members(legal, actions)):
        action = actions[index]
        worth = _NEVER
        if me.phase == PICK:
            for move in range(moves.list_destinations(public, me, action, found)):
                worth = max(worth, move_worth(style, public, me, survey, action, found.list[move]))
        elif me.phase == MOVE:
            worth = move_worth(style, public, me, survey, me.picked, action)
        elif action < public.rules.posts:  # A promotion is never declined.
            worth = 0.0 if style.greedy else _post(public, me, survey, action)
        noise = 1.0 if me.phase == PLACE else 0.002
        worth += noise * prng.uniform(prng.fold_in(key, action))
        if worth > best_worth:
            best = action
            best_worth = worth
    return best


@kernel
def _look_round(style: Style, public: Public, me: Seat) -> None:
    if style.greedy or style.rush:  # It fears nothing.
        maps.measure(public, me, style.survey)
        return
    maps.survey(public, me, style.survey)
    if me.phase <= MOVE and time_pressure(public, me) > PRESSED:
        maps.aim_at_sitting_targets(public, me, style.survey)


@inline
def move_worth(
    style: Style, public: Public, me: Seat, survey: maps.Survey, source: int, target: int
) -> float:
    """In typical pieces, by the style's own coefficients."""
    if style.greedy:
        return _greedy_move(public, me, survey, source, target)
    if style.rush:
        return _rushing_move(public, me, survey, source, target)
    rules = public.rules
    kind = me.kind[source]
    arm = me.arm[source]
    terrain = TERRAIN[rules.board, target]
    # The enemy can single out a piece only if it knows its arm.
    at_risk = style.caution * _WORTH[kind] * (1.0 if me.marks[source] & REVEALED else 0.3)
    danger = maps.danger(maps.threats(public, survey, target, arm))
    worth = at_risk * maps.danger(maps.threats(public, survey, source, arm))
    if me.marks[source] & CAMP_TURNS and terrain != CAMP:
        worth += _WORTH[kind] * (1.0 if kind == MOBILE_FLAG else 0.5)  # J16
    stuck = _WORTH[kind] * (terrain == HEADQUARTERS)
    urgency = time_pressure(public, me)

    if me.enemy[target]:
        win, loss, flag, mine = odds(public, me, source, target)
        prize = 1.0 + 0.2 * (me.enemy[target] != HIDDEN_ARM) - 0.3 * mine
        prize += style.guard * max(NEAR_HOME + 1 - survey.to_home[target], 0)
        worth += (1 - loss) * prize - (1 - win) * _WORTH[kind] + style.flag * flag
        worth -= win * (style.caution * _WORTH[kind] * danger + stuck)
        zeal = 100.0 if urgency == 1 else style.aggression + style.haste * urgency
        return float(worth + zeal)

    worth -= at_risk * danger + stuck
    nearer = survey.to_enemy[source] - survey.to_enemy[target]
    if urgency > PRESSED:  # The piece that is nearest a sure fight counts the most.
        closeness = 1 / survey.to_enemy[target] - 1 / survey.to_enemy[source]
        worth += style.pursuit * (urgency * min(max(nearer, -4), 4) + 4 * closeness)
    else:
        worth -= style.shyness * nearer
    worth += style.advance * (survey.to_flag[source] - survey.to_flag[target])
    worth += style.hunt * bits.has(maps.company(public, survey, target, arm), maps.BY_PREY)
    if terrain == CAMP and TERRAIN[rules.board, source] != CAMP:
        worth += -style.camp if rules.camp_limit_for_all or kind == MOBILE_FLAG else style.camp
    if survey.to_home[source] < min(NEAR_HOME, survey.to_home[target]):
        worth -= 0.2 * style.guard
    return float(worth)


@kernel
def time_pressure(public: Public, me: Seat) -> float:
    """J17: from 0, when the clock is no worry, to 1, when this move must be an attack."""
    if public.rules.idle_draws and me.own_count < me.enemy_count:  # A draw suits it.
        return 0.0
    if seat.times_out_first(public, me):
        return 1 / seat.clock(public, me.side)
    if public.rules.idle_draws:  # The enemy's clock would cost it the win too.
        return 1 / max(seat.clock(public, 1 - me.side), 1)
    return 0.0


@inline
def _greedy_move(public: Public, me: Seat, survey: maps.Survey, source: int, target: int) -> float:
    """The attack with the best odds; with none but hopeless ones, a move nearer the enemy."""
    if me.enemy[target]:
        win, loss, _, _ = odds(public, me, source, target)
        if loss < _HOPELESS or time_pressure(public, me) == 1:
            return 100 + win - loss
        return -50 - loss
    if TERRAIN[public.rules.board, target] == HEADQUARTERS:
        return -100.0
    advances = survey.to_enemy[target] < survey.to_enemy[source]
    return float(maps.FAR * advances - survey.to_enemy[target])


@kernel
def _rushing_move(public: Public, me: Seat, survey: maps.Survey, source: int, target: int) -> float:
    """The longest run toward a suspected flag, by the piece nearest one, through what is there."""
    before = survey.to_flag[source]
    after = survey.to_flag[target]
    progress = 0.3 * (before - after) + 4 / (1 + after) - 4 / (1 + before)
    stuck = TERRAIN[public.rules.board, target] == HEADQUARTERS
    pressure = time_pressure(public, me)
    if not me.enemy[target]:
        if pressure > PRESSED:
            progress += 10 / survey.to_enemy[target]
        return float(progress - 100 * stuck)
    win, loss, flag, _ = odds(public, me, source, target)
    worth = 30 * flag + (1 - loss) * (1 + 4 / (1 + after)) + win * progress - (1 - win) - stuck
    return float(worth + 100 * (pressure == 1))


@kernel
def _conversion(style: Style, me: Seat) -> int:
    """A mobile flag is worth any piece; a bomb is worth only a junior officer."""
    if style.greedy:
        return DECLINE
    if not me.made_mobile_flag[me.subject_arm]:
        return TO_MOBILE_FLAG
    return TO_BOMB if LIEUTENANT <= me.subject_kind <= _COLONEL else DECLINE


@kernel
def _post(public: Public, me: Seat, survey: maps.Survey, post: int) -> float:
    """How well a post suits the piece being placed, or its piece suits the change at hand."""
    board = public.rules.board
    idle = TERRAIN[board, post] == HEADQUARTERS
    if me.phase != PLACE:
        useful = -survey.to_enemy[post] - maps.FAR * idle
        return float(-useful if me.phase == DEMOTE else useful)
    kind = me.subject_kind
    depth = ROW[board, post] - FRONT_ROW
    if kind == FLAG:
        return 0.0
    if kind == MINE:
        return float(1.5 * (survey.to_home[post] == 1) - idle)
    comrades = 0
    for there in NEIGHBOURS[board, post]:
        comrades += there != NOBODY and me.arm[there] == me.subject_arm
    # Mixed arms avenge one another. Lieutenants can be spared for the headquarters, and must
    # leave the engineers, who come last, posts behind the front.
    worth = -0.4 * comrades + 3.0 * idle * (1 if kind == LIEUTENANT else -1)
    if kind == BOMB:
        return float(worth - 0.4 * abs(depth - 1.5))
    return float(worth if kind == ENGINEER else worth - 0.25 * depth)
