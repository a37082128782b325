"""Junqi's features: a row for each legal action, and a summary.

Arms appear only relative to one another, and nothing tells colour.
"""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, RAILWAY, ROW, ROWS, TERRAIN
from hiddenranks.envs.junqi.observations import survey as maps
from hiddenranks.envs.junqi.observations import tactics
from hiddenranks.envs.junqi.observations.summary import Summary, distance, summarise
from hiddenranks.envs.junqi.observations.survey import Survey
from hiddenranks.envs.junqi.observations.tactics import Departure, Tactics
from hiddenranks.envs.junqi.pieces import ENGINEER, HIDDEN_ARM, MARSHAL
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import (
    CAMP_TURN,
    CAMP_TURNS,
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


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    survey, reach, found = scratch(maps.SURVEY), scratch(tactics.TACTICS), scratch(moves.POSTS)
    maps.measure(public, me, survey)
    if seat.times_out_first(public, me) and seat.clock(public, me.side) <= _PRESSED:
        maps.aim_at_sitting_targets(public, me, survey)
    tactics.survey(public, me, reach)
    summarise(public, me, survey, reach, summary)
    ranked = max(seat.owned(me, ENGINEER, MARSHAL), 1)
    for index in range(len(actions)):
        action, row = actions[index], rows[index]
        if action >= public.rules.posts:
            row[Feature.OPTION + action - public.rules.posts] = ONE
            continue
        post = me.picked if me.phase == MOVE else action
        _describe_piece(public, me, survey, reach, post, ranked, row)
        if me.phase > MOVE:
            _count_comrades(public, me, post, row)
            continue
        found.list[0] = action
        count = moves.list_destinations(public, me, post, found) if me.phase == PICK else 1
        _describe_moves(public, me, survey, reach, post, found.list[:count], row)
        if row[Feature.ATTACK]:
            trade = row[Feature.TRADE] + row[Feature.PERIL]
            if not summary[Summary.CAN_ATTACK] or trade > summary[Summary.BEST_TRADE]:
                summary[Summary.CAN_ATTACK], summary[Summary.BEST_TRADE] = ONE, min(trade, 127)
            summary[Summary.BEST_FLAG] = max(summary[Summary.BEST_FLAG], row[Feature.FLAG])
        escape = row[Feature.QUIET] * (row[Feature.PERIL] + row[Feature.SAFETY] - ONE) // ONE
        summary[Summary.BEST_ESCAPE] = max(summary[Summary.BEST_ESCAPE], escape)


@inline
def _describe_piece(
    public: Public, me: Seat, survey: Survey, reach: Tactics, post: int, ranked: int, out: Array
) -> None:
    placing, terrain = me.phase == PLACE, TERRAIN[public.rules.board, post]
    kind = me.subject_kind if placing else me.kind[post]
    arm = me.subject_arm if placing else me.arm[post]
    out[Feature.RANK] = (kind <= MARSHAL) * (kind - ENGINEER) * ONE // (MARSHAL - ENGINEER)
    out[Feature.KIND + max(kind - MARSHAL, 0)] = ONE * (not seat.is_officer(kind))
    marks, comrades = me.marks[post], 0
    out[Feature.REVEALED] = ONE * (marks & REVEALED != 0)
    out[Feature.MOVED] = ONE * (marks & MOVED != 0)
    out[Feature.CAMP_TURNS] = (marks & CAMP_TURNS) * ONE // (2 * CAMP_TURN)
    for rank in range(ENGINEER, MARSHAL + 1):
        comrades += me.army[arm, rank]
    out[Feature.PLENTY] = int(ONE * comrades / ranked)
    out[Feature.ADVANCE] = (ROWS - 1 - ROW[public.rules.board, post]) * ONE // (ROWS - 1)
    for each in range(RAILWAY, HEADQUARTERS + 1):
        out[Feature.TERRAIN + each - RAILWAY] = ONE * (terrain == each)
    foes, friends = reach.foes[post] * (terrain != CAMP), reach.friends[post]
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
def _merge_attack(
    public: Public,
    me: Seat,
    survey: Survey,
    reach: Tactics,
    left: Departure,
    target: int,
    out: Array,
) -> None:
    """Add an attack to a row, which keeps the one with the best trade."""
    attack, source, arm = scratch(tactics.ATTACK), left.source, me.arm[left.source]
    tactics.weigh(public, me, reach, source, target, attack)
    foes, friends = tactics.arrive(public, reach, left, target)
    exposure = tactics.exposure(public, foes, friends, arm, me.kind[source])
    trade = int(ONE * (attack.win * (1 - exposure) - attack.loss))
    if not out[Feature.ATTACK] or trade > out[Feature.TRADE]:
        out[Feature.ATTACK], out[Feature.TRADE] = ONE, trade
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
    out[Feature.FLAG] = max(out[Feature.FLAG], int(attack.flag * ONE))
    siege = int(ONE * (1 - attack.loss) / max(survey.to_flag[target], 1))
    out[Feature.SIEGE] = max(out[Feature.SIEGE], siege)
    out[Feature.INTRUDER] = max(out[Feature.INTRUDER], ONE - distance(survey.to_home[target]))


@kernel
def _describe_moves(
    public: Public,
    me: Seat,
    survey: Survey,
    reach: Tactics,
    source: int,
    targets: Array,
    out: Array,
) -> None:
    """Of the moves that are no attack, the row keeps the best of each feature."""
    left, arm, board = scratch(tactics.DEPARTURE), me.arm[source], public.rules.board
    tactics.depart(public, me, reach, source, left)
    wariness = 1.0 if me.marks[source] & REVEALED else 0.5
    quiet = camp = defend = False
    safety = hunt = block = breach = 0.0
    fewest = nearest = to_flag = to_home = maps.FAR
    most = furthest = 0
    for target in targets:
        if me.enemy[target]:
            _merge_attack(public, me, survey, reach, left, target, out)
            continue
        foes, friends = tactics.arrive(public, reach, left, target)
        sheltered, crowd = TERRAIN[board, target] == CAMP, tactics.crowd(foes)
        exposure = tactics.exposure(public, foes * (not sheltered), friends, arm, me.kind[source])
        quiet, camp, safety = True, camp | sheltered, max(safety, 1 - exposure)
        hunt = max(hunt, tactics.has_target(friends, seat.prey(arm)) * (1 - wariness * exposure))
        defend |= tactics.has_ward(friends, seat.predator(arm))
        block = max(block, (survey.to_home[target] == 1) * (1.0 if crowd else 0.5))
        breach = max(breach, (survey.to_flag[target] == 1) * (1 - wariness * exposure))
        fewest, most = min(fewest, crowd * (not sheltered)), max(most, crowd)
        nearest = min(nearest, survey.to_enemy[target])
        furthest = max(furthest, survey.to_enemy[target])
        to_flag = min(to_flag, survey.to_flag[target])
        to_home = min(to_home, survey.to_home[target])
    if me.phase == MOVE:
        out[Feature.STUCK] = ONE * (TERRAIN[board, targets[0]] == HEADQUARTERS)
    if quiet:
        out[Feature.QUIET], out[Feature.CAMP], out[Feature.DEFEND] = (ONE, ONE * camp, ONE * defend)
        out[Feature.SAFETY], out[Feature.HUNT] = int(ONE * safety), int(ONE * hunt)
        out[Feature.BLOCK], out[Feature.BREACH] = int(ONE * block), int(ONE * breach)
        out[Feature.SECLUSION] = ONE - min(fewest, 3) * ONE // 2
        out[Feature.ENGAGED] = min(most, 3) * ONE // 2
        out[Feature.NEARER_ENEMY] = _gain(survey.to_enemy[source] - nearest)
        out[Feature.FURTHER] = _gain(furthest - survey.to_enemy[source])
        out[Feature.NEARER_FLAG] = _gain(survey.to_flag[source] - to_flag)
        out[Feature.NEARER_HOME] = _gain(survey.to_home[source] - to_home)


@kernel
def _gain(posts: int) -> int:
    return min(max(posts, -7), 7) * (ONE // 4)
