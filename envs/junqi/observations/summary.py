"""The summary of Junqi's features: the game as a whole, as one side knows it."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.intrinsics.lanes import (
    add_up,
    convert,
    least,
    load,
    minimum,
    packed,
    repeated,
    where,
)
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK, bits_between
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import (
    CAMP,
    CAMPS,
    HEADQUARTERS,
    HEADQUARTERS_POSTS,
    NEIGHBOURS,
    TERRAIN,
)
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
    _write_flags_and_peril(public, me, reach, out)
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
    put(out, Summary.SUSPECTED_FLAGS, reach.guesses.suspected_flags / (2 * sectors))
    put(out, Summary.ENEMY_ATTACKS, (public.attacks[1 - me.side] + 1) / (public.moves / 2 + 3))
    put(out, Summary.DOUBT, knowledge.doubt(me))


@kernel
def _write_own_pieces(public: Public, me: Seat, survey: Survey, reach: Tactics, out: Array) -> None:
    board, army = public.rules.board, 25 * public.rules.arms * public.rules.copies
    movers = ranked = ranks = by_arm = backed = contact = 0
    flag_gaps = repeated(_FURTHEST, np.int8, BLOCK)
    for start in range(0, public.rules.posts, BLOCK):
        kinds, arms = load(me.kind, start, BLOCK), load(me.arm, start, BLOCK)
        terrain = load(TERRAIN[board], start, BLOCK)
        unsheltered = packed((kinds != 0) & (terrain != CAMP))
        contact += count(unsheltered & packed(load(reach.foes, start, BLOCK) != 0))
        moving = (kinds != 0) & (kinds < MINE) & (terrain != HEADQUARTERS)
        movers += count(packed(moving))
        flag_gaps = minimum(flag_gaps, where(moving, load(survey.to_flag, start, BLOCK), _FURTHEST))
        ranking = moving & (kinds <= MARSHAL)
        ranked += count(packed(ranking))
        ranks = add_up(ranks, convert(where(ranking, kinds - ENGINEER, 0), np.int16))
        for arm in range(ROCK, PAPER + 1):
            by_arm += count(packed(ranking) & packed(arms == arm)) << 16 * arm
        prey = where(arms == PAPER, ROCK, arms + 1)
        avenged = tactics.have_movers(load(reach.friends, start, BLOCK), prey)
        backed += count(packed(ranking) & avenged)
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
    put(out, Summary.CONTACT, contact / 8)
    out[Summary.FLAG_GAP] = distance(least(flag_gaps))


@kernel
def _write_flags_and_peril(public: Public, me: Seat, reach: Tactics, out: Array) -> None:
    board = public.rules.board
    beside = mines = guards = threatened = known = 0
    peril = 0.0
    for word in range(words(public)):
        flags = bits_between(me.kind, word, FLAG, FLAG)
        while flags:
            post, flags = 64 * word + lowest(flags), without_lowest(flags)
            threatened += (reach.foes[post] != 0) & (TERRAIN[board, post] != CAMP)
            for there in NEIGHBOURS[board, post]:
                if there == NOBODY:
                    break
                beside += 1
                mines += me.kind[there] == MINE
                guards += (me.kind[there] > 0) & (me.kind[there] < MINE)
        revealed = packed(load(me.marks, 64 * word, 64) & REVEALED != 0)
        revealed &= bits_between(me.kind, word, ENGINEER, MOBILE_FLAG)
        revealed &= ~HEADQUARTERS_POSTS[board, word]
        known += count(revealed)
        revealed &= ~CAMPS[board, word]
        while revealed:
            post, revealed = 64 * word + lowest(revealed), without_lowest(revealed)
            foes, friends = reach.foes[post], reach.friends[post]
            peril += tactics.exposure(public, foes, friends, me.arm[post], me.kind[post])
    put(out, Summary.FLAG_COVER, mines / max(beside, 1))
    put(out, Summary.FLAG_COVER + 1, guards / max(beside, 1))
    put(out, Summary.FLAG_THREATS, threatened / max(seat.flags(me), 1))
    put(out, Summary.OWN_KNOWN, known / 8)
    put(out, Summary.PERIL, peril / 2)


@kernel
def _write_enemies(public: Public, me: Seat, survey: Survey, reach: Tactics, out: Array) -> None:
    known, hunted, home_gaps = 0, 0, repeated(_FURTHEST, np.int8, BLOCK)
    for start in range(0, public.rules.posts, BLOCK):
        moving, arms = load(reach.as_foe, start, BLOCK) != 0, load(me.enemy, start, BLOCK)
        home_gaps = minimum(home_gaps, where(moving, load(survey.to_home, start, BLOCK), _FURTHEST))
        revealed = packed(moving) & packed(arms != HIDDEN_ARM)
        known += count(revealed)
        predators = where(arms <= ROCK, PAPER, arms - 1)
        reached = tactics.have_movers(load(reach.friends, start, BLOCK), predators)
        unsheltered = packed(load(TERRAIN[public.rules.board], start, BLOCK) != CAMP)
        hunted += count(revealed & reached & unsheltered)
    put(out, Summary.ENEMIES_KNOWN, known / 8)
    put(out, Summary.HUNTED, hunted / 2)
    out[Summary.HOME_GAP] = distance(least(home_gaps))
