"""The summary of Junqi's features: the game as a whole, as one side knows it."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, TERRAIN
from hiddenranks.envs.junqi.observations import tactics
from hiddenranks.envs.junqi.observations.survey import Survey
from hiddenranks.envs.junqi.observations.tactics import Tactics
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi.rules.moves import words
from hiddenranks.envs.junqi.state import PHASES, REVEALED, Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put

_FURTHEST = 15


class Summary(Layout):
    PHASE = len(PHASES), "pick or wait, move, place, promote, offer, convert, demote, last stand"
    NEW_KIND = 3, "the chosen piece becomes a bomb, a mobile flag, a mine"
    MY_MOVE = 1, "the next move is the observer's"
    ODD_ROUND = 1, "it falls in an odd round"
    CLOCKS = 2, "J17's moves left for the observer, then the enemy, / 10"
    TIMES_OUT_FIRST = 1, "without a fight the observer's clock ends the game"
    URGENCY = (
        2,
        "1 / the moves left on the clock that runs out first: in the first place if that is "
        "the observer's, and else in the second",
    )
    IDLE_DRAWS = 1, "`idle_result` is a draw"
    ONE_ARM = 1, "`arms` is 1"
    MOVES = 1, "moves made / (4 x a side's army)"
    PIECES = 2, "the observer's pieces, then the enemy's, as shares of an army"
    LEAD = 1, "the observer's pieces less the enemy's, / 16"
    MOVERS = (
        2,
        "the observer's pieces that can move, then an estimate of the enemy's, as shares of "
        "an army",
    )
    MOVER_LEAD = 1, "their difference over their sum, x 2"
    ENGINEERS = 1, "the observer's engineers, as a share of the usual number"
    MOBILE_FLAGS = 1, "its mobile flags / 2"
    RANK = 1, "the mean rank of its ranked pieces that can move, from 0 to 1"
    SCARCEST = 1, "the share of those ranked pieces that belong to its smallest arm, x 3"
    MIXING = (
        1,
        "the share of those ranked pieces that a friendly piece of the arm that they beat "
        "could avenge",
    )
    FLAGS = 2, "its flags, then the enemy's as estimated, as shares of the usual number"
    LAST_FLAG = 1, "it has one flag"
    FLAG_COVER = (
        2,
        "the share of the posts beside its flags that hold its mines, then the share that "
        "hold its movable pieces",
    )
    FLAG_THREATS = 1, "the share of its flags that an enemy reaches"
    SUSPECTED_FLAGS = 1, "enemy pieces that may be flags, as a share of the headquarters"
    ENEMIES_KNOWN = 1, "enemies whose arm is public / 8"
    OWN_KNOWN = 1, "own pieces whose arm is public / 8"
    PERIL = 1, "the sum of their exposures / 2"
    HUNTED = 1, "revealed enemies that a piece of the arm that beats them reaches / 2"
    CONTACT = 1, "own pieces that an enemy can attack / 8"
    HOME_GAP = 1, "the distance from the observer's flags to the nearest enemy / 8"
    FLAG_GAP = 1, "from a suspected enemy flag to its nearest piece that can move / 8"
    ENEMY_ATTACKS = 1, "the share of the enemy's moves that were attacks"
    DOUBT = (
        1,
        "an estimate of how often an enemy piece that declined a fight would have won it by arms",
    )
    CAN_ATTACK = 1, "a legal action is, or leads to, an attack"
    BEST_TRADE = 1, "the best `trade` + `peril` among those"
    BEST_FLAG = 1, "the best `flag` among those"
    BEST_ESCAPE = 1, "the most by which a quiet move lowers a piece's `peril`"


@kernel
def distance(posts: int) -> int:
    return ONE // 8 * min(posts, _FURTHEST)


@kernel
def summarise(public: Public, me: Seat, survey: Survey, reach: Tactics, out: Array) -> None:
    """All but the last four, which the rows supply."""
    _write_counts(public, me, reach, out)
    _write_own_pieces(public, me, survey, reach, out)
    _write_enemies(public, me, survey, reach, out)


@kernel
def _write_counts(public: Public, me: Seat, reach: Tactics, out: Array) -> None:
    sectors = public.rules.arms * public.rules.copies
    out[Summary.PHASE + me.phase] = ONE
    if me.new_kind >= BOMB:
        out[Summary.NEW_KIND + me.new_kind - BOMB] = ONE
    out[Summary.MY_MOVE] = ONE * seat.moves_next(public, me)
    out[Summary.ODD_ROUND] = ONE * seat.odd_round(public)
    for enemy in range(2):
        put(out, Summary.CLOCKS + enemy, seat.clock(public, me.side ^ enemy) / 10)
    second = int(not seat.times_out_first(public, me))
    out[Summary.TIMES_OUT_FIRST] = ONE * (1 - second)
    put(out, Summary.URGENCY + second, 1 / max(seat.clock(public, me.side ^ second), 1))
    out[Summary.IDLE_DRAWS] = ONE * public.rules.idle_draws
    out[Summary.ONE_ARM] = ONE * (public.rules.arms == 1)
    put(out, Summary.MOVES, public.moves / (100 * sectors))
    put(out, Summary.PIECES, me.own_count / (25 * sectors))
    put(out, Summary.PIECES + 1, me.enemy_count / (25 * sectors))
    put(out, Summary.LEAD, 0.0 if public.deploying else (me.own_count - me.enemy_count) / 16)
    put(out, Summary.ENGINEERS, seat.owned(me, ENGINEER, ENGINEER) / (3 * sectors))
    put(out, Summary.MOBILE_FLAGS, seat.owned(me, MOBILE_FLAG, MOBILE_FLAG) / 2)
    put(out, Summary.FLAGS, seat.flags(me) / sectors)
    put(out, Summary.FLAGS + 1, max(me.alive[FLAG], 1.0) / sectors)
    out[Summary.LAST_FLAG] = ONE * (seat.flags(me) == 1)
    put(out, Summary.SUSPECTED_FLAGS, reach.suspected_flags / (2 * sectors))
    put(out, Summary.ENEMY_ATTACKS, (public.attacks[1 - me.side] + 1) / (public.moves / 2 + 3))
    put(out, Summary.DOUBT, knowledge.doubt(me))


@kernel
def _write_own_pieces(public: Public, me: Seat, survey: Survey, reach: Tactics, out: Array) -> None:
    board, army = public.rules.board, 25 * public.rules.arms * public.rules.copies
    movers = ranked = ranks = by_arm = backed = known = contact = threatened = 0
    beside = mines = guards = 0
    flag_gap, peril = _FURTHEST, 0.0
    for word in range(words(public)):
        ours = bits_between(me.kind, word, ENGINEER, FLAG)
        while ours:
            post, ours = 64 * word + lowest(ours), without_lowest(ours)
            kind, arm, terrain = me.kind[post], me.arm[post], TERRAIN[board, post]
            foes, friends = reach.foes[post] * (terrain != CAMP), reach.friends[post]
            contact += foes != 0
            if kind == FLAG:
                threatened += foes != 0
                for there in NEIGHBOURS[board, post]:
                    if there != NOBODY:
                        beside += 1
                        mines += me.kind[there] == MINE
                        guards += 0 < me.kind[there] < MINE
            if kind >= MINE or terrain == HEADQUARTERS:
                continue
            movers, flag_gap = movers + 1, min(flag_gap, survey.to_flag[post])
            if kind <= MARSHAL:
                ranked, ranks = ranked + 1, ranks + kind - ENGINEER
                by_arm += 1 << 16 * arm
                backed += tactics.has_mover(friends, seat.prey(arm))
            if me.marks[post] & REVEALED:
                known += 1
                peril += tactics.exposure(public, foes, friends, arm, kind)
    scarcest, ranked = ranked, max(ranked, 1)
    for arm in range(ROCK, PAPER + 1):
        scarcest = min(scarcest, by_arm >> 16 * arm & 0xFFFF)
    put(out, Summary.MOVERS, movers / army)
    put(out, Summary.MOVERS + 1, reach.movers / army)
    if not public.deploying:
        put(out, Summary.MOVER_LEAD, 2 * (movers - reach.movers) / (movers + reach.movers + 1))
    put(out, Summary.RANK, ranks / (ranked * (MARSHAL - ENGINEER)))
    put(out, Summary.SCARCEST, 3 * scarcest / ranked)
    put(out, Summary.MIXING, backed / ranked)
    put(out, Summary.FLAG_COVER, mines / max(beside, 1))
    put(out, Summary.FLAG_COVER + 1, guards / max(beside, 1))
    put(out, Summary.FLAG_THREATS, threatened / max(seat.flags(me), 1))
    put(out, Summary.OWN_KNOWN, known / 8)
    put(out, Summary.PERIL, peril / 2)
    put(out, Summary.CONTACT, contact / 8)
    out[Summary.FLAG_GAP] = distance(flag_gap)


@kernel
def _write_enemies(public: Public, me: Seat, survey: Survey, reach: Tactics, out: Array) -> None:
    known, hunted, home_gap = 0, 0, _FURTHEST
    for word in range(words(public)):
        enemies = bits_between(me.enemy, word, ROCK, HIDDEN_ARM)
        while enemies:
            post, enemies = 64 * word + lowest(enemies), without_lowest(enemies)
            if not reach.adds[post]:  # It cannot move.
                continue
            home_gap = min(home_gap, survey.to_home[post])
            if me.enemy[post] != HIDDEN_ARM:
                known += 1
                reached = tactics.has_mover(reach.friends[post], seat.predator(me.enemy[post]))
                hunted += reached and TERRAIN[public.rules.board, post] != CAMP
    put(out, Summary.ENEMIES_KNOWN, known / 8)
    put(out, Summary.HUNTED, hunted / 2)
    out[Summary.HOME_GAP] = distance(home_gap)
