"""Junqi's secrets: the arm and the kind of the enemy piece on each post."""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.secrets import Secrets
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import COLUMN, MOST_POSTS, NEIGHBOURS, RAILS, ROW, ROWS, TERRAIN
from hiddenranks.envs.junqi.pieces import ENGINEER, FLAG, HIDDEN_ARM, KINDS, PAPER, ROCK
from hiddenranks.envs.junqi.state import (
    EXTRA_ACTIONS,
    MOVED,
    PASSED,
    REVEALED,
    VICTIM_ARM,
    VICTIM_KIND,
    Public,
    Seat,
    State,
)
from hiddenranks.envs.layout import ONE, Layout, put

_ARMS = PAPER
_LEAST = 0.02  # the count of a kind or an arm that is possible, and thought to be gone


class Clue(Layout):
    ROW = ROWS, "the piece's row"
    TERRAIN = 4, "its post's terrain"
    ARM = _ARMS + 1, "its arm, or that it is hidden"
    KINDS = FLAG, "the kinds that it can be"
    MOVED = 1, "it has moved"
    PASSED = _ARMS, "it passed up a fight that each arm would have won"
    VICTIM = 1 + _ARMS, "the kind of the last piece that it beat / 8, then that piece's arm"
    LAST = 2, "it made the enemy's last move; the rows that it then advanced / 4"
    OURS = _ARMS + 1, "the observer's pieces one move away: revealed ones by arm, then hidden ones"
    THEIRS = _ARMS + 1, "and the enemy's"
    NEAR = _ARMS, "1 / its distance from the observer's nearest revealed piece of each arm"
    AROUND = 3, "linked posts that are empty, that may hold a flag, that hold an unmoved enemy, / 2"
    HIDDEN = _ARMS, "each arm's share of the hidden enemies"
    ALIVE = FLAG, "each kind's share of the enemies, x 4"
    GAME = 4, "enemies left, as a share; moves / (4 x an army); one arm; `doubt`"


class _Pieces(Record):
    kind: Annotated[Array, np.int8, MOST_POSTS]
    arm: Annotated[Array, np.int8, MOST_POSTS]


_PIECES = dtype_of(_Pieces)


@kernel
def _describe(public: Public, me: Seat, clues: Array, counts: Array) -> None:
    """Fill in `clues`, [post, clue], and `counts`, [post, arm x kind], for each enemy piece."""
    if public.deploying:
        return
    for post in range(public.rules.posts):
        if me.enemy[post]:
            _count(public, me, post, counts[post])
            _describe_piece(public, me, post, clues[post])
            _describe_company(public, me, post, clues[post])
            _describe_game(public, me, clues[post])


@kernel
def _count(public: Public, me: Seat, post: int, out: Array) -> None:
    kinds = knowledge.possible(me.suspects[post])
    army = public.armies[1 - me.side]
    for arm in range(ROCK, PAPER + 1):
        share = 1.0 * (me.enemy[post] == arm)
        if me.enemy[post] == HIDDEN_ARM and army[arm].any():
            share = max(me.hidden[arm], _LEAST)
        for kind in range(ENGINEER, KINDS):
            weight = me.prior[kind] if has(me.suspects[post], kind) else _LEAST
            out[(arm - ROCK) * FLAG + kind - ENGINEER] = share * weight * has(kinds, kind)


@kernel
def _describe_piece(public: Public, me: Seat, post: int, out: Array) -> None:
    board = public.rules.board
    last = public.last[1 - me.side]
    victim = me.victim[post]
    out[Clue.ROW + ROW[board, post]] = ONE
    out[Clue.TERRAIN + TERRAIN[board, post]] = ONE
    out[Clue.ARM + me.enemy[post] - ROCK] = ONE
    for kind in range(ENGINEER, KINDS):
        out[Clue.KINDS + kind - ENGINEER] = ONE * has(me.suspects[post], kind)
    out[Clue.MOVED] = ONE * (me.marks[post] & MOVED != 0)
    put(out, Clue.VICTIM, (victim & VICTIM_KIND) / 8)
    for arm in range(ROCK, PAPER + 1):
        out[Clue.PASSED + arm - ROCK] = ONE * (me.marks[post] & PASSED << arm != 0)
        out[Clue.VICTIM + arm] = ONE * (victim & VICTIM_ARM == arm << 4)
    if last.source != NOBODY and seat.across(public, last.target) == post:
        out[Clue.LAST] = ONE
        put(out, Clue.LAST + 1, (ROW[board, last.source] - ROW[board, last.target]) / 4)


