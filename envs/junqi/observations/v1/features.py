"""Junqi's `features_v1`: each row and the summary of `features`, and then more."""

from typing import Annotated

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.choices import pick
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    load,
    maximum,
    rearranging,
    repeated,
    store,
)
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Int64, Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, COLUMN, RAILWAY, ROW, ROWS, SECTORS, TERRAIN
from hiddenranks.envs.junqi.observations import features as first
from hiddenranks.envs.junqi.observations.summary import Summary as FirstSummary
from hiddenranks.envs.junqi.observations.v1 import deployment
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    NARROW,
    WAYS,
    WIDE,
    WIDEST_NARROW,
    Bitboard,
    Grid,
    any_in,
    dtypes_of,
    find_ways,
    if_any,
    nearness,
    nearness_of_post,
    of_terrain,
    only,
    reached,
    reached_past,
    reached_round_corners,
    read,
    size,
    vacant,
    without,
)
from hiddenranks.envs.junqi.observations.v1.relations import (
    RELATIONS,
    Regard,
    Relations,
    regard,
    relate,
)
from hiddenranks.envs.junqi.observations.v1.summary import Summary, summarise
from hiddenranks.envs.junqi.pieces import ENGINEER, KINDS, MARSHAL, NO_FIGHT, PAPER, ROCK
from hiddenranks.envs.junqi.state import MOVE, PLACE, Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put, put_steps


class Feature(Layout):
    PLACE = (
        6,
        "the piece's post is in a sector's edge column, in its centre column, in the front row, in "
        "the second row from home, in the home row; its distance from the middle column, 0 to 1",
    )
    ENEMY_ARMS = (
        3,
        "the enemy's estimated share of pieces of its own arm, of the arm that it "
        "beats, and of the arm that beats it, x 2",
    )
    OUTRANKS = 1, "the estimated share of the enemy's ranked pieces that rank below it"
    SURROUNDINGS = deployment.Surroundings.width(), "when placing or choosing: its surroundings"
    LATEST = 1, "it made the observer's last move, and that was no attack"
    ENEMY_NEAR = 1, "its nearness to an enemy that may move"
    PREY_NEAR = 1, "its nearness to prey"
    PREDATOR_NEAR = 1, "its nearness to a predator"
    MENACED = 3, "it can be attacked by a predator, by a hidden enemy, by the enemy that moved last"
    BACKING = (
        3,
        "its post is reached by a friend of the arm that it beats, by one of the arm "
        "that beats it, by a heavy friend",
    )
    SUPPORTING = 1, "it reaches a friend of the arm that beats it, which an enemy can attack"
    FLIGHTS = 1, "its calm moves / 4"
    PINNED = 1, "if it left, an enemy would newly reach a revealed friend or a gate"
    HOME_NEAR = 1, "its nearness to the observer's flags"
    BARRING = 1, "the nearness of an enemy to those flags by way of its post, were that empty"
    WATCHING = 1, "it reaches a gate"
    FLAG_NEAR = 1, "its nearness to a suspected enemy flag"
    TARGETS = 1, "the enemies that it attacks / 2. For a pick, each feature below is of any move"
    LONE = 1, "no other enemy reaches the target"
    TAKES = 3, "the target is prey, prey that no other enemy reaches, prey with no flight"
    TARGET_MOVED = 2, "the target has moved, and made the enemy's last move"
    CHASER = (
        2,
        "the target is hidden, and has just come to reach a revealed friend of the piece's own "
        "arm, or of the arm that beats it",
    )
    AFTER_A_WIN = (
        4,
        "the target's post is beside an empty camp; prey, a predator, a heavy friend reaches it",
    )
    RAIDER = 2, "the target's nearness to the observer's flags, and to their gates"
    UNDOES = 1, "it is a quiet move back to where the observer's last move began"
    REFUGE = (
        4,
        "it is safe; calm; calm with no enemy within two moves; safe with no predator within two",
    )
    THREAT = (
        5,
        "it is safe, and then reaches prey; prey that no other enemy reaches; two of them; prey "
        "that has no flight left. It is calm, and then reaches prey",
    )
    NET = 1, "it is safe, and cuts off a flight of prey that has three or fewer"
    STALK = 1, "the nearness to prey of where a safe move ends"
    BLUFF = 1, "it is safe, and then reaches a known enemy that is no prey"
    AMBUSH = 1, "it is safe, and then reaches a hidden enemy that no other enemy reaches"
    COVERED = (
        1,
        "it is safe, and ends where an enemy reaches and so does a friend of the arm that it beats",
    )
    SUPPORT = (
        1,
        "it is safe, and gives a friend in contact its first backer of the arm that that beats",
    )
    GROUND = 2, "it is safe, and ends on a railway; beside an empty camp"
    APPROACH = (
        3,
        "the nearness of where it ends to an enemy that is no mine, to a suspected flag, to the "
        "observer's flags",
    )
    GUARD = (
        3,
        "it ends on the enemy's shortest way to the observer's flags; in reach of a gate; in reach "
        "of the enemy nearest one",
    )


