"""Junqi's features: a row for each legal action, and a summary.

Arms appear only relative to one another, and nothing tells colour.
"""

from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.vectors import scratch
from hiddenranks.envs.jit.structs import NOBODY, Array
from hiddenranks.envs.junqi import seat as view
from hiddenranks.envs.junqi.board import (
    CAMP,
    HEADQUARTERS,
    NEIGHBOURS,
    RAILWAY,
    ROW,
    ROWS,
    TERRAIN,
)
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
    Table,
    View,
)
from hiddenranks.envs.layout import ONE, Layout, put

_PRESSED = 6  # moves left on the clock


class Row(Layout):
    OPTION = 4, "convert to a bomb, a mine, a mobile flag; decline. Such rows hold nothing else"
    RANK = 1, "the piece's rank, from 0 for an engineer to 1 for a marshal"
    KIND = 5, "it is an engineer, a bomb, a mobile flag, a mine, a flag"
    REVEALED = 1, "its arm is public"
    MOVED = 1, "it has moved"
    CAMP_TURNS = 1, "its J16 count / 2"
    PLENTY = 1, "the observer's ranked pieces of its arm, as a share of all its ranked pieces"
    ADVANCE = 1, "its post's row, from 0 at home to 1 at the enemy's back"
    TERRAIN = 3, "its post is on a railway, a camp, a headquarters"
    THREATS = 3, "the chance that an enemy reaches it: of its arm, the arm it beats, the third"
    PERIL = 1, "its exposure where it stands, if its arm is public"
    GUARDING = 1, "it could avenge a revealed piece of the observer's"
    TO_ENEMY = 1, "its distance from an enemy that can be attacked / 8"
    TO_FLAG = 1, "from a suspected enemy flag / 8"
    TO_HOME = 1, "from its own nearest flag / 8"
    COMRADES = 1, "when placing or choosing: linked pieces of its own arm / 2"
    ATTACK = 1, "the move attacks. For a pick, this and the next eleven tell of its best attack"
    TRADE = 1, "the pieces that it can expect to gain, less its exposure after a win"
    WIN = 1, "the chance that it wins"
    LOSS = 1, "the chance that it alone dies"
    MINE = 1, "the chance that the target is a mine"
    KNOWN = 1, "the target's arm is public"
    TARGET_RANK = 1, "the target's expected rank"
    MENACE = 1, "the chance that the target can beat a revealed piece of the observer's"
    EXPOSED = 2, "the chance that an enemy then reaches it: of the arm that beats it, of its own"
    BACKED = 1, "a piece of the arm that it beats could then avenge it"
    STUCK = 1, "the move ends in a headquarters"
    FLAG = 1, "the chance that the target is a flag; for a pick, the highest"
    INTRUDER = 1, "the target's nearness to the observer's flags; for a pick, the highest"
    SIEGE = 1, "the chance that the target dies, by its nearness to a suspected flag; likewise"
    QUIET = 1, "the move is no attack. For a pick, the rest is each the best of such moves"
    CAMP = 1, "it ends in a camp"
    SAFETY = 1, "1 - its exposure where it ends"
    SECLUSION = 1, "1 - the enemies that can attack it there / 2"
    ENGAGED = 1, "the enemies that reach that post / 2"
    HUNT = 1, "it ends one move from an enemy known to be of the arm it beats, less the exposure"
    DEFEND = 1, "it ends where it could avenge a revealed piece of the observer's"
    BLOCK = 1, "it ends beside a flag of the observer's: a half, or 1 if an enemy reaches there"
    BREACH = 1, "it ends beside a suspected enemy flag, less the exposure"
    NEARER_ENEMY = 1, "the distance that it gains on the enemy / 4"
    FURTHER = 1, "the distance that it puts between itself and the enemy / 4"
    NEARER_FLAG = 1, "the distance that it gains on a suspected flag / 4"
    NEARER_HOME = 1, "the distance that it gains on its own flags / 4"


