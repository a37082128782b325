"""How near each side is to the other's flags, if its attacks on the way all win.

Two enemy pieces get a closer look: the *raider*, which is nearest our flags, and the *latest*,
which made the enemy's last move.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, store
from hiddenranks.envs.jit.intrinsics.memory import scratch, wipe
from hiddenranks.envs.jit.structs import Record
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    Bitboard,
    Grid,
    any_in,
    dtypes_of,
    expand,
    expand_through,
    first_in,
    if_any,
    nearness,
    nowhere,
    of_terrain,
    only,
    reached,
    read,
    size,
    vacant,
    without,
)
from hiddenranks.envs.junqi.observations.v1.relations import FAR, FarRings, Relations, ours
from hiddenranks.envs.junqi.observations.v2 import fights
from hiddenranks.envs.junqi.observations.v2.fights import ByKind
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, FLAG, HIDDEN_ARM, KINDS, MINE, PAPER, ROCK
from hiddenranks.envs.junqi.state import Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put

RAIDER, LATEST = range(2)
FOES = 2
_STOPS = 0.75  # the least chance of killing a foe with which a piece counts as its stopper


class Threat(Layout):
    NEARNESS = (
        3,
        "its nearness to the observer's flags through any pieces, through all but mines, and "
        "through all but mines and stoppers",
    )
    RANK = 2, "its least rank, and its mean rank"
    KIND = 2, "the chance that it is an engineer, and a bomb"
    STATE = 3, "its arm is public; it is in a camp; it made the enemy's last move"
    STOPPERS = (
        4,
        "its nearness to a stopper; the stoppers on its way / 2, those that reach its way / 2, "
        "and whether one can attack it",
    )
    VICTIMS = 1, "the observer's pieces that it can attack and that are no stoppers / 2"


THREAT_WIDTH = Threat.width()


class Foe(Record):
    """All zeros if there is no such piece."""

    post: Bitboard
    rings: FarRings
    way: Bitboard  # the posts on its shortest ways to our flags, through all but mines
    watch: Bitboard  # the posts that reach those
    # As features, by the arm and kind of our piece: that its attack wins, and that the foe dies.
    odds: Annotated[Array, np.int8, PAPER + 1, KINDS, 2]
    spare: Annotated[Array, np.int8, 16]  # so that no vector straddles a cache line


class Raids(Record):
    # Each pair goes through any pieces, and then through all but mines or what may be mines.
    to_home: FarRings
    to_home_unmined: FarRings
    to_flags: FarRings
    to_flags_unmined: FarRings
    onward: FarRings  # room for a foe's
    foes: Annotated[Sequence[Foe], Foe, FOES]


RAIDS = dtypes_of(Raids)


@kernel
def find(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    weights: ByKind,
    raids: Raids,
    threats: Array,
) -> None:
    """Fill in `raids`, and write each foe's `Threat`."""
    pieces = relations.pieces
    out_of_play = of_terrain(grid, CAMP) | of_terrain(grid, HEADQUARTERS)
    past_ours = vacant(grid) | without(ours(pieces, ENGINEER, MINE), out_of_play)
    past_unmined = without(past_ours, ours(pieces, MINE, MINE))
    home = ours(pieces, FLAG, FLAG)
    expand_through(grid, home, past_ours, raids.to_home)
    expand_through(grid, home, past_unmined, raids.to_home_unmined)

    past_theirs = vacant(grid) | without(read(pieces.enemies), out_of_play)
    flags = read(pieces.flags)
    expand_through(grid, flags, past_theirs, raids.to_flags)
    expand_through(grid, flags, without(past_theirs, read(pieces.mines)), raids.to_flags_unmined)

    for number in range(FOES):
        foe = raids.foes[number]
        chosen = _raiders(grid, relations, raids) if number == RAIDER else read(relations.latest)
        if any_in(chosen):
            post = first_in(chosen, public.rules.width, foe.post)
            out = threats[number * THREAT_WIDTH :]
            stoppers = _size_up(grid, public, me, relations, weights, post, foe, out)
            _trace(grid, relations, raids, past_unmined, stoppers, foe, out)
        else:
            wipe(foe)