_FIRST_WIDTH, _FIRST_SUMMARY_WIDTH = first.Feature.width(), FirstSummary.width()
_PLACE_WIDTH = Feature.PLACE.size
_ARMS_WIDTH = Feature.ENEMY_ARMS.size
_PIECE_WIDTH = Feature.TARGETS.value  # of the features that do not depend on a move
# The rows' features whose highest values end the summary.
_BEST = [Feature.TAKES + 1, *range(Feature.THREAT, Feature.THREAT + 4), Feature.STALK]
_BEST_SPAN = 32  # features from `takes` on
_take_best = rearranging(each - Feature.TAKES for each in _BEST)
_middles = (5 * np.array(SECTORS)[:, None] - 1) / 2
_places = [np.isin(COLUMN % 5, (0, 4)), COLUMN % 5 == 2, *(row == ROW for row in (6, 10, ROWS - 1))]
_BY_POST = (ONE * np.stack([*_places, abs(COLUMN / _middles - 1)], axis=-1)).astype(np.int8)


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    rows = first.boxes(num_actions)["observation"].shape[0]
    return {
        "observation": Feature.features_space(rows, first=_FIRST_WIDTH),
        "summary": Summary.features_space(first=_FIRST_SUMMARY_WIDTH),
    }


class _Standing(Record):
    """What `_identify` writes of a piece's arm, and of its kind."""

    by_arm: Annotated[Array, np.int8, PAPER + 1, _ARMS_WIDTH]
    by_kind: Annotated[Array, np.int8, KINDS]


class _Prospects(Record):
    """Where a piece can go. The last two have any empty post, whether it can go there or not."""

    ends: Bitboard
    safe: Bitboard
    calm: Bitboard
    regard: Int64


_STANDING = dtype_of(_Standing)
_PROSPECTS = dtypes_of(_Prospects)


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    first.write(public, me, actions, rows, summary)
    if public.rules.width <= WIDEST_NARROW:
        _write_more(NARROW, public, me, actions, rows, summary)
    else:
        _write_more(WIDE, public, me, actions, rows, summary)


@kernel
def _write_more(
    wide: bool | None, public: Public, me: Seat, actions: Array, rows: Array, summary: Array
) -> None:
    grid = Grid(public.rules.board, wide, scratch(pick(wide, WAYS)))
    relations = scratch(pick(wide, RELATIONS))
    relate(grid, public, me, relations)
    write_own(grid, public, me, relations, actions, rows, summary)


@kernel
def write_own(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    actions: Array,
    rows: Array,
    summary: Array,
) -> None:
    """What this version adds to `features`."""
    standing = scratch(_STANDING)
    prospects = scratch(pick(grid.wide, _PROSPECTS))
    _weigh_army(me, relations, standing)
    totals = summary[_FIRST_SUMMARY_WIDTH:]
    summarise(grid, public, me, relations, totals)
    for index in range(len(actions)):
        action = actions[index]
        out = rows[index][_FIRST_WIDTH:]
        if action >= public.rules.posts:
            continue
        post = me.picked if me.phase == MOVE else action
        if me.phase == MOVE and index:  # All its rows are about one piece.
            store(out, 0, load(rows[0], _FIRST_WIDTH, _PIECE_WIDTH))
        else:
            _identify(public, me, standing, post, out)
            if me.phase > MOVE:
                deployment.describe_surroundings(public, me, post, out[Feature.SURROUNDINGS :])
            if me.phase != PLACE:
                _look_around(grid, public, me, relations, post, prospects, out)
        if me.phase > MOVE:
            continue
        foes = relations.regards[prospects.regard]
        ends = only(grid, action) if me.phase == MOVE else read(prospects.ends)
        attacks = ends & read(relations.targets)
        if any_in(attacks):
            here = only(grid, post)
            _describe_attacks(grid, me.arm[post], relations, foes, here, attacks, out)
        quiet = ends & vacant(grid)
        safe = read(prospects.safe)
        calm = read(prospects.calm)
        _describe_quiet_moves(grid, me.arm[post], relations, foes, quiet, safe, calm, out)
        if out[Feature.LATEST]:
            out[Feature.UNDOES] = if_any(quiet & only(grid, public.last[me.side].source))
    highest = repeated(0, np.int8, _BEST_SPAN)
    for index in range(len(actions)):
        highest = maximum(highest, load(rows[index], _FIRST_WIDTH + Feature.TAKES, _BEST_SPAN))
    store(totals, Summary.BEST, _take_best(highest))