@kernel
def _describe_company(public: Public, me: Seat, post: int, out: Array) -> None:
    board = public.rules.board
    empty = flags = unmoved = 0
    for there in NEIGHBOURS[board, post]:
        if there != NOBODY:
            _meet(me, there, out)
            empty += seat.is_empty(me, there)
            flags += has(me.suspects[there], FLAG)
            unmoved += me.enemy[there] != 0 and not me.marks[there] & MOVED
    put(out, Clue.AROUND + 0, empty / 2)
    put(out, Clue.AROUND + 1, flags / 2)
    put(out, Clue.AROUND + 2, unmoved / 2)
    for direction in range(4):
        there = RAILS[board, post, direction]
        while there != NOBODY and seat.is_empty(me, there):
            there = RAILS[board, there, direction]
        if there != NOBODY:
            _meet(me, there, out)
    for there in range(public.rules.posts):
        if me.kind[there] and me.marks[there] & REVEALED:
            gap = abs(ROW[board, there] - ROW[board, post])
            gap += abs(COLUMN[board, there] - COLUMN[board, post])
            near = Clue.NEAR + me.arm[there] - ROCK
            out[near] = max(out[near], ONE // gap)


@kernel
def _meet(me: Seat, there: int, out: Array) -> None:
    if me.kind[there]:
        shown = me.arm[there] if me.marks[there] & REVEALED else HIDDEN_ARM
        out[Clue.OURS + shown - ROCK] = ONE
    elif me.enemy[there]:
        out[Clue.THEIRS + me.enemy[there] - ROCK] = ONE


@kernel
def _describe_game(public: Public, me: Seat, out: Array) -> None:
    for arm in range(ROCK, PAPER + 1):
        put(out, Clue.HIDDEN + arm - ROCK, me.hidden[arm] / me.enemy_count)
    for kind in range(ENGINEER, KINDS):
        put(out, Clue.ALIVE + kind - ENGINEER, 4 * me.alive[kind] / me.enemy_count)
    put(out, Clue.GAME + 0, me.enemy_count / me.enemies_at_start)
    put(out, Clue.GAME + 1, public.moves / (4 * me.enemies_at_start))
    out[Clue.GAME + 2] = ONE * (public.rules.arms == 1)
    put(out, Clue.GAME + 3, knowledge.doubt(me))


@kernel
def _is_hidden(public: Public, me: Seat, post: int) -> bool:
    return not public.deploying and me.enemy[post] != 0


@kernel
def _identity(state: State, post: int) -> int:
    other = state.seats[1 - state.actor]
    there = seat.across(state.public, post)
    return int((other.arm[there] - ROCK) * FLAG + other.kind[there] - ENGINEER)


@kernel
def _rearrange(state: State, sources: Array) -> None:
    """Give the enemy piece on each post the identity of the one on `sources[post]`."""
    public = state.public
    other = state.seats[1 - state.actor]
    was = scratch(_PIECES)
    for post in range(len(sources)):
        there = seat.across(public, post)
        was.kind[post] = other.kind[there]
        was.arm[post] = other.arm[there]
    for post in range(len(sources)):
        there = seat.across(public, post)
        other.kind[there] = was.kind[sources[post]]
        other.arm[there] = was.arm[sources[post]]
    if other.fighter.won:  # J9 is under way, and reads it.
        target = public.last[state.mover].target
        there = target if other.side == state.mover else seat.across(public, target)
        other.fighter.kind = other.kind[there]


SECRETS = Secrets(
    lambda game: game.num_actions - EXTRA_ACTIONS,
    (_ARMS, FLAG),
    Clue.width(),
    _describe,
    _is_hidden,
    _identity,
    _rearrange,
    tuple(
        {"preset": preset, "deployment": deployment}
        for preset in ("standard", "standard", "standard", "total", "classic", "classic")
        for deployment in ("random", "players")
    ),
)
