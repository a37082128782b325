"""Junqi's features: a row for each legal action, and a summary.

Arms appear only relative to one another, and nothing tells colour.
"""

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import choose, highest, lowest
from hiddenranks.envs.jit.intrinsics.lanes import load, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, RAILWAY, ROW, ROWS, TERRAIN
from hiddenranks.envs.junqi.observations import destinations, tactics
from hiddenranks.envs.junqi.observations import survey as maps
from hiddenranks.envs.junqi.observations.destinations import Destinations
from hiddenranks.envs.junqi.observations.summary import Summary, distance, summarise
from hiddenranks.envs.junqi.observations.survey import Survey
from hiddenranks.envs.junqi.observations.tactics import Departure, Tactics
from hiddenranks.envs.junqi.pieces import ENGINEER, HIDDEN_ARM, KINDS, MARSHAL, PAPER, ROCK
from hiddenranks.envs.junqi.state import (
    CAMP_TURN,
    CAMP_TURNS,
    EXTRA_ACTIONS,
    MOVE,
    MOVED,
    PICK,
    PLACE,
    REVEALED,
    Public,
    Seat,
)
from hiddenranks.envs.layout import ONE, Layout, put

_PRESSED = 6  # moves left on the clock


class Feature(Layout):
    OPTION = 4, "convert to a bomb, a mine, a mobile flag; decline. Such rows hold nothing else"
    RANK = 1, "the piece's rank, from 0 for an engineer to 1 for a marshal"
    KIND = 5, "it is an engineer, a bomb, a mobile flag, a mine, a flag"
    REVEALED = 1, "its arm is public"
    MOVED = 1, "it has moved"
    CAMP_TURNS = 1, "its J16 count / 2"
    PLENTY = 1, "the observer's ranked pieces of its arm, as a share of all its ranked pieces"
    ADVANCE = 1, "its post's row, from 0 at home to 1 at the enemy's back"
    TERRAIN = 3, "its post is on a railway, a camp, a headquarters"
    THREATS = (
        3,
        "the chance that an enemy reaches it, for an enemy of its own arm, of the arm that it"
        " beats, and of the arm that beats it",
    )
    PERIL = 1, "its exposure where it stands, if its arm is public"
    GUARDING = 1, "it could avenge a revealed piece of the observer's"
    TO_ENEMY = 1, "its distance from an enemy that can be attacked / 8"
    TO_FLAG = 1, "its distance from a suspected enemy flag / 8"
    TO_HOME = 1, "its distance from the observer's nearest flag / 8"
    COMRADES = 1, "when placing or choosing: linked pieces of its own arm / 2"
    ATTACK = (
        1,
        "the move attacks. For a pick, `attack` to `stuck` describe the piece's attack with "
        "the best `trade`",
    )
    TRADE = 1, "the pieces that it can expect to gain, less its exposure after a win"
    WIN = 1, "the chance that it wins"
    LOSS = 1, "the chance that it alone dies"
    MINE = 1, "the chance that the target is a mine"
    KNOWN = 1, "the target's arm is public"
    TARGET_RANK = 1, "the target's expected rank"
    MENACE = 1, "the chance that the target can beat a revealed piece of the observer's"
    EXPOSED = (
        2,
        "the chance that an enemy reaches it after a win, for an enemy of the arm that beats "
        "it, and of its own arm",
    )
    BACKED = 1, "after a win, a friendly piece of the arm that it beats could avenge it"
    STUCK = 1, "the move ends in a headquarters"
    FLAG = 1, "the chance that the target is a flag; for a pick, the highest"
    INTRUDER = 1, "the target's nearness to the observer's flags; for a pick, the highest"
    SIEGE = (
        1,
        "the chance that the target dies, over its distance from a suspected enemy flag; for "
        "a pick, the highest",
    )
    QUIET = (
        1,
        "the move is no attack. For a pick, each feature below is the highest among the "
        "piece's quiet moves",
    )
    CAMP = 1, "it ends in a camp"
    SAFETY = 1, "1 - its exposure where it ends"
    SECLUSION = 1, "1 - the enemies that can attack it there / 2"
    ENGAGED = 1, "the enemies that reach that post / 2"
    HUNT = (
        1,
        "1 if it ends one move from an enemy known to be of the arm that it beats, less its "
        "exposure there (halved while its own arm is hidden)",
    )
    DEFEND = 1, "it ends where it could avenge a revealed piece of the observer's"
    BLOCK = (
        1,
        "0.5 if it ends beside a flag of the observer's, or 1 if an enemy also reaches that post",
    )
    BREACH = 1, "1 if it ends beside a suspected enemy flag, less its exposure as for `hunt`"
    NEARER_ENEMY = 1, "the distance that it gains on the enemy / 4"
    FURTHER = 1, "the distance that it puts between itself and the enemy / 4"
    NEARER_FLAG = 1, "the distance that it gains on a suspected flag / 4"
    NEARER_HOME = 1, "the distance that it gains on its own flags / 4"


