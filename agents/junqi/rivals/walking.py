"""Sending one piece at a time toward a flag, by the cheapest path."""

from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Float, Int8, Int16, Record, dtype_of
from hiddenranks.envs.junqi.beliefs.odds import odds
from hiddenranks.envs.junqi.board import (
    CAMP,
    HEADQUARTERS,
    MOST_POSTS,
    NEIGHBOURS,
    RAILWAY,
    ROW,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import FLAG
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import MOVED, Public, Seat

# Costs are whole numbers, so that every processor finds the same path.
_MOVE = 10
_BY_RAIL = 4  # a post, since one move may pass several
_BLOCKED = 1 << 20
_HOPELESS = 0.95  # a probability of losing
_RUNNERS = 3  # that it looks for a path for

CostByPost: TypeAlias = Annotated[Array, np.int32, MOST_POSTS]


class Walk(Record):
    """Which pieces go, and by what way. With no kinds, none does."""

    lowest: Int8  # of the kinds that go
    highest: Int8
    start: Int16  # the moves of the game before the first sets out
    rank: Float  # how many rows further back it looks for a piece that is one rank higher
    fear: Float  # the moves of detour that it would make to avoid a fight that it must lose
    # From earlier games, if it remembers them. Both are in moves, for a piece that has not moved.
    danger: Annotated[Array, np.float32, MOST_POSTS]  # added to the cost of attacking it
    doubt: Annotated[Array, np.float32, MOST_POSTS]  # added to the cost of taking it for a flag


class _Map(Record):
    entering: CostByPost
    to_go: CostByPost  # once it stands there


_MAP = dtype_of(_Map)


@kernel
def runner(walk: Walk, public: Public, me: Seat, legal: Array) -> int:
    """The post of the piece to send on, or NOBODY."""
    listed = scratch(moves.POSTS).list
    count = bits.list_members(legal, listed)
    for _ in range(_RUNNERS):
        best = NOBODY
        best_worth = 0.0
        for index in range(count):
            post = listed[index]
            if post == NOBODY or not walk.lowest <= me.kind[post] <= walk.highest:
                continue
            worth = walk.rank * me.kind[post] - ROW[public.rules.board, post]
            worth += 0.5 * (me.marks[post] & MOVED != 0)  # The one that is under way goes on.
            if best == NOBODY or worth > best_worth:
                best = index
                best_worth = worth
        if best == NOBODY:
            break
        if next_step(walk, public, me, listed[best]) != NOBODY:
            return int(listed[best])
        listed[best] = NOBODY
    return NOBODY


@kernel
def next_step(walk: Walk, public: Public, me: Seat, source: int) -> int:
    """Where the piece on `source` goes next, or NOBODY if it has no way to any flag."""
    if not walk.lowest <= me.kind[source] <= walk.highest:
        return NOBODY
    costs = scratch(_MAP)
    _price_posts(walk, public, me, source, costs)
    _spread(public, costs)
    found = scratch(moves.POSTS)
    best = NOBODY
    best_cost = _BLOCKED
    for index in range(moves.list_destinations(public, me, source, found)):
        target = found.list[index]
        cost = costs.entering[target] + costs.to_go[target]
        if cost < best_cost and costs.to_go[target] < costs.to_go[source]:
            best = target
            best_cost = cost
    return best


@kernel
def _price_posts(walk: Walk, public: Public, me: Seat, source: int, costs: _Map) -> None:
    """What it costs this piece to enter each post, and to end its way there."""
    for post in range(public.rules.posts):
        terrain = TERRAIN[public.rules.board, post]
        may_be_flag = me.enemy[post] != 0 and bits.has(me.suspects[post], FLAG)
        cost = _BY_RAIL if terrain == RAILWAY else _MOVE
        if me.kind[post] or (terrain == HEADQUARTERS and not may_be_flag):
            cost = _BLOCKED
        elif me.enemy[post]:
            win, loss, _, _ = odds(public, me, source, post)
            risk = walk.fear * (1 - win) + walk.danger[post] * (me.marks[post] & MOVED == 0)
            is_open = terrain != CAMP and loss < _HOPELESS
            cost = _MOVE + int(_MOVE * max(risk, 0.0)) if is_open else _BLOCKED
        costs.entering[post] = cost
        costs.to_go[post] = int(_MOVE * walk.doubt[post]) if may_be_flag else _BLOCKED


@kernel
def _spread(public: Public, costs: _Map) -> None:
    """Bellman and Ford's shortest paths. The flags lie at the low posts, so few rounds do."""
    changed = True
    while changed:
        changed = False
        for post in range(public.rules.posts):
            for there in NEIGHBOURS[public.rules.board, post]:
                if there == NOBODY:
                    break
                cost = costs.entering[there] + costs.to_go[there]
                if cost < costs.to_go[post]:
                    costs.to_go[post] = cost
                    changed = True
