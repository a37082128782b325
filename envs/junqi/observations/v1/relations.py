"""Which pieces can come at which, and in how many moves, as far as one side knows.

A *known* enemy is one whose arm is public. It is *prey* to our pieces that would probably beat it,
its *hunters*, and a *predator* to those that it would probably beat.
"""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, load, packed, store
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK
from hiddenranks.envs.jit.structs import NOBODY, Bool, Int64, Record
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, STATIONARY
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, ROWS, TERRAIN
from hiddenranks.envs.junqi.observations.guesses import RANKED
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    LANES,
    Bitboard,
    Grid,
    any_in,
    dtypes_of,
    expand,
    find_ways,
    linked,
    nowhere,
    of_terrain,
    only,
    reached,
    reached_past,
    read,
    size,
    vacant,
    without,
)
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
    PAPER,
    ROCK,
)
from hiddenranks.envs.junqi.state import MOVED, REVEALED, SHOWN, Public, Seat

NEAR, FAR = 4, 8  # moves
STRONG = MARSHAL - 2  # a major general
MOST_KNOWN = 32
FEW_FLIGHTS = 3
_REGARDS = 16

NearRings: TypeAlias = Annotated[Array, np.int32, NEAR, LANES]
FarRings: TypeAlias = Annotated[Array, np.int32, FAR, LANES]
ByArm: TypeAlias = Annotated[Array, np.int32, PAPER + 1, LANES]


class Pieces(Record):
    from_kind: Annotated[Array, np.int32, KINDS + 1, LANES]  # ours, of this kind or a later one
    of_arm: ByArm
    enemies: Bitboard
    known: Bitboard
    mobile: Bitboard  # enemies that may be able to move
    mines: Bitboard  # that may be mines
    flags: Bitboard  # that may be flags
    moved: Bitboard  # These three marks are of both sides.
    revealed: Bitboard
    shown: Bitboard


class Known(Record):
    post: Bitboard
    rings: NearRings
    hunters: Bitboard
    victims: Bitboard
    flights: Bitboard  # where it can go that no hunter reaches
    net: Bitboard  # if those are few: where a hunter would cut one off
    trap: Bitboard  # and where it would cut off all
    rank: Int64  # its median kind
    sheltered: Bool
    spare: Annotated[Array, np.int8, 55]  # so that no vector straddles a cache line


class Regard(Record):
    """The known enemies, as they concern one piece of ours."""

    prey: Bitboard
    predators: Bitboard
    to_prey: NearRings
    from_predators: NearRings
    to_loose: Bitboard  # the posts that reach prey that no other enemy reaches
    to_others: Bitboard  # and those that reach a known enemy that is no prey
    fork: Bitboard
    net: Bitboard
    trap: Bitboard
    cornered: Bitboard  # prey with no flight


class Relations(Record):
    pieces: Pieces
    beside_shelter: Bitboard  # the posts linked to an empty camp
    movers: Bitboard  # ours
    ranked: ByArm  # of those
    backed: ByArm  # the posts that those reach
    supporting: ByArm  # where a piece of this arm would back up one in contact that lacks it
    heavy: Bitboard  # our bombs and strong officers
    targets: Bitboard  # enemies that can be attacked
    latest: Bitboard  # the enemy that moved last
    from_latest: Bitboard  # and what it reaches
    from_hidden: Bitboard
    to_lone: Bitboard  # the posts that reach a hidden enemy that no other enemy reaches
    gates: Bitboard  # the posts beside our flags
    raid: Bitboard  # the empty posts on the enemy's shortest ways to our flags
    to_raider: Bitboard  # the posts that reach the enemies nearest a gate
    from_enemies: FarRings
    to_targets: FarRings  # but not those that may be mines or flags
    to_flags: FarRings
    to_home: FarRings
    to_gates: NearRings
    known: Annotated[Sequence[Known], Known, MOST_KNOWN]
    regards: Annotated[Sequence[Regard], Regard, _REGARDS]
    regard_keys: Annotated[Array, np.int64, _REGARDS]
    regards_made: Int64  # as bits
    known_count: Int64
    enemy_arms: Annotated[Array, np.float64, PAPER + 1]  # an estimate of its pieces of each


RELATIONS = dtypes_of(Relations)


@inline
def ours(pieces: Pieces, lowest_kind: int, highest_kind: int) -> Lanes:
    return without(read(pieces.from_kind[lowest_kind]), read(pieces.from_kind[highest_kind + 1]))