@inline
def _weigh_army(me: Seat, relations: Relations, out: _Standing) -> None:
    arms = relations.enemy_arms
    scale = 2 / max(arms[ROCK] + arms[ROCK + 1] + arms[PAPER], 1)
    for arm in range(ROCK, PAPER + 1):
        put(out.by_arm[arm], 0, scale * arms[arm])
        put(out.by_arm[arm], 1, scale * arms[seat.prey(arm)])
        put(out.by_arm[arm], 2, scale * arms[seat.predator(arm)])
    ranked = 0.1
    for rank in range(ENGINEER, MARSHAL + 1):
        ranked += max(me.alive[rank], 0)
    below = 0.0
    out.by_kind.fill(0)
    for rank in range(ENGINEER, MARSHAL + 1):
        put(out.by_kind[:], rank, below / ranked)
        below += max(me.alive[rank], 0)


@inline
def _identify(public: Public, me: Seat, standing: _Standing, post: int, out: Array) -> None:
    placing = me.phase == PLACE
    kind = me.subject_kind if placing else me.kind[post]
    arm = me.subject_arm if placing else me.arm[post]
    store(out, Feature.PLACE, load(_BY_POST[public.rules.board, post], 0, _PLACE_WIDTH))
    store(out, Feature.ENEMY_ARMS, load(standing.by_arm[arm], 0, _ARMS_WIDTH))
    out[Feature.OUTRANKS] = standing.by_kind[kind]
    last = public.last[me.side]
    quiet = (last.source != NOBODY) & (last.outcome == NO_FIGHT)
    out[Feature.LATEST] = ONE * (quiet & (last.target == post))


@inline
def reach_of(grid: Grid, me: Seat, post: int) -> Lanes:
    """J5: the posts, empty or not, one move from our piece on this post."""
    here = only(grid, post)
    return reached_round_corners(grid, here) if me.kind[post] == ENGINEER else reached(grid, here)


