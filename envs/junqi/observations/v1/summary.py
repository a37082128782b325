"""What `features_v1` adds to Junqi's summary. Most of it counts pieces by their plight."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.choices import pick
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, add_up, bit_counts
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, FRONT_ROW, HEADQUARTERS, RAILWAY, ROW, ROWS
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    Grid,
    any_in,
    linked,
    nearness,
    nowhere,
    of_row,
    of_terrain,
    only,
    reached,
    reached_past,
    read,
    size,
    table_of,
    vacant,
    without,
)
from hiddenranks.envs.junqi.observations.v1.relations import (
    FAR,
    FEW_FLIGHTS,
    NEAR,
    STRONG,
    Pieces,
    Relations,
    ours,
    regard,
)
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, FLAG, MARSHAL, MINE, PAPER, ROCK
from hiddenranks.envs.junqi.state import Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put, put_steps

# The first kind of each group, and then one past the last.
_GROUPS = ENGINEER + np.array([0, 1, 3, 4, 6, 7, 8, 9, 10])
_OWN_HALF = table_of(ROW >= FRONT_ROW)


class Summary(Layout):
    CLOCK = 1, "the share of `idle_limit` that the observer has used"
    OWN_KINDS = (
        len(_GROUPS) - 1,
        "its pieces that can move, / (4 x sectors): engineers; lieutenants and captains; majors; "
        "colonels and brigadiers; major generals; generals; marshals; bombs",
    )
    ENEMY_KINDS = len(_GROUPS) - 1, "an estimate of the enemy's, likewise"
    MINES = 2, "its mines, then an estimate of the enemy's, / (4 x sectors)"
    OUTRANKED = 1, "an estimate of the enemies that rank above all its pieces / 2"
    FEW = 2, "its pieces that can move, then the enemy's that may, / 8"
    RAREST = 2, "its ranked pieces of its smallest arm, then an estimate of the enemy's, / 4"
    MATCHUP = (
        1,
        "the chance that a piece of its beats one of the enemy's by arms, less the reverse, x 4",
    )
    CAMPS = 2, "the camps that it holds, then the enemy, / (4 x sectors)"
    ABROAD = 2, "its pieces in the enemy's half, then the reverse, / (4 x sectors)"
    MOVED = 2, "its pieces that have moved, then the enemy's, / (8 x sectors)"
    SPACE = 2, "the empty posts that it reaches, then the enemy, / (16 x sectors)"
    CONTACT = (
        5,
        "its pieces that an enemy can attack, / 8: heavy ones; mines and flags; "
        "ranked ones that no friend of the arm that they beat backs up; ones that no heavy "
        "friend does; and the sum of all their ranks",
    )
    CLOSE = 1, "its pieces that an enemy can attack within two moves / 16"
    TARGETS = (
        4,
        "enemies that are no mines, / 4: those that it can attack; of those, the "
        "ones that no other enemy reaches; and both again for its strong officers",
    )
    STRIKE = (
        3,
        "the nearness to such an enemy of its pieces, of its strong officers, and of "
        "the enemy to it",
    )
    SLACK = 2, "the moves that each side's clock leaves it beyond those, / 4: the observer's first"
    OWN_KNOWN = 2, "its revealed pieces that can move, / 4: those in camps, and those outside"
    OWN_KNOWN_RANK = 1, "the sum of their ranks / 4"
    STALKED = NEAR, "those outside camps with a predator within 1, 2, 3 and 4 moves, / 2"
    AT_BAY = (
        5,
        "those, / 2: that a hidden enemy reaches; that the enemy which moved last does; that any "
        "enemy does and no friend of the arm that they beat; with an enemy within two moves and "
        "no calm move; and with one",
    )
    ENEMY_KNOWN = 2, "known enemies, / 4: those in camps, and those outside"
    ENEMY_KNOWN_RANK = 1, "the sum of their median ranks / 4"
    HUNTED = NEAR, "those outside camps with a hunter within 1, 2, 3 and 4 moves, / 2"
    CORNERED = (
        4,
        "those, / 2: that a hunter reaches and no other enemy does; that no other enemy reaches; "
        "with a hunter within two moves and three flights or fewer; and with none",
    )
    HIDDEN_VICTIMS = 1, "its hidden pieces that a predator of theirs can attack / 4"
    RAID = 3, "an enemy reaches its flag; within two moves; the enemy's nearness to its flags"
    GATES = (
        5,
        "of its gates, the shares that are empty, that hold an enemy, that an enemy reaches, that "
        "a friend reaches; and the mean rank on them",
    )
    GATE_NEAR = (
        3,
        "the nearness to its gates of the enemy, of a known enemy, and of its heavy pieces",
    )
    FLAGS_SHOWN = 2, "the shares of its flags, then of the enemy's, that are shown"
    ASSAULT = 2, "it reaches a suspected flag; its nearness to one"
    SIEGE = (
        3,
        "of the posts beside those, the shares that are empty, that it holds, that it reaches",
    )
    WASTED = 2, "the sum of the ranks of its pieces in headquarters, and its bombs there, a sector"
    FRONT = (
        2,
        "the sum of the ranks in its front row / (4 x sectors), and the engineers there, a sector",
    )
    REAR = 3, "in its two back rows, a sector: mines on the railway / 2, bombs, strong officers"
    ESCORTS = 1, "its bombs beside a strong officer, a sector"
    BEST = (
        6,
        "the highest among the rows of the second `takes`, the first four `threat`, and `stalk`",
    )


@kernel
def summarise(grid: Grid, public: Public, me: Seat, relations: Relations, out: Array) -> None:
    """All but `best`, which the rows supply."""
    _write_material(public, me, relations, out)
    _write_formation(grid, public, relations, out)
    if not public.deploying:
        _write_ground(grid, public, me, relations, out)
        _write_own_known(grid, public, me, relations, out)
        _write_enemy_known(grid, relations, out)
    _write_flags(grid, relations, out)


@kernel
def _ranks(grid: Grid, pieces: Pieces, posts: Lanes) -> float:
    """The sum of our pieces' ranks there, from 0 for an engineer to 1 for a marshal."""
    ranked = posts & ours(pieces, ENGINEER, MARSHAL)
    by_row = nowhere(grid)
    for kind in range(ENGINEER + 1, MARSHAL + 1):
        by_row += bit_counts(ranked & read(pieces.from_kind[kind]))
    return float(add_up(0, by_row) / (MARSHAL - ENGINEER))