@kernel
def _sort(public: Public, me: Seat, out: Pieces) -> None:
    width = public.rules.width
    columns = (1 << width) - 1
    wipe(out)
    for row in range(ROWS):  # A block holds the widest row. What spills over is cut off below.
        kinds = load(me.kind, row * width, BLOCK)
        for kind in range(ENGINEER, KINDS):
            out.from_kind[kind, row] = packed(kinds >= kind)
        arms = load(me.arm, row * width, BLOCK)
        for arm in range(ROCK, PAPER + 1):
            out.of_arm[arm, row] = packed(arms == arm)
        enemy = load(me.enemy, row * width, BLOCK)
        out.enemies[row] = packed(enemy != 0)
        out.known[row] = packed(enemy != HIDDEN_ARM)
        suspects = load(me.suspects, row * width, BLOCK)
        out.mobile[row] = packed(suspects & (ANY_KIND & ~STATIONARY) != 0)
        out.mines[row] = packed(suspects & 1 << MINE != 0)
        out.flags[row] = packed(suspects & 1 << FLAG != 0)
        marks = load(me.marks, row * width, BLOCK)
        out.moved[row] = packed(marks & MOVED != 0)
        out.revealed[row] = packed(marks & REVEALED != 0)
        out.shown[row] = packed(marks & SHOWN != 0)
    for kind in range(ENGINEER, KINDS):
        store(out.from_kind[kind], 0, read(out.from_kind[kind]) & columns)
    for arm in range(ROCK, PAPER + 1):
        store(out.of_arm[arm], 0, read(out.of_arm[arm]) & columns)
    for stored in (out.enemies, out.moved, out.revealed, out.shown):
        store(stored, 0, read(stored) & columns)
    for stored in (out.known, out.mobile, out.mines, out.flags):
        store(stored, 0, read(stored) & read(out.enemies))


@kernel
def relate(grid: Grid, public: Public, me: Seat, out: Relations) -> None:
    """It also finds the grid's ways. A headquarters, which no piece leaves, is never vacant."""
    pieces = out.pieces
    _sort(public, me, pieces)
    camps, headquarters = of_terrain(grid, CAMP), of_terrain(grid, HEADQUARTERS)
    enemies, own = read(pieces.enemies), ours(pieces, ENGINEER, FLAG)
    empty = without(linked(grid, nowhere(grid) ^ -1), own | enemies | headquarters)
    movers = without(ours(pieces, ENGINEER, MOBILE_FLAG), headquarters)
    mobile, targets = without(read(pieces.mobile), headquarters), without(enemies, camps)
    store(pieces.mobile, 0, mobile)
    find_ways(grid, empty)
    store(out.beside_shelter, 0, linked(grid, empty & camps))
    store(out.movers, 0, movers)
    store(out.heavy, 0, movers & ours(pieces, STRONG, BOMB))
    store(out.targets, 0, targets)

    expand(grid, mobile, out.from_enemies)
    expand(grid, without(targets, read(pieces.mines)), out.to_targets)
    expand(grid, read(pieces.flags), out.to_flags)
    contact, hidden = read(out.from_enemies[0]), without(mobile, read(pieces.known))
    store(out.from_hidden, 0, reached(grid, hidden))
    lone = without(hidden & targets, contact | read(pieces.mines))
    store(out.to_lone, 0, reached(grid, lone))
    last, latest = public.last[1 - me.side], nowhere(grid)
    if last.source != NOBODY:
        latest = only(grid, seat.across(public, last.target)) & mobile
    store(out.latest, 0, latest)
    store(out.from_latest, 0, reached(grid, latest))

    for arm in range(ROCK, PAPER + 1):
        ranked = movers & ours(pieces, ENGINEER, MARSHAL) & read(pieces.of_arm[arm])
        store(out.ranked[arm], 0, ranked)
        store(out.backed[arm], 0, reached(grid, ranked))
        out.enemy_arms[arm] = max(me.hidden[arm], 0)
    for arm in range(ROCK, PAPER + 1):
        wards = without(read(out.ranked[seat.predator(arm)]), camps | read(out.backed[arm]))
        store(out.supporting[arm], 0, reached(grid, wards & contact))
    _watch_home(grid, out)

    out.known_count = 0
    out.regards_made = 0
    for row in range(ROWS - 1, -1, -1):  # from home
        columns = int(pieces.known[row])
        while columns and out.known_count < MOST_KNOWN:
            post, columns = row * public.rules.width + lowest(columns), without_lowest(columns)
            out.enemy_arms[me.enemy[post]] += 1
            if TERRAIN[grid.board, post] != HEADQUARTERS:
                _size_up(grid, public, me, out, post, out.known[out.known_count])
                out.known_count += 1


@kernel
def _watch_home(grid: Grid, out: Relations) -> None:
    flags = ours(out.pieces, FLAG, FLAG)
    mobile = read(out.pieces.mobile)
    gates, raid, raiders = linked(grid, flags), nowhere(grid), nowhere(grid)
    store(out.gates, 0, gates)
    expand(grid, flags, out.to_home)
    expand(grid, gates, out.to_gates)
    for moves in range(FAR):
        if any_in(read(out.to_home[moves]) & mobile):
            for made in range(moves):
                raid |= read(out.from_enemies[made]) & read(out.to_home[moves - 1 - made])
            break
    store(out.raid, 0, raid & vacant(grid))
    for ring in range(NEAR):
        if not any_in(raiders):
            raiders = mobile & (gates | read(out.to_gates[ring]))
    store(out.to_raider, 0, reached(grid, raiders))


