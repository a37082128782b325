"""Junqi's features: a row for each legal action, and a summary.

Arms appear only relative to one another, and nothing tells colour.
"""

from hiddenranks.envs._bits import has, without_lowest
from hiddenranks.envs._intrinsics import bits_between, count, lowest, scratch
from hiddenranks.envs._kernel import inline, kernel
from hiddenranks.envs._layout import ONE, Layout, put
from hiddenranks.envs._records import NOBODY, Array
from hiddenranks.envs.junqi import _beliefs as beliefs
from hiddenranks.envs.junqi import _moves as moves
from hiddenranks.envs.junqi import _survey as maps
from hiddenranks.envs.junqi import _view as view
from hiddenranks.envs.junqi._board import (
    CAMP,
    HEADQUARTERS,
    HEADQUARTERS_POSTS,
    NEIGHBOURS,
    RAILWAY,
    ROW,
    ROWS,
    TERRAIN,
)
from hiddenranks.envs.junqi._pieces import (
    BOMB,
    ENGINEER,
    HIDDEN_ARM,
    MARSHAL,
    MOBILE_FLAG,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi._state import (
    CAMP_TURN,
    CAMP_TURNS,
    MOVE,
    MOVED,
    PHASES,
    PICK,
    PLACE,
    REVEALED,
    Table,
    View,
)

_STEP = ONE // 8  # a distance of one post
_FURTHEST = 15


class Row(Layout):
    OPTION = 4, "convert to a bomb, a mine, a mobile flag; decline. Such rows hold nothing else"
    RANK = 1, "the piece's rank, from 0 for an engineer to 1 for a marshal"
    KIND = 5, "it is an engineer, a bomb, a mobile flag, a mine, a flag"
    REVEALED = 1, "its arm is public"
    MOVED = 1, "it has moved"
    CAMP_TURNS = 1, "its J16 count / 2"
    ADVANCE = 1, "its post's row, from 0 at home to 1 at the enemy's back"
    TERRAIN = 3, "its post is on a railway, a camp, a headquarters"
    THREATS = 4, "enemies that reach it: of its arm, of the arm it beats, that beats it, unknown"
    TO_ENEMY = 1, "its distance from an enemy that can be attacked / 8"
    TO_FLAG = 1, "from a suspected enemy flag / 8"
    TO_HOME = 1, "from its own nearest flag / 8"
    COMRADES = 1, "when placing or choosing: linked pieces of its own arm / 2"
    ATTACK = 1, "the move attacks. For a pick, this and the next five tell of its best attack"
    WIN = 1, "the chance that it wins"
    LOSS = 1, "the chance that it alone dies"
    MINE = 1, "the chance that the target is a mine"
    KNOWN = 1, "the target's arm is public"
    EXPOSED = 1, "the danger on the target's post"
    FLAG = 1, "the chance that the target is a flag; for a pick, the highest"
    INTRUDER = 1, "the target's nearness to the observer's flags; for a pick, the highest"
    STUCK = 1, "the move, or best attack, ends in a headquarters"
    QUIET = 1, "the move is no attack. For a pick, the rest is each the best of such moves"
    CAMP = 1, "it ends in a camp"
    SAFETY = 1, "1 - the danger where it ends"
    HUNT = 1, "it ends one move from an enemy of the arm that it beats, less half the danger"
    NEARER_ENEMY = 1, "the distance that it gains on the enemy / 4"
    FURTHER = 1, "the distance that it puts between itself and the enemy / 4"
    NEARER_FLAG = 1, "the distance that it gains on a suspected flag / 4"
    NEARER_HOME = 1, "the distance that it gains on its own flags / 4"


class Summary(Layout):
    PHASE = len(PHASES), "pick or wait, move, place, promote, offer, convert, demote, last stand"
    NEW_KIND = 3, "the chosen piece becomes a bomb, a mobile flag, a mine"
    MY_MOVE = 1, "the next move is the observer's"
    ODD_ROUND = 1, "it falls in an odd round"
    CLOCKS = 2, "J17's moves left for the observer, then the enemy, / 10"
    TIMES_OUT_FIRST = 1, "without a fight the observer's clock ends the game"
    URGENCY = 1, "then 1 / its moves left, else 0"
    IDLE_DRAWS = 1, "`idle_result` is a draw"
    ONE_ARM = 1, "`arms` is 1"
    MOVES = 1, "moves made / (4 x a side's army)"
    PIECES = 2, "the observer's pieces, then the enemy's, as shares of an army"
    LEAD = 1, "the difference / 16"
    TROOPS = 1, "the observer's bombs, engineers and officers, as a share of an army"
    ENGINEERS = 1, "its engineers, as a share of the usual number"
    FLAGS = 1, "its flags, likewise"
    LAST_FLAG = 1, "it has one flag"
    SUSPECTED_FLAGS = 1, "enemy pieces that may be flags, as a share of the headquarters"
    ENEMIES_KNOWN = 1, "enemies whose arm is public / 8"
    OWN_KNOWN = 1, "own pieces whose arm is public / 8"
    HUNTED = 1, "of those, the ones that an enemy of the arm that beats them reaches / 2"
    HOME_GAP = 1, "the distance from the observer's flags to the nearest enemy / 8"
    FLAG_GAP = 1, "from a suspected enemy flag to its nearest piece that can move / 8"
    CAN_ATTACK = 1, "a legal action is, or leads to, an attack"
    BEST_ODDS = 1, "the best `win` - `loss` among those"
    BEST_FLAG = 1, "the best `flag` among those"


@kernel
def write(table: Table, me: View, actions: Array, rows: Array, summary: Array) -> None:
    survey, found = scratch(maps.SURVEY), scratch(moves.POSTS)
    maps.survey(table, me, survey)
    _summarise(table, me, summary)
    _summarise_board(table, me, survey, summary)
    for index in range(len(actions)):
        action, row = actions[index], rows[index]
        if action >= table.rules.posts:
            row[Row.OPTION + action - table.rules.posts] = ONE
            continue
        post = me.picked if me.phase == MOVE else action
        _describe_piece(table, me, survey, post, row)
        if me.phase == MOVE:
            _merge_move(table, me, survey, post, action, row)
        elif me.phase == PICK:
            for move in range(moves.list_destinations(table, me, post, found)):
                _merge_move(table, me, survey, post, found.list[move], row)
        else:
            _count_comrades(table, me, post, row)
        if row[Row.ATTACK]:
            edge = row[Row.WIN] - row[Row.LOSS]
            if not summary[Summary.CAN_ATTACK] or edge > summary[Summary.BEST_ODDS]:
                summary[Summary.CAN_ATTACK], summary[Summary.BEST_ODDS] = ONE, edge
            summary[Summary.BEST_FLAG] = max(summary[Summary.BEST_FLAG], row[Row.FLAG])


@kernel
def _distance(posts: int) -> int:
    return _STEP * min(posts, _FURTHEST)


@inline
def _describe_piece(table: Table, me: View, survey: maps.Survey, post: int, out: Array) -> None:
    placing = me.phase == PLACE
    kind = me.subject_kind if placing else me.kind[post]
    arm = me.subject_arm if placing else me.arm[post]
    out[Row.RANK] = (kind <= MARSHAL) * (kind - ENGINEER) * ONE // (MARSHAL - ENGINEER)
    out[Row.KIND + max(kind - MARSHAL, 0)] = ONE * (not view.is_officer(kind))
    marks = me.marks[post]
    out[Row.REVEALED] = ONE * (marks & REVEALED != 0)
    out[Row.MOVED] = ONE * (marks & MOVED != 0)
    out[Row.CAMP_TURNS] = (marks & CAMP_TURNS) * ONE // (2 * CAMP_TURN)
    out[Row.ADVANCE] = (ROWS - 1 - ROW[table.rules.board, post]) * ONE // (ROWS - 1)
    for terrain in range(RAILWAY, HEADQUARTERS + 1):
        out[Row.TERRAIN + terrain - RAILWAY] = ONE * (TERRAIN[table.rules.board, post] == terrain)
    threats = maps.threats(table, survey, post, arm)
    for by in range(4):
        out[Row.THREATS + by] = ONE * has(threats, by)
    out[Row.TO_ENEMY] = _distance(survey.to_enemy[post])
    out[Row.TO_FLAG] = _distance(survey.to_flag[post])
    out[Row.TO_HOME] = _distance(survey.to_home[post])


@kernel
def _count_comrades(table: Table, me: View, post: int, out: Array) -> None:
    comrades = 0
    for there in NEIGHBOURS[table.rules.board, post]:
        comrades += there != NOBODY and me.arm[there] == me.subject_arm
    put(out, Row.COMRADES, comrades / 2)


@inline
def _merge_move(
    table: Table, me: View, survey: maps.Survey, source: int, target: int, out: Array
) -> None:
    """Add one move to a row, keeping the best of each feature."""
    terrain, arm = TERRAIN[table.rules.board, target], me.arm[source]
    danger = int(ONE * maps.danger(maps.threats(table, survey, target, arm)))
    if me.enemy[target]:
        win, loss, flag, mine = beliefs.odds(table, me, source, target)
        wins, losses = int(win * ONE + 0.5), int(loss * ONE + 0.5)
        if not out[Row.ATTACK] or wins - losses > out[Row.WIN] - out[Row.LOSS]:
            out[Row.ATTACK], out[Row.WIN], out[Row.LOSS] = ONE, wins, losses
            out[Row.MINE], out[Row.EXPOSED] = int(mine * ONE), danger
            out[Row.KNOWN] = ONE * (me.enemy[target] != HIDDEN_ARM)
            out[Row.STUCK] = ONE * (terrain == HEADQUARTERS)
        out[Row.FLAG] = max(out[Row.FLAG], int(flag * ONE))
        out[Row.INTRUDER] = max(out[Row.INTRUDER], ONE - _distance(survey.to_home[target]))
        return
    if me.phase == MOVE:
        out[Row.STUCK] = ONE * (terrain == HEADQUARTERS)
    hunting = has(maps.company(table, survey, target, arm), maps.BY_PREY)
    nearer = _gain(survey.to_enemy[source] - survey.to_enemy[target])
    _keep_best(out, Row.CAMP, ONE * (terrain == CAMP))
    _keep_best(out, Row.SAFETY, ONE - danger)
    _keep_best(out, Row.HUNT, hunting * (ONE - danger // 2))
    _keep_best(out, Row.NEARER_ENEMY, nearer)
    _keep_best(out, Row.FURTHER, -nearer)
    _keep_best(out, Row.NEARER_FLAG, _gain(survey.to_flag[source] - survey.to_flag[target]))
    _keep_best(out, Row.NEARER_HOME, _gain(survey.to_home[source] - survey.to_home[target]))
    out[Row.QUIET] = ONE


@inline
def _keep_best(out: Array, feature: int, value: int) -> None:
    out[feature] = max(out[feature] if out[Row.QUIET] else -128, value)


@kernel
def _gain(posts: int) -> int:
    return min(max(posts, -7), 7) * (ONE // 4)


@kernel
def _summarise(table: Table, me: View, out: Array) -> None:
    sectors = table.rules.arms * table.rules.copies
    out[Summary.PHASE + me.phase] = ONE
    if me.new_kind >= BOMB:
        out[Summary.NEW_KIND + me.new_kind - BOMB] = ONE
    out[Summary.MY_MOVE] = ONE * view.moves_next(table, me)
    out[Summary.ODD_ROUND] = ONE * view.odd_round(table)
    for enemy in range(2):
        put(out, Summary.CLOCKS + enemy, view.clock(table, me.side ^ enemy) / 10)
    if view.times_out_first(table, me):
        out[Summary.TIMES_OUT_FIRST] = ONE
        put(out, Summary.URGENCY, 1 / max(view.clock(table, me.side), 1))
    out[Summary.IDLE_DRAWS] = ONE * table.rules.idle_draws
    out[Summary.ONE_ARM] = ONE * (table.rules.arms == 1)
    put(out, Summary.MOVES, table.moves / (100 * sectors))
    put(out, Summary.PIECES, me.own_count / (25 * sectors))
    put(out, Summary.PIECES + 1, me.enemy_count / (25 * sectors))
    put(out, Summary.LEAD, 0.0 if table.deploying else (me.own_count - me.enemy_count) / 16)
    put(out, Summary.TROOPS, view.troops(me) / (25 * sectors))
    put(out, Summary.ENGINEERS, view.owned(me, ENGINEER, ENGINEER) / (3 * sectors))
    put(out, Summary.FLAGS, view.flags(me) / sectors)
    out[Summary.LAST_FLAG] = ONE * (view.flags(me) == 1)


@kernel
def _summarise_board(table: Table, me: View, survey: maps.Survey, out: Array) -> None:
    enemies_known = suspected = own_known = hunted = 0
    home_gap = flag_gap = _FURTHEST
    for word in range(moves.words(table)):
        enemies_known += count(bits_between(me.enemy, word, ROCK, PAPER))
        suspected += count(bits_between(survey.to_flag, word, 0, 0))
        free = ~HEADQUARTERS_POSTS[table.rules.board, word]
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM) & free
        mobile = bits_between(me.kind, word, ENGINEER, MOBILE_FLAG) & free
        while enemies & bits_between(survey.to_home, word, 0, home_gap - 1):
            home_gap -= 1
        while mobile & bits_between(survey.to_flag, word, 0, flag_gap - 1):
            flag_gap -= 1
        while mobile:
            post, mobile = 64 * word + lowest(mobile), without_lowest(mobile)
            known = me.marks[post] & REVEALED != 0
            own_known += known
            threats = maps.threats(table, survey, post, me.arm[post]) if known else 0
            hunted += has(threats, maps.BY_PREDATOR)
    put(out, Summary.SUSPECTED_FLAGS, suspected / (2 * table.rules.arms * table.rules.copies))
    put(out, Summary.ENEMIES_KNOWN, enemies_known / 8)
    put(out, Summary.OWN_KNOWN, own_known / 8)
    put(out, Summary.HUNTED, hunted / 2)
    out[Summary.HOME_GAP], out[Summary.FLAG_GAP] = _distance(home_gap), _distance(flag_gap)