# The features that depend on a piece's kind alone, from `rank` on, and likewise on its post.
_KIND_FEATURES, _POST_FEATURES = 1 + Feature.KIND.size, 1 + Feature.TERRAIN.size
_PIECE_WIDTH = Feature.ATTACK.value  # of the features that do not depend on a move
_BY_KIND = np.zeros((KINDS, _KIND_FEATURES), np.int8)
_BY_KIND[ENGINEER : MARSHAL + 1, 0] = np.arange(MARSHAL) * ONE // (MARSHAL - ENGINEER)
_BY_KIND[[ENGINEER, *range(MARSHAL + 1, KINDS)], range(1, _KIND_FEATURES)] = ONE
_advance = (ROWS - 1 - ROW.astype(int)) * ONE // (ROWS - 1)
_terrains = [ONE * (each == TERRAIN) for each in (RAILWAY, CAMP, HEADQUARTERS)]
_BY_POST = np.stack([_advance, *_terrains], axis=-1).astype(np.int8)


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    rows = num_actions - EXTRA_ACTIONS  # A position may crowd the board, so one for every post.
    return {"observation": Feature.features_space(rows), "summary": Summary.features_space()}


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    survey, reach = scratch(maps.SURVEY), scratch(tactics.TACTICS)
    found, left = scratch(destinations.DESTINATIONS), scratch(tactics.DEPARTURE)
    maps.measure(public, me, survey)
    if seat.times_out_first(public, me) and seat.clock(public, me.side) <= _PRESSED:
        maps.aim_at_sitting_targets(public, me, survey)
    tactics.survey(public, me, reach)
    summarise(public, me, survey, reach, summary)
    plenty, can_attack, best_trade, best_flag, best_escape = _plenty(me), 0, -128, 0, 0
    for index in range(len(actions)):
        action, row = actions[index], rows[index]
        if action >= public.rules.posts:
            row[Feature.OPTION + action - public.rules.posts] = ONE
            continue
        post = me.picked if me.phase == MOVE else action
        if me.phase == MOVE and index:  # All its rows are about one piece.
            store(row, 0, load(rows[0], 0, _PIECE_WIDTH))
        else:
            _describe_piece(public, me, survey, reach, post, plenty, row)
            if me.phase > MOVE:
                _count_comrades(public, me, post, row)
                continue
            tactics.depart(public, me, reach, post, left)
        if me.phase == PICK:
            destinations.list_all(public, me, reach, post, found)
        else:
            destinations.list_one(public, me, post, action, found)
            row[Feature.STUCK] = ONE * (TERRAIN[public.rules.board, action] == HEADQUARTERS)
        if found.attack_count:
            _describe_attacks(public, me, survey, reach, left, found, row)
            can_attack, best_flag = ONE, max(best_flag, row[Feature.FLAG])
            best_trade = max(best_trade, row[Feature.TRADE] + row[Feature.PERIL])
        if found.quiet_count:
            _describe_quiet_moves(public, me, survey, reach, left, found, row)
            best_escape = max(best_escape, row[Feature.PERIL] + row[Feature.SAFETY] - ONE)
    summary[Summary.CAN_ATTACK], summary[Summary.BEST_FLAG] = can_attack, best_flag
    summary[Summary.BEST_TRADE] = min(best_trade, 127) if can_attack else 0
    summary[Summary.BEST_ESCAPE] = best_escape