@inline
def _median_rank(me: Seat, suspects: int) -> int:
    half = 0.0
    for kind in range(ENGINEER, MARSHAL + 1):
        half += 0.5 * has(suspects, kind) * max(me.alive[kind], 0.25)
    for kind in range(ENGINEER, MARSHAL):
        half -= has(suspects, kind) * max(me.alive[kind], 0.25)
        if half < 0:
            return kind
    return MARSHAL


@kernel
def _size_up(
    grid: Grid, public: Public, me: Seat, relations: Relations, post: int, out: Known
) -> None:
    pieces = relations.pieces
    arm = me.enemy[post]
    suspects = me.suspects[post]
    here = only(grid, post)
    empty = vacant(grid)
    movers = read(relations.movers)
    out.rank, out.sheltered = _median_rank(me, suspects), TERRAIN[grid.board, post] == CAMP
    kin, bombs = read(relations.ranked[arm]), ours(pieces, BOMB, BOMB)
    hunters = read(relations.ranked[seat.predator(arm)]) | ours(pieces, MOBILE_FLAG, MOBILE_FLAG)
    hunters |= kin & read(pieces.from_kind[out.rank + 1])
    victims = read(relations.ranked[seat.prey(arm)]) | without(
        kin, read(pieces.from_kind[out.rank])
    )
    if out.rank >= STRONG:
        hunters |= bombs
    if not suspects & RANKED:
        hunters = victims = movers  # a mobile flag, whose fights go by the round
    if has(suspects, MINE):
        hunters = nowhere(grid)
        if not suspects & RANKED:
            hunters, victims = ours(pieces, ENGINEER, ENGINEER) | bombs, nowhere(grid)
    hunters &= movers
    store(out.post, 0, here)
    store(out.hunters, 0, hunters)
    store(out.victims, 0, victims & _if_mobile(grid, pieces, here))
    expand(grid, here, out.rings)
    covered = without(reached_past(grid, hunters, here), of_terrain(grid, CAMP))
    store(
        out.flights,
        0,
        without(read(out.rings[0]) & empty & _if_mobile(grid, pieces, here), covered),
    )
    _cut_off(grid, public, out)


@inline
def _if_mobile(grid: Grid, pieces: Pieces, here: Lanes) -> Lanes:
    """Every post, or none."""
    everywhere: Lanes = nowhere(grid) - any_in(here & read(pieces.mobile))
    return everywhere


@inline
def _cut_off(grid: Grid, public: Public, out: Known) -> None:
    net = trap = nowhere(grid)
    if size(read(out.flights)) <= FEW_FLIGHTS:
        trap = read(out.rings[0])
        for row in range(ROWS):
            columns = int(out.flights[row])
            while columns:
                flight, columns = (
                    row * public.rules.width + lowest(columns),
                    without_lowest(columns),
                )
                cutting = only(grid, flight)
                if TERRAIN[grid.board, flight] != CAMP:
                    cutting |= reached(grid, cutting)
                net, trap = net | cutting, trap & cutting
    store(out.net, 0, net)
    store(out.trap, 0, trap)


@inline
def _add(stored: Array, posts: Lanes) -> None:
    store(stored, 0, read(stored) | posts)


@kernel
def regard(relations: Relations, row: int, column: int) -> int:
    """Which of `relations.regards` is that of our piece on this post. Most pieces share one."""
    hunted = 0  # the known enemies, as bits
    feared = 0
    left = (1 << relations.known_count) - 1
    while left:  # A `for` would be compiled to gathers, which are slower.
        index = lowest(left)
        left = without_lowest(left)
        enemy = relations.known[index]
        hunted |= (enemy.hunters[row] >> column & 1) << index
        feared |= (enemy.victims[row] >> column & 1) << index
    key = hunted << MOST_KNOWN | feared
    found = packed(load(relations.regard_keys, 0, _REGARDS) == key) & relations.regards_made
    if found:
        return lowest(found)
    place = lowest(~relations.regards_made | 1 << _REGARDS - 1)  # The last is made over and over.
    relations.regards_made |= 1 << place
    relations.regard_keys[place] = key
    _make_regard(relations, hunted, feared, relations.regards[place])
    return place


@kernel
def _make_regard(relations: Relations, hunted: int, feared: int, out: Regard) -> None:
    wipe(out)
    while feared:
        enemy = relations.known[lowest(feared)]
        feared = without_lowest(feared)
        _add(out.predators, read(enemy.post))
        for ring in range(NEAR):
            _add(out.from_predators[ring], read(enemy.rings[ring]))
    for index in range(relations.known_count):
        enemy = relations.known[index]
        post = read(enemy.post)
        beside = read(enemy.rings[0])
        if enemy.sheltered:
            continue
        if not has(hunted, index):
            _add(out.to_others, beside)
            continue
        _add(out.prey, post)
        _add(out.fork, beside & read(out.to_prey[0]))
        _add(out.net, read(enemy.net))
        _add(out.trap, read(enemy.trap))
        for ring in range(NEAR):
            _add(out.to_prey[ring], read(enemy.rings[ring]))
        if not any_in(post & read(relations.from_enemies[0])):
            _add(out.to_loose, beside)
        if not any_in(read(enemy.flights)):
            _add(out.cornered, post)
