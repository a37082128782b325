"""Junqi's raw observation: planes of 12 x W, with the observer's half at the bottom."""

from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics import memory
from hiddenranks.envs.jit.intrinsics.vectors import (
    BLOCK,
    equal_block,
    field_block,
    fill_block,
    load_word,
    store_word,
)
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import ROWS, TERRAIN
from hiddenranks.envs.junqi.pieces import ENGINEER, FLAG, HIDDEN_ARM, PAPER, RED, ROCK
from hiddenranks.envs.junqi.state import (
    CAMP_TURNS,
    EXTRA_ACTIONS,
    MOVE,
    MOVED,
    REVEALED,
    SHOWN,
    VICTIM_ARM,
    VICTIM_KIND,
    Public,
    Seat,
)
from hiddenranks.envs.layout import Layout, hundreds_and_units

_USUAL_POSTS = 180


class Plane(Layout):
    OWN_KIND = FLAG, "the observer's pieces, a plane for each kind"
    OWN_ARM = 3, "its pieces, a plane for each arm"
    ENEMY = 4, "enemy pieces known to be rock, scissors, paper; then those of unknown arm"
    REVEALED = 1, "either side's pieces whose arm is public"
    MOVED = 1, "either side's pieces that have moved"
    SHOWN = 1, "either side's flags shown by `marshal_shows_flag`"
    CAMP_TURNS = 1, "J16's count for the observer's pieces", 2
    VICTIM_KIND = 1, "on an enemy piece, the kind of the observer's piece that it beat last", FLAG
    VICTIM_ARM = 1, "and that piece's arm", PAPER
    TERRAIN = 1, "0 road, 1 railway, 2 camp, 3 headquarters", 3
    SOURCE = 2, "where the observer's last move began, then the enemy's"
    TARGET = 2, "where they ended: 1 no fight, 2 attacker won, 3 defender won, 4 both died", 4
    PICKED = 1, "the piece whose destination the observer must name"
    LEDGER = 1, "numbers that belong to no post: see below", 255
    DECISION = (
        1,
        "all posts: 0 pick or wait, 1 move, 2 place, 3 promote, 4 offer of a conversion, 5 "
        "convert, 6 demote, 7 last stand",
        7,
    )
    MY_MOVE = 1, "all posts: the next move is the observer's"
    ODD_ROUND = 1, "all posts: the next move falls in an odd round"
    CLOCK = 2, "all posts: J17's moves left for the observer, then the enemy; at most 255", 255
    RED = 1, "all posts: the observer is red"