@inline
def _look_around(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    post: int,
    prospects: _Prospects,
    out: Array,
) -> None:
    """Find the prospects of the piece on this post, and describe it."""
    here = only(grid, post)
    ends = reach_of(grid, me, post)
    prospects.regard = regard(relations, ROW[grid.board, post], COLUMN[grid.board, post])
    foes = relations.regards[prospects.regard]
    watched = read(relations.from_enemies[0])
    deadly = read(foes.from_predators[0])
    if any_in(watched & here):  # Whoever reaches it by rail can follow it.
        vacated = Grid(grid.board, grid.wide, scratch(pick(grid.wide, WAYS)))
        find_ways(vacated, vacant(grid) | here)
        watched = reached(vacated, read(relations.pieces.mobile))
        deadly = reached(vacated, read(foes.predators))
    camps = of_terrain(grid, CAMP)
    calm = without(vacant(grid), without(watched, camps))
    store(prospects.ends, 0, ends)
    store(prospects.safe, 0, without(vacant(grid), without(deadly, camps)))
    store(prospects.calm, 0, calm)
    _describe_piece(grid, public, me, relations, foes, post, ends, watched, out)
    put_steps(out, Feature.FLIGHTS, ONE // 4 * size(ends & calm))


@inline
def _backed_by_heavy(grid: Grid, relations: Relations, here: Lanes) -> Lanes:
    return reached_past(grid, without(read(relations.heavy), here), here)


@kernel
def _describe_piece(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    foes: Regard,
    post: int,
    ends: Lanes,
    watched: Lanes,
    out: Array,
) -> None:
    """`watched` are the posts that enemies would reach if it left."""
    arm = me.arm[post]
    pieces = relations.pieces
    row = ROW[grid.board, post]
    column = COLUMN[grid.board, post]
    contact = read(relations.from_enemies[0])
    camps = of_terrain(grid, CAMP)
    exposed = (TERRAIN[grid.board, post] != CAMP) << column
    enemy_near = out[Feature.ENEMY_NEAR] = nearness_of_post(relations.from_enemies, row, column)
    out[Feature.PREY_NEAR] = nearness_of_post(foes.to_prey, row, column)
    out[Feature.PREDATOR_NEAR] = nearness_of_post(foes.from_predators, row, column)
    out[Feature.MENACED] = ONE * (foes.from_predators[0, row] & exposed != 0)
    out[Feature.MENACED + 1] = ONE * (relations.from_hidden[row] & exposed != 0)
    out[Feature.MENACED + 2] = ONE * (relations.from_latest[row] & exposed != 0)
    out[Feature.BACKING] = ONE * has(relations.backed[seat.prey(arm), row], column)
    out[Feature.BACKING + 1] = ONE * has(relations.backed[seat.predator(arm), row], column)
    out[Feature.BACKING + 2] = if_any(ends & read(relations.heavy))
    wards = without(read(relations.ranked[seat.predator(arm)]), camps)
    out[Feature.SUPPORTING] = if_any(ends & wards & contact)
    precious = without(read(pieces.revealed) & read(relations.movers), camps) | read(
        relations.gates
    )
    out[Feature.PINNED] = if_any(without(watched, contact) & precious)
    home_near = out[Feature.HOME_NEAR] = nearness_of_post(relations.to_home, row, column)
    out[Feature.BARRING] = max(home_near + enemy_near - ONE, 0)
    out[Feature.WATCHING] = if_any(ends & read(relations.gates))
    out[Feature.FLAG_NEAR] = nearness_of_post(relations.to_flags, row, column)


@kernel
def _describe_attacks(
    grid: Grid,
    arm: int,
    relations: Relations,
    foes: Regard,
    here: Lanes,
    targets: Lanes,
    out: Array,
) -> None:
    pieces, lone = relations.pieces, without(targets, read(relations.from_enemies[0]))
    put_steps(out, Feature.TARGETS, ONE // 2 * size(targets))
    out[Feature.LONE] = if_any(lone)
    out[Feature.TAKES] = if_any(targets & read(foes.prey))
    out[Feature.TAKES + 1] = if_any(lone & read(foes.prey))
    out[Feature.TAKES + 2] = if_any(targets & read(foes.cornered))
    out[Feature.TARGET_MOVED] = if_any(targets & read(pieces.moved))
    out[Feature.TARGET_MOVED + 1] = if_any(targets & read(relations.latest))
    if any_in(without(targets & read(relations.latest), read(pieces.known))):
        chased = read(relations.from_latest) & read(pieces.revealed)
        out[Feature.CHASER] = if_any(chased & read(relations.ranked[arm]))
        out[Feature.CHASER + 1] = if_any(chased & read(relations.ranked[seat.predator(arm)]))
    out[Feature.AFTER_A_WIN] = if_any(targets & read(relations.beside_shelter))
    out[Feature.AFTER_A_WIN + 1] = if_any(targets & read(foes.to_prey[0]))
    out[Feature.AFTER_A_WIN + 2] = if_any(targets & read(foes.from_predators[0]))
    out[Feature.AFTER_A_WIN + 3] = if_any(targets & _backed_by_heavy(grid, relations, here))
    out[Feature.RAIDER] = nearness(relations.to_home, targets)
    out[Feature.RAIDER + 1] = nearness(relations.to_gates, targets)


@inline
def _describe_quiet_moves(
    grid: Grid,
    arm: int,
    relations: Relations,
    foes: Regard,
    ends: Lanes,
    safe: Lanes,
    calm: Lanes,
    out: Array,
) -> None:
    safe &= ends
    calm &= ends
    to_prey = read(foes.to_prey[0])
    backed = read(relations.backed[seat.prey(arm)])
    out[Feature.REFUGE] = if_any(safe)
    out[Feature.REFUGE + 1] = if_any(calm)
    out[Feature.REFUGE + 2] = if_any(without(calm, read(relations.from_enemies[1])))
    out[Feature.REFUGE + 3] = if_any(without(safe, read(foes.from_predators[1])))
    out[Feature.THREAT] = if_any(safe & to_prey)
    out[Feature.THREAT + 1] = if_any(safe & read(foes.to_loose))
    out[Feature.THREAT + 2] = if_any(safe & read(foes.fork))
    out[Feature.THREAT + 3] = if_any(safe & read(foes.trap))
    out[Feature.THREAT + 4] = if_any(calm & to_prey)
    out[Feature.NET] = if_any(safe & read(foes.net))
    out[Feature.BLUFF] = if_any(safe & read(foes.to_others))
    out[Feature.AMBUSH] = if_any(safe & read(relations.to_lone))
    out[Feature.COVERED] = if_any(without(safe, calm) & backed)
    out[Feature.SUPPORT] = if_any(safe & read(relations.supporting[arm]))
    out[Feature.GROUND] = if_any(safe & of_terrain(grid, RAILWAY))
    out[Feature.GROUND + 1] = if_any(safe & read(relations.beside_shelter))
    out[Feature.GUARD] = if_any(ends & read(relations.raid))
    out[Feature.GUARD + 1] = if_any(ends & read(relations.to_gates[0]))
    out[Feature.GUARD + 2] = if_any(ends & read(relations.to_raider))
    out[Feature.STALK] = nearness(foes.to_prey, safe)
    out[Feature.APPROACH] = nearness(relations.to_targets, ends)
    out[Feature.APPROACH + 1] = nearness(relations.to_flags, ends)
    out[Feature.APPROACH + 2] = nearness(relations.to_home, ends)