@kernel
def _put_size(out: Array, index: int, posts: Lanes, scale: int) -> None:
    put(out, index, size(posts) / max(scale, 1))


@inline
def _tally(out: Array, index: int, holds: bool, scale: int) -> None:
    put_steps(out, index, out[index] + holds * ONE // scale)


@kernel
def _write_material(public: Public, me: Seat, relations: Relations, out: Array) -> None:
    pieces, movers, arms = relations.pieces, read(relations.movers), relations.enemy_arms
    scale, above = 4 * public.rules.arms * public.rules.copies, 0.0
    for group in range(len(_GROUPS) - 1):
        own, theirs = movers & ours(pieces, _GROUPS[group], _GROUPS[group + 1] - 1), 0.0
        for kind in range(_GROUPS[group], _GROUPS[group + 1]):
            theirs += me.alive[kind]
        _put_size(out, Summary.OWN_KINDS + group, own, scale)
        put(out, Summary.ENEMY_KINDS + group, theirs / scale)
    for kind in range(ENGINEER, MARSHAL + 1):
        above += max(me.alive[kind], 0) * (not any_in(movers & ours(pieces, kind, MARSHAL)))
    put(out, Summary.OUTRANKED, above / 2)
    _put_size(out, Summary.MINES, ours(pieces, MINE, MINE), scale)
    put(out, Summary.MINES + 1, me.alive[MINE] / scale)
    _put_size(out, Summary.FEW, movers, 8)
    _put_size(out, Summary.FEW + 1, without(read(pieces.mobile), read(pieces.mines)), 8)
    rarest, ranked, edge = me.own_count, 0, 0.0
    for arm in range(ROCK, PAPER + 1):
        own_count = size(read(relations.ranked[arm]))
        rarest, ranked = min(rarest, own_count), ranked + own_count
        edge += own_count * (arms[seat.prey(arm)] - arms[seat.predator(arm)])
    put(out, Summary.RAREST, rarest / 4)
    put(out, Summary.RAREST + 1, min(arms[ROCK], arms[ROCK + 1], arms[PAPER]) / 4)
    put(out, Summary.MATCHUP, 4 * edge / max(ranked * me.enemy_count, 1))


@kernel
def _write_formation(grid: Grid, public: Public, relations: Relations, out: Array) -> None:
    pieces = relations.pieces
    sectors = public.rules.arms * public.rules.copies
    headquarters, front = of_terrain(grid, HEADQUARTERS), of_row(grid, FRONT_ROW)
    rear = of_row(grid, ROWS - 2) | of_row(grid, ROWS - 1)
    bombs, strong = ours(pieces, BOMB, BOMB), ours(pieces, STRONG, MARSHAL)
    put(out, Summary.WASTED, _ranks(grid, pieces, headquarters) / sectors)
    _put_size(out, Summary.WASTED + 1, bombs & headquarters, sectors)
    put(out, Summary.FRONT, _ranks(grid, pieces, front) / (4 * sectors))
    _put_size(out, Summary.FRONT + 1, front & ours(pieces, ENGINEER, ENGINEER), sectors)
    _put_size(out, Summary.REAR, ours(pieces, MINE, MINE) & of_terrain(grid, RAILWAY), 2 * sectors)
    _put_size(out, Summary.REAR + 1, bombs & rear, sectors)
    _put_size(out, Summary.REAR + 2, strong & rear, sectors)
    _put_size(out, Summary.ESCORTS, bombs & linked(grid, strong), sectors)


@kernel
def _write_ground(grid: Grid, public: Public, me: Seat, relations: Relations, out: Array) -> None:
    pieces = relations.pieces
    sectors = public.rules.arms * public.rules.copies
    movers = read(relations.movers)
    heavy = read(relations.heavy)
    enemies = read(pieces.enemies)
    empty = vacant(grid)
    camps = of_terrain(grid, CAMP)
    home = read(pick(grid.wide, _OWN_HALF)[grid.board])
    reach, enemy_reach = reached(grid, movers), read(relations.from_enemies[0])
    put(out, Summary.CLOCK, public.idle[me.side] / public.rules.idle_limit)
    for side, (its, away, reaches) in enumerate(
        ((movers, without(movers, home), reach), (enemies, enemies & home, enemy_reach))
    ):
        _put_size(out, Summary.CAMPS + side, its & camps, 4 * sectors)
        _put_size(out, Summary.ABROAD + side, away, 4 * sectors)
        _put_size(out, Summary.MOVED + side, its & read(pieces.moved), 8 * sectors)
        _put_size(out, Summary.SPACE + side, reaches & empty, 16 * sectors)

    exposed, unbacked = without(ours(pieces, ENGINEER, FLAG), camps), nowhere(grid)
    contact = exposed & enemy_reach
    for arm in range(ROCK, PAPER + 1):
        unbacked |= without(read(relations.ranked[arm]), read(relations.backed[seat.prey(arm)]))
    _put_size(out, Summary.CONTACT, contact & heavy, 8)
    _put_size(out, Summary.CONTACT + 1, contact & ours(pieces, MINE, FLAG), 8)
    _put_size(out, Summary.CONTACT + 2, contact & unbacked, 8)
    _put_size(out, Summary.CONTACT + 3, without(contact, reached(grid, heavy)), 8)
    put(out, Summary.CONTACT + 4, _ranks(grid, pieces, contact) / 8)
    _put_size(out, Summary.CLOSE, exposed & read(relations.from_enemies[1]), 16)

    strong, targets = (
        heavy & ours(pieces, STRONG, MARSHAL),
        without(read(relations.targets), read(pieces.mines)),
    )
    for place, hit in enumerate((targets & reach, targets & reached(grid, strong))):
        _put_size(out, Summary.TARGETS + 2 * place, hit, 4)
        _put_size(out, Summary.TARGETS + 2 * place + 1, without(hit, enemy_reach), 4)
    near = (
        nearness(relations.to_targets, movers),
        nearness(relations.from_enemies, exposed & movers),
    )
    out[Summary.STRIKE], out[Summary.STRIKE + 2] = near
    out[Summary.STRIKE + 1] = nearness(relations.to_targets, strong)
    for enemy in range(2):
        moves = FAR + 1 - near[enemy] * FAR // ONE
        put(out, Summary.SLACK + enemy, (seat.clock(public, me.side ^ enemy) - moves) / 4)


@kernel
def _write_own_known(
    grid: Grid, public: Public, me: Seat, relations: Relations, out: Array
) -> None:
    pieces = relations.pieces
    empty = vacant(grid)
    camps, revealed = of_terrain(grid, CAMP), read(pieces.revealed) & read(relations.movers)
    enemy_reach = read(relations.from_enemies[0])
    _put_size(out, Summary.OWN_KNOWN, revealed & camps, 4)
    _put_size(out, Summary.OWN_KNOWN + 1, without(revealed, camps), 4)
    put(out, Summary.OWN_KNOWN_RANK, _ranks(grid, pieces, revealed) / 4)
    for row in range(ROWS):
        columns = int(pieces.revealed[row] & relations.movers[row])
        while columns:
            column = lowest(columns)
            columns = without_lowest(columns)
            post = row * public.rules.width + column
            here = without(only(grid, post), camps)
            if not any_in(here):
                continue
            foes = relations.regards[regard(relations, row, column)]
            for ring in range(NEAR):
                _tally(
                    out, Summary.STALKED + ring, any_in(here & read(foes.from_predators[ring])), 2
                )
            backed = read(relations.backed[seat.prey(me.arm[post])])
            _tally(out, Summary.AT_BAY, any_in(here & read(relations.from_hidden)), 2)
            _tally(out, Summary.AT_BAY + 1, any_in(here & read(relations.from_latest)), 2)
            _tally(out, Summary.AT_BAY + 2, any_in(without(here & enemy_reach, backed)), 2)
            if any_in(here & read(relations.from_enemies[1])):
                watched = without(reached_past(grid, read(pieces.mobile), here), camps)
                flights = size(without(reached(grid, here) & empty, watched))
                _tally(out, Summary.AT_BAY + 3, flights == 0, 2)
                _tally(out, Summary.AT_BAY + 4, flights == 1, 2)


@kernel
def _write_enemy_known(grid: Grid, relations: Relations, out: Array) -> None:
    ranks, victims = 0, nowhere(grid)
    for index in range(relations.known_count):
        enemy = relations.known[index]
        hunters = read(enemy.hunters)
        ranks += enemy.rank - ENGINEER
        victims |= read(enemy.victims) & read(enemy.rings[0])
        _tally(out, Summary.ENEMY_KNOWN + (not enemy.sheltered), True, 4)
        if enemy.sheltered:
            continue
        for ring in range(NEAR):
            _tally(out, Summary.HUNTED + ring, any_in(hunters & read(enemy.rings[ring])), 2)
        loose = not any_in(read(enemy.post) & read(relations.from_enemies[0]))
        _tally(out, Summary.CORNERED, loose and any_in(hunters & read(enemy.rings[0])), 2)
        _tally(out, Summary.CORNERED + 1, loose, 2)
        if any_in(hunters & read(enemy.rings[1])):
            flights = size(read(enemy.flights))
            _tally(out, Summary.CORNERED + 2, flights <= FEW_FLIGHTS, 2)
            _tally(out, Summary.CORNERED + 3, flights == 0, 2)
    put(out, Summary.ENEMY_KNOWN_RANK, ranks / (4 * (MARSHAL - ENGINEER)))
    safe = read(relations.pieces.revealed) | of_terrain(grid, CAMP)
    _put_size(out, Summary.HIDDEN_VICTIMS, without(victims, safe), 4)


@kernel
def _write_flags(grid: Grid, relations: Relations, out: Array) -> None:
    pieces = relations.pieces
    empty = vacant(grid)
    mobile, movers, gates = read(pieces.mobile), read(relations.movers), read(relations.gates)
    reach, flags, suspects = (
        reached(grid, movers),
        ours(pieces, FLAG, FLAG),
        read(pieces.flags),
    )
    for ring in range(2):
        out[Summary.RAID + ring] = ONE * any_in(mobile & read(relations.to_home[ring]))
    out[Summary.RAID + 2] = nearness(relations.to_home, mobile)
    for place, posts in enumerate((empty, mobile, read(relations.from_enemies[0]), reach)):
        _put_size(out, Summary.GATES + place, gates & posts, size(gates))
    put(out, Summary.GATES + 4, _ranks(grid, pieces, gates) / max(size(gates), 1))
    for place, posts in enumerate((mobile, mobile & read(pieces.known), read(relations.heavy))):
        out[Summary.GATE_NEAR + place] = nearness(relations.to_gates, posts)
    _put_size(out, Summary.FLAGS_SHOWN, flags & read(pieces.shown), size(flags))
    _put_size(out, Summary.FLAGS_SHOWN + 1, suspects & read(pieces.shown), size(suspects))
    out[Summary.ASSAULT] = ONE * any_in(reach & suspects)
    out[Summary.ASSAULT + 1] = nearness(relations.to_flags, movers)
    beside = linked(grid, suspects)
    for place, posts in enumerate((empty, movers, reach)):
        _put_size(out, Summary.SIEGE + place, beside & posts, size(beside))