@kernel
def write(table: Table, me: View, actions: Array, rows: Array, summary: Array) -> None:
    survey, reach, found = scratch(maps.SURVEY), scratch(tactics.TACTICS), scratch(moves.POSTS)
    maps.measure(table, me, survey)
    if view.times_out_first(table, me) and view.clock(table, me.side) <= _PRESSED:
        maps.aim_at_sitting_targets(table, me, survey)
    tactics.survey(table, me, reach)
    summarise(table, me, survey, reach, summary)
    ranked = max(view.owned(me, ENGINEER, MARSHAL), 1)
    for index in range(len(actions)):
        action, row = actions[index], rows[index]
        if action >= table.rules.posts:
            row[Row.OPTION + action - table.rules.posts] = ONE
            continue
        post = me.picked if me.phase == MOVE else action
        _describe_piece(table, me, survey, reach, post, ranked, row)
        if me.phase > MOVE:
            _count_comrades(table, me, post, row)
            continue
        found.list[0] = action
        count = moves.list_destinations(table, me, post, found) if me.phase == PICK else 1
        _describe_moves(table, me, survey, reach, post, found.list[:count], row)
        if row[Row.ATTACK]:
            trade = row[Row.TRADE] + row[Row.PERIL]
            if not summary[Summary.CAN_ATTACK] or trade > summary[Summary.BEST_TRADE]:
                summary[Summary.CAN_ATTACK], summary[Summary.BEST_TRADE] = ONE, min(trade, 127)
            summary[Summary.BEST_FLAG] = max(summary[Summary.BEST_FLAG], row[Row.FLAG])
        escape = row[Row.QUIET] * (row[Row.PERIL] + row[Row.SAFETY] - ONE) // ONE
        summary[Summary.BEST_ESCAPE] = max(summary[Summary.BEST_ESCAPE], escape)


@inline
def _describe_piece(
    table: Table, me: View, survey: Survey, reach: Tactics, post: int, ranked: int, out: Array
) -> None:
    placing, terrain = me.phase == PLACE, TERRAIN[table.rules.board, post]
    kind = me.subject_kind if placing else me.kind[post]
    arm = me.subject_arm if placing else me.arm[post]
    out[Row.RANK] = (kind <= MARSHAL) * (kind - ENGINEER) * ONE // (MARSHAL - ENGINEER)
    out[Row.KIND + max(kind - MARSHAL, 0)] = ONE * (not view.is_officer(kind))
    marks, comrades = me.marks[post], 0
    out[Row.REVEALED] = ONE * (marks & REVEALED != 0)
    out[Row.MOVED] = ONE * (marks & MOVED != 0)
    out[Row.CAMP_TURNS] = (marks & CAMP_TURNS) * ONE // (2 * CAMP_TURN)
    for rank in range(ENGINEER, MARSHAL + 1):
        comrades += me.army[arm, rank]
    out[Row.PLENTY] = int(ONE * comrades / ranked)
    out[Row.ADVANCE] = (ROWS - 1 - ROW[table.rules.board, post]) * ONE // (ROWS - 1)
    for each in range(RAILWAY, HEADQUARTERS + 1):
        out[Row.TERRAIN + each - RAILWAY] = ONE * (terrain == each)
    foes, friends = reach.foes[post] * (terrain != CAMP), reach.friends[post]
    out[Row.THREATS + 0] = int(ONE * tactics.risk(foes, arm))
    out[Row.THREATS + 1] = int(ONE * tactics.risk(foes, view.prey(arm)))
    out[Row.THREATS + 2] = int(ONE * tactics.risk(foes, view.predator(arm)))
    if marks & REVEALED:
        out[Row.PERIL] = int(ONE * tactics.exposure(table, foes, friends, arm, kind))
    out[Row.GUARDING] = ONE * tactics.has_ward(friends, view.predator(arm))
    out[Row.TO_ENEMY] = distance(survey.to_enemy[post])
    out[Row.TO_FLAG] = distance(survey.to_flag[post])
    out[Row.TO_HOME] = distance(survey.to_home[post])


@kernel
def _count_comrades(table: Table, me: View, post: int, out: Array) -> None:
    comrades = 0
    for there in NEIGHBOURS[table.rules.board, post]:
        comrades += there != NOBODY and me.arm[there] == me.subject_arm
    put(out, Row.COMRADES, comrades / 2)