@inline
def _plenty(me: Seat) -> int:
    """The feature for each arm, as the bytes of one word."""
    ranked, word = max(seat.owned(me, ENGINEER, MARSHAL), 1), 0
    for arm in range(ROCK, PAPER + 1):
        comrades = 0
        for rank in range(ENGINEER, MARSHAL + 1):
            comrades += me.army[arm, rank]
        word |= int(ONE * comrades / ranked) << 8 * arm
    return word


@inline
def _describe_piece(
    public: Public, me: Seat, survey: Survey, reach: Tactics, post: int, plenty: int, out: Array
) -> None:
    placing, board, marks = me.phase == PLACE, public.rules.board, me.marks[post]
    kind = me.subject_kind if placing else me.kind[post]
    arm = me.subject_arm if placing else me.arm[post]
    store(out, Feature.RANK, load(_BY_KIND[kind], 0, _KIND_FEATURES))
    store(out, Feature.ADVANCE, load(_BY_POST[board, post], 0, _POST_FEATURES))
    out[Feature.REVEALED] = ONE * (marks & REVEALED != 0)
    out[Feature.MOVED] = ONE * (marks & MOVED != 0)
    out[Feature.CAMP_TURNS] = (marks & CAMP_TURNS) * ONE // (2 * CAMP_TURN)
    out[Feature.PLENTY] = plenty >> 8 * arm
    foes, friends = choose(TERRAIN[board, post] == CAMP, 0, reach.foes[post]), reach.friends[post]
    if foes:
        out[Feature.THREATS + 0] = int(ONE * tactics.risk(foes, arm))
        out[Feature.THREATS + 1] = int(ONE * tactics.risk(foes, seat.prey(arm)))
        out[Feature.THREATS + 2] = int(ONE * tactics.risk(foes, seat.predator(arm)))
        if marks & REVEALED:
            out[Feature.PERIL] = int(ONE * tactics.exposure(public, foes, friends, arm, kind))
    out[Feature.GUARDING] = ONE * tactics.has_ward(friends, seat.predator(arm))
    out[Feature.TO_ENEMY] = distance(survey.to_enemy[post])
    out[Feature.TO_FLAG] = distance(survey.to_flag[post])
    out[Feature.TO_HOME] = distance(survey.to_home[post])


@kernel
def _count_comrades(public: Public, me: Seat, post: int, out: Array) -> None:
    comrades = 0
    for there in NEIGHBOURS[public.rules.board, post]:
        comrades += there != NOBODY and me.arm[there] == me.subject_arm
    put(out, Feature.COMRADES, comrades / 2)


@kernel
def _describe_attacks(
    public: Public,
    me: Seat,
    survey: Survey,
    reach: Tactics,
    left: Departure,
    found: Destinations,
    out: Array,
) -> None:
    """The row keeps the attack with the best trade, and of several that on the lowest post."""
    attack, source, arm = scratch(tactics.ATTACK), left.source, me.arm[left.source]
    best, flag, siege, intruder = (-128, 0), 0, 0, 0
    for target in found.attacks[: found.attack_count]:
        tactics.weigh(public, me, reach, source, target, attack)
        foes, friends = tactics.arrive(public, reach, left, target)
        exposure = tactics.exposure(public, foes, friends, arm, me.kind[source])
        trade = int(ONE * (attack.win * (1 - exposure) - attack.loss))
        if (trade, -target) > best:
            best, out[Feature.TRADE] = (trade, -target), trade
            put(out, Feature.WIN, attack.win)
            put(out, Feature.LOSS, attack.loss)
            put(out, Feature.MINE, attack.mine)
            put(out, Feature.TARGET_RANK, attack.rank)
            put(out, Feature.MENACE, attack.menace)
            put(out, Feature.EXPOSED, tactics.risk(foes, seat.predator(arm)))
            put(out, Feature.EXPOSED + 1, tactics.risk(foes, arm))
            out[Feature.KNOWN] = ONE * (me.enemy[target] != HIDDEN_ARM)
            out[Feature.BACKED] = ONE * tactics.has_mover(friends, seat.prey(arm))
            out[Feature.STUCK] = ONE * (TERRAIN[public.rules.board, target] == HEADQUARTERS)
        flag = max(flag, int(attack.flag * ONE))
        siege = max(siege, int(ONE * (1 - attack.loss) / max(survey.to_flag[target], 1)))
        intruder = max(intruder, ONE - distance(survey.to_home[target]))
    out[Feature.ATTACK], out[Feature.FLAG] = ONE, flag
    out[Feature.SIEGE], out[Feature.INTRUDER] = siege, intruder