@inline
def _raiders(grid: Grid, relations: Relations, raids: Raids) -> Lanes:
    """Of the enemies nearest our flags, those that have done most to show that they are coming."""
    pieces = relations.pieces
    nearest = nowhere(grid)
    for ring in range(FAR):
        if not any_in(nearest):
            nearest = read(pieces.mobile) & read(raids.to_home[ring])
    for sign in (relations.latest, pieces.known, pieces.moved):
        if any_in(nearest & read(sign)):
            nearest &= read(sign)
    return nearest


@kernel
def _size_up(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    weights: ByKind,
    post: int,
    foe: Foe,
    out: Array,
) -> Lanes:
    """What the piece on `post` may be. Returns its stoppers."""
    pieces = relations.pieces
    here = only(grid, post)
    store(foe.post, 0, here)
    guess = scratch(fights.BY_KIND)
    fights.guess_kind(me, weights, post, guess)
    put(out, Threat.RANK, fights.least_rank(me, post))
    put(out, Threat.RANK + 1, fights.mean_rank(guess))
    put(out, Threat.KIND, guess.of[ENGINEER])
    put(out, Threat.KIND + 1, guess.of[BOMB])
    out[Threat.STATE] = if_any(here & read(pieces.known))
    out[Threat.STATE + 1] = if_any(here & of_terrain(grid, CAMP))
    out[Threat.STATE + 2] = if_any(here & read(relations.latest))

    stoppers = nowhere(grid)
    foe.odds.fill(0)
    is_known = me.enemy[post] != HIDDEN_ARM
    for kind in range(ENGINEER, MINE):
        win = loss = 0.0
        for arm in range(ROCK, ROCK + public.rules.arms):
            if is_known or arm == ROCK:  # Otherwise all arms fare alike.
                win, loss, _ = fights.assess(public, me, arm, kind, post, guess)
            foe.odds[arm, kind, 0] = int(ONE * win + 0.5)
            foe.odds[arm, kind, 1] = int(ONE * (1 - loss) + 0.5)
            if 1 - loss >= _STOPS:
                stoppers |= ours(pieces, kind, kind) & read(pieces.of_arm[arm])
    found: Lanes = stoppers & read(relations.movers)
    return found


@kernel
def _trace(
    grid: Grid,
    relations: Relations,
    raids: Raids,
    past_unmined: Lanes,
    stoppers: Lanes,
    foe: Foe,
    out: Array,
) -> None:
    """Where the foe can go, and what stands in its way."""
    here = read(foe.post)
    camps = of_terrain(grid, CAMP)
    expand(grid, here, foe.rings)
    out[Threat.NEARNESS] = nearness(raids.to_home, here)
    unmined = out[Threat.NEARNESS + 1] = nearness(raids.to_home_unmined, here)
    way = nowhere(grid)
    if unmined:
        moves = FAR + 1 - unmined * FAR // ONE
        step = here
        for left in range(moves - 1, 0, -1):
            step = reached(grid, step) & past_unmined & read(raids.to_home_unmined[left - 1])
            way |= step
        expand_through(grid, here, without(past_unmined, stoppers), raids.onward)
        out[Threat.NEARNESS + 2] = nearness(raids.onward, ours(relations.pieces, FLAG, FLAG))
    watch = reached(grid, without(way, camps))
    store(foe.way, 0, way)
    store(foe.watch, 0, watch)

    reach = read(foe.rings[0])
    out[Threat.STOPPERS] = nearness(foe.rings, stoppers)
    put(out, Threat.STOPPERS + 1, size(stoppers & way) / 2)
    put(out, Threat.STOPPERS + 2, size(stoppers & watch) / 2)
    out[Threat.STOPPERS + 3] = if_any(stoppers & reach) * any_in(without(here, camps))
    victims = without(read(relations.movers) & reach, stoppers | camps)
    put(out, Threat.VICTIMS, size(victims) / 2)