@kernel
def _merge_attack(
    table: Table, me: View, survey: Survey, reach: Tactics, left: Departure, target: int, out: Array
) -> None:
    """Add an attack to a row, which keeps the one with the best trade."""
    attack, source, arm = scratch(tactics.ATTACK), left.source, me.arm[left.source]
    tactics.weigh(table, me, reach, source, target, attack)
    foes, friends = tactics.arrive(table, reach, left, target)
    exposure = tactics.exposure(table, foes, friends, arm, me.kind[source])
    trade = int(ONE * (attack.win * (1 - exposure) - attack.loss))
    if not out[Row.ATTACK] or trade > out[Row.TRADE]:
        out[Row.ATTACK], out[Row.TRADE] = ONE, trade
        put(out, Row.WIN, attack.win)
        put(out, Row.LOSS, attack.loss)
        put(out, Row.MINE, attack.mine)
        put(out, Row.TARGET_RANK, attack.rank)
        put(out, Row.MENACE, attack.menace)
        put(out, Row.EXPOSED, tactics.risk(foes, view.predator(arm)))
        put(out, Row.EXPOSED + 1, tactics.risk(foes, arm))
        out[Row.KNOWN] = ONE * (me.enemy[target] != HIDDEN_ARM)
        out[Row.BACKED] = ONE * tactics.has_mover(friends, view.prey(arm))
        out[Row.STUCK] = ONE * (TERRAIN[table.rules.board, target] == HEADQUARTERS)
    out[Row.FLAG] = max(out[Row.FLAG], int(attack.flag * ONE))
    siege = int(ONE * (1 - attack.loss) / max(survey.to_flag[target], 1))
    out[Row.SIEGE] = max(out[Row.SIEGE], siege)
    out[Row.INTRUDER] = max(out[Row.INTRUDER], ONE - distance(survey.to_home[target]))


@kernel
def _describe_moves(
    table: Table, me: View, survey: Survey, reach: Tactics, source: int, targets: Array, out: Array
) -> None:
    """Of the moves that are no attack, the row keeps the best of each feature."""
    left, arm, board = scratch(tactics.DEPARTURE), me.arm[source], table.rules.board
    tactics.depart(table, me, reach, source, left)
    wariness = 1.0 if me.marks[source] & REVEALED else 0.5
    quiet = camp = defend = False
    safety = hunt = block = breach = 0.0
    fewest = nearest = to_flag = to_home = maps.FAR
    most = furthest = 0
    for target in targets:
        if me.enemy[target]:
            _merge_attack(table, me, survey, reach, left, target, out)
            continue
        foes, friends = tactics.arrive(table, reach, left, target)
        sheltered, crowd = TERRAIN[board, target] == CAMP, tactics.crowd(foes)
        exposure = tactics.exposure(table, foes * (not sheltered), friends, arm, me.kind[source])
        quiet, camp, safety = True, camp | sheltered, max(safety, 1 - exposure)
        hunt = max(hunt, tactics.has_target(friends, view.prey(arm)) * (1 - wariness * exposure))
        defend |= tactics.has_ward(friends, view.predator(arm))
        block = max(block, (survey.to_home[target] == 1) * (1.0 if crowd else 0.5))
        breach = max(breach, (survey.to_flag[target] == 1) * (1 - wariness * exposure))
        fewest, most = min(fewest, crowd * (not sheltered)), max(most, crowd)
        nearest = min(nearest, survey.to_enemy[target])
        furthest = max(furthest, survey.to_enemy[target])
        to_flag = min(to_flag, survey.to_flag[target])
        to_home = min(to_home, survey.to_home[target])
    if me.phase == MOVE:
        out[Row.STUCK] = ONE * (TERRAIN[board, targets[0]] == HEADQUARTERS)
    if quiet:
        out[Row.QUIET], out[Row.CAMP], out[Row.DEFEND] = ONE, ONE * camp, ONE * defend
        out[Row.SAFETY], out[Row.HUNT] = int(ONE * safety), int(ONE * hunt)
        out[Row.BLOCK], out[Row.BREACH] = int(ONE * block), int(ONE * breach)
        out[Row.SECLUSION] = ONE - min(fewest, 3) * ONE // 2
        out[Row.ENGAGED] = min(most, 3) * ONE // 2
        out[Row.NEARER_ENEMY] = _gain(survey.to_enemy[source] - nearest)
        out[Row.FURTHER] = _gain(furthest - survey.to_enemy[source])
        out[Row.NEARER_FLAG] = _gain(survey.to_flag[source] - to_flag)
        out[Row.NEARER_HOME] = _gain(survey.to_home[source] - to_home)


@kernel
def _gain(posts: int) -> int:
    return min(max(posts, -7), 7) * (ONE // 4)