@inline
def _describe_quiet_moves(
    public: Public,
    me: Seat,
    survey: Survey,
    reach: Tactics,
    left: Departure,
    found: Destinations,
    out: Array,
) -> None:
    """The row keeps the best of each feature. A set of bits collects the values that occur."""
    board, source, arm = public.rules.board, left.source, me.arm[left.source]
    terrains = crowds = to_enemy = to_flag = to_home = contested = friends = 0
    for index in range(found.quiet_count):
        target, heading = found.quiet[index], found.headings[index]
        crowd = tactics.crowd(reach.foes[target] + left.foes[heading])
        friends |= reach.friends[target] | left.friends[heading]
        terrains |= 1 << TERRAIN[board, target]
        crowds |= 1 << crowd
        to_enemy |= 1 << survey.to_enemy[target]
        to_flag |= 1 << survey.to_flag[target]
        to_home |= 1 << survey.to_home[target]
        contested |= (crowd > 0) << survey.to_home[target]
    fewest = choose(has(terrains, CAMP), 0, lowest(crowds))
    out[Feature.QUIET], out[Feature.CAMP] = ONE, ONE * has(terrains, CAMP)
    out[Feature.DEFEND] = ONE * tactics.has_ward(friends, seat.predator(arm))
    out[Feature.BLOCK] = ONE // 2 * (has(to_home, 1) + has(contested, 1))
    out[Feature.SECLUSION] = ONE - min(fewest, 3) * ONE // 2
    out[Feature.ENGAGED] = min(highest(crowds), 3) * ONE // 2
    out[Feature.NEARER_ENEMY] = _gain(survey.to_enemy[source] - lowest(to_enemy))
    out[Feature.FURTHER] = _gain(highest(to_enemy) - survey.to_enemy[source])
    out[Feature.NEARER_FLAG] = _gain(survey.to_flag[source] - lowest(to_flag))
    out[Feature.NEARER_HOME] = _gain(survey.to_home[source] - lowest(to_home))
    out[Feature.SAFETY] = ONE
    # Most pieces have a safe post to go to and nothing to go after, so no exposure matters.
    if fewest | tactics.has_target(friends, seat.prey(arm)) | has(to_flag, 1):
        _describe_exposures(public, me, survey, reach, left, found, out)


@kernel
def _describe_exposures(
    public: Public,
    me: Seat,
    survey: Survey,
    reach: Tactics,
    left: Departure,
    found: Destinations,
    out: Array,
) -> None:
    arm, kind = me.arm[left.source], me.kind[left.source]
    wariness = 0.5 + 0.5 * (me.marks[left.source] & REVEALED)
    safety = hunt = breach = 0
    for target in found.quiet[: found.quiet_count]:
        foes, friends = tactics.arrive(public, reach, left, target)
        foes = choose(TERRAIN[public.rules.board, target] == CAMP, 0, foes)
        exposure = tactics.exposure(public, foes, friends, arm, kind)
        safety, daring = (
            max(safety, int(ONE * (1 - exposure))),
            int(ONE * (1 - wariness * exposure)),
        )
        hunt = max(hunt, choose(tactics.has_target(friends, seat.prey(arm)), daring, 0))
        breach = max(breach, choose(survey.to_flag[target] == 1, daring, 0))
    out[Feature.SAFETY], out[Feature.HUNT], out[Feature.BREACH] = safety, hunt, breach


@kernel
def _gain(posts: int) -> int:
    return min(max(posts, -7), 7) * (ONE // 4)