class Ledger(Layout):
    LOSSES = 3 * FLAG, "the observer's pieces killed in fights, by arm and then kind; modulo 256"
    CONVERTED = 3, "the arms that have converted, and cannot again until they gain a marshal (J12)"
    MADE_MOBILE_FLAG = 3, "the arms that have used their mobile flag"
    SUBJECT = (
        3,
        "the arm and the kind of the piece to place or choose, then the kind that it will become",
    )
    ENEMIES_LOST = 1, "enemy pieces gone from the board; at most 255"
    DEPLOYING = 1, "the set-up is not finished"
    IDLE = 4, "J17's counts, the observer's and then the enemy's, as hundreds and remainder"


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    return {"observation": Plane.planes_space(ROWS, (num_actions - EXTRA_ACTIONS) // ROWS)}


@kernel
def write(public: Public, me: Seat, out: Array) -> None:
    # The usual board gets a copy of the code in which every loop has a known length.
    if public.rules.posts == _USUAL_POSTS:
        _write(public, me, _USUAL_POSTS, out)
    else:
        _write(public, me, public.rules.posts, out)


@inline
def _write(public: Public, me: Seat, posts: int, out: Array) -> None:
    _write_pieces(public, me, posts, out)
    for plane in range(Plane.SOURCE + 0, Plane.DECISION + 0):
        _fill(out, posts, plane, 0)
    _fill(out, posts, Plane.DECISION, me.phase)
    _fill(out, posts, Plane.MY_MOVE, int(seat.moves_next(public, me)))
    _fill(out, posts, Plane.ODD_ROUND, int(seat.odd_round(public)))
    for enemy in range(2):
        _fill(out, posts, Plane.CLOCK + enemy, min(seat.clock(public, me.side ^ enemy), 255))
        move = public.last[me.side ^ enemy]
        if move.source != NOBODY:
            source = seat.across(public, move.source) if enemy else move.source
            target = seat.across(public, move.target) if enemy else move.target
            out[(Plane.SOURCE + enemy) * posts + source] = 1
            out[(Plane.TARGET + enemy) * posts + target] = 1 + move.outcome
    _fill(out, posts, Plane.RED, int(me.side == RED))
    out[Plane.PICKED * posts + me.picked] = me.phase == MOVE
    _write_ledger(public, me, out[Plane.LEDGER * posts :])


@inline
def _write_pieces(public: Public, me: Seat, posts: int, out: Array) -> None:
    for kind in range(ENGINEER, FLAG + 1):
        _where(out, posts, Plane.OWN_KIND + kind - ENGINEER, me.kind, kind)
    for arm in range(ROCK, PAPER + 1):
        _where(out, posts, Plane.OWN_ARM + arm - ROCK, me.arm, arm)
    for arm in range(ROCK, HIDDEN_ARM + 1):
        _where(out, posts, Plane.ENEMY + arm - ROCK, me.enemy, arm)
    _copy(out, posts, Plane.REVEALED, me.marks, REVEALED)
    _copy(out, posts, Plane.MOVED, me.marks, MOVED)
    _copy(out, posts, Plane.SHOWN, me.marks, SHOWN)
    _copy(out, posts, Plane.CAMP_TURNS, me.marks, CAMP_TURNS)
    _copy(out, posts, Plane.VICTIM_KIND, me.victim, VICTIM_KIND)
    _copy(out, posts, Plane.VICTIM_ARM, me.victim, VICTIM_ARM)
    _copy(out, posts, Plane.TERRAIN, TERRAIN[public.rules.board], 3)


# `_where` and `_copy` spill less than a block into the next plane, so planes are written in order.


@inline
def _where(out: Array, posts: int, plane: int, values: Array, value: int) -> None:
    for block in range((posts + BLOCK - 1) // BLOCK):
        equal_block(out, plane * posts + BLOCK * block, values, BLOCK * block, value)


@inline
def _copy(out: Array, posts: int, plane: int, values: Array, field: int) -> None:
    for block in range((posts + BLOCK - 1) // BLOCK):
        field_block(out, plane * posts + BLOCK * block, values, BLOCK * block, field)


@inline
def _fill(out: Array, posts: int, plane: int, value: int) -> None:
    for block in range(posts // BLOCK):
        fill_block(out, plane * posts + BLOCK * block, value)
    fill_block(out, (plane + 1) * posts - BLOCK, value)


@kernel
def _write_ledger(public: Public, me: Seat, out: Array) -> None:
    for arm in range(3):
        for kind in (0, FLAG - 8):
            losses = load_word(me.losses[ROCK + arm][ENGINEER + kind :])
            store_word(out, Ledger.LOSSES + FLAG * arm + kind, losses)
    for arm in range(3):
        out[Ledger.CONVERTED + arm] = me.converted[ROCK + arm]
        out[Ledger.MADE_MOBILE_FLAG + arm] = me.made_mobile_flag[ROCK + arm]
    out[Ledger.SUBJECT + 0] = me.subject_arm
    out[Ledger.SUBJECT + 1] = me.subject_kind
    out[Ledger.SUBJECT + 2] = me.new_kind
    out[Ledger.ENEMIES_LOST] = min(me.enemies_at_start - me.enemy_count, 255)
    out[Ledger.DEPLOYING] = public.deploying
    for enemy in range(2):
        at = Ledger.IDLE + 2 * enemy
        out[at], out[at + 1] = hundreds_and_units(public.idle[me.side ^ enemy])


@inline
def prefetch(public: Public, me: Seat) -> None:
    memory.prefetch_head(me)
    for post in range(0, public.rules.posts + 63, 64):
        memory.prefetch(me.kind, post)
        memory.prefetch(me.arm, post)
        memory.prefetch(me.enemy, post)
        memory.prefetch(me.marks, post)
        memory.prefetch(me.victim, post)
