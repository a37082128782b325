"""Junqi's `features_v1`: each row and the summary of `features`, and then more."""

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, load, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import CAMP, COLUMN, RAILWAY, ROW, ROWS, SECTORS
from hiddenranks.envs.junqi.observations import features as first
from hiddenranks.envs.junqi.observations.summary import Summary as FirstSummary
from hiddenranks.envs.junqi.observations.v1 import deployment
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    any_in,
    linked,
    nearness,
    of_terrain,
    only,
    reached,
    reached_round_corners,
    read,
    size,
    without,
)
from hiddenranks.envs.junqi.observations.v1.relations import (
    REGARD,
    RELATIONS,
    Regard,
    Relations,
    regard,
    relate,
)
from hiddenranks.envs.junqi.observations.v1.summary import Summary, summarise
from hiddenranks.envs.junqi.pieces import ENGINEER, MARSHAL, NO_FIGHT, PAPER, ROCK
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
# The rows' features whose highest values end the summary.
_BEST = np.array([Feature.TAKES + 1, *range(Feature.THREAT, Feature.THREAT + 4), Feature.STALK])
_middles = (5 * np.array(SECTORS)[:, None] - 1) / 2
_places = [np.isin(COLUMN % 5, (0, 4)), COLUMN % 5 == 2, *(row == ROW for row in (6, 10, ROWS - 1))]
_BY_POST = (ONE * np.stack([*_places, abs(COLUMN / _middles - 1)], axis=-1)).astype(np.int8)


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    rows = first.boxes(num_actions)["observation"].shape[0]
    return {
        "observation": Feature.features_space(rows, first=_FIRST_WIDTH),
        "summary": Summary.features_space(first=_FIRST_SUMMARY_WIDTH),
    }


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    first.write(public, me, actions, rows, summary)
    board, relations, foes = public.rules.board, scratch(RELATIONS), scratch(REGARD)
    relate(public, me, relations)
    totals = summary[_FIRST_SUMMARY_WIDTH:]
    summarise(public, me, relations, foes, totals)
    empty = read(relations.empty)
    for index in range(len(actions)):
        action, out = actions[index], rows[index][_FIRST_WIDTH:]
        if action >= public.rules.posts:
            continue
        post = me.picked if me.phase == MOVE else action
        _identify(public, me, relations, post, out)
        if me.phase > MOVE:
            deployment.describe_surroundings(public, me, post, out[Feature.SURROUNDINGS :])
        if me.phase == PLACE:
            continue
        here = only(board, post)
        if me.kind[post] == ENGINEER:
            ends = reached_round_corners(board, here, empty)
        else:
            ends = reached(board, here, empty)
        if me.phase != MOVE or index == 0:
            regard(relations, here, foes)
        # Whoever reaches it by rail can follow it.
        camps, vacated = of_terrain(board, CAMP), empty | here
        watched, deadly = read(relations.from_enemies[0]), read(foes.from_predators[0])
        if any_in(watched & here):
            watched = reached(board, read(relations.pieces.mobile), vacated)
            deadly = reached(board, read(foes.predators), vacated)
        safe, calm = without(empty, without(deadly, camps)), without(empty, without(watched, camps))
        _describe_piece(public, me, relations, foes, post, ends, watched, out)
        put_steps(out, Feature.FLIGHTS, ONE // 4 * size(ends & calm))
        if me.phase > MOVE:
            continue
        if me.phase == MOVE:
            ends = only(board, action)
        attacks = ends & read(relations.targets)
        if any_in(attacks):
            _describe_attacks(board, me.arm[post], relations, foes, here, attacks, out)
        _describe_quiet_moves(board, me.arm[post], relations, foes, ends & empty, safe, calm, out)
        if out[Feature.LATEST]:
            out[Feature.UNDOES] = _if_any(ends & empty & only(board, public.last[me.side].source))
        for best in range(len(_BEST)):
            totals[Summary.BEST + best] = max(totals[Summary.BEST + best], out[_BEST[best]])


@inline
def _if_any(posts: Lanes) -> int:
    return ONE * any_in(posts)


@kernel
def _identify(public: Public, me: Seat, relations: Relations, post: int, out: Array) -> None:
    placing = me.phase == PLACE
    kind = me.subject_kind if placing else me.kind[post]
    arm, arms = me.subject_arm if placing else me.arm[post], relations.enemy_arms
    store(out, Feature.PLACE, load(_BY_POST[public.rules.board, post], 0, _PLACE_WIDTH))
    scale, below, ranked = 2 / max(arms[ROCK] + arms[ROCK + 1] + arms[PAPER], 1), 0.0, 0.1
    put(out, Feature.ENEMY_ARMS, scale * arms[arm])
    put(out, Feature.ENEMY_ARMS + 1, scale * arms[seat.prey(arm)])
    put(out, Feature.ENEMY_ARMS + 2, scale * arms[seat.predator(arm)])
    for rank in range(ENGINEER, MARSHAL + 1):
        ranked += max(me.alive[rank], 0)
        below += max(me.alive[rank], 0) * (rank < kind <= MARSHAL)
    put(out, Feature.OUTRANKS, below / ranked)
    last = public.last[me.side]
    quiet = (last.source != NOBODY) & (last.outcome == NO_FIGHT)
    out[Feature.LATEST] = ONE * (quiet & (last.target == post))


@inline
def _backed_by_heavy(board: int, relations: Relations, here: Lanes) -> Lanes:
    return reached(board, without(read(relations.heavy), here), read(relations.empty) | here)


@kernel
def _describe_piece(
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
    board, arm, pieces = public.rules.board, me.arm[post], relations.pieces
    here, contact = only(board, post), read(relations.from_enemies[0])
    camps = of_terrain(board, CAMP)
    exposed = without(here, camps)
    out[Feature.ENEMY_NEAR] = nearness(relations.from_enemies, here)
    out[Feature.PREY_NEAR] = nearness(foes.to_prey, here)
    out[Feature.PREDATOR_NEAR] = nearness(foes.from_predators, here)
    out[Feature.MENACED] = _if_any(exposed & read(foes.from_predators[0]))
    out[Feature.MENACED + 1] = _if_any(exposed & read(relations.from_hidden))
    out[Feature.MENACED + 2] = _if_any(exposed & read(relations.from_latest))
    out[Feature.BACKING] = _if_any(here & read(relations.backed[seat.prey(arm)]))
    out[Feature.BACKING + 1] = _if_any(here & read(relations.backed[seat.predator(arm)]))
    out[Feature.BACKING + 2] = _if_any(ends & read(relations.heavy))
    wards = without(read(relations.ranked[seat.predator(arm)]), camps)
    out[Feature.SUPPORTING] = _if_any(ends & wards & contact)
    precious = without(read(pieces.revealed) & read(relations.movers), camps) | read(
        relations.gates
    )
    out[Feature.PINNED] = _if_any(without(watched, contact) & precious)
    out[Feature.HOME_NEAR] = nearness(relations.to_home, here)
    if out[Feature.HOME_NEAR] and out[Feature.ENEMY_NEAR]:
        out[Feature.BARRING] = max(out[Feature.HOME_NEAR] + out[Feature.ENEMY_NEAR] - ONE, 0)
    out[Feature.WATCHING] = _if_any(ends & read(relations.gates))
    out[Feature.FLAG_NEAR] = nearness(relations.to_flags, here)


@inline
def _beside_shelter(board: int, relations: Relations) -> Lanes:
    return linked(board, read(relations.empty) & of_terrain(board, CAMP))


@kernel
def _describe_attacks(
    board: int,
    arm: int,
    relations: Relations,
    foes: Regard,
    here: Lanes,
    targets: Lanes,
    out: Array,
) -> None:
    pieces, lone = relations.pieces, without(targets, read(relations.from_enemies[0]))
    put_steps(out, Feature.TARGETS, ONE // 2 * size(targets))
    out[Feature.LONE] = _if_any(lone)
    out[Feature.TAKES] = _if_any(targets & read(foes.prey))
    out[Feature.TAKES + 1] = _if_any(lone & read(foes.prey))
    out[Feature.TAKES + 2] = _if_any(targets & read(foes.cornered))
    out[Feature.TARGET_MOVED] = _if_any(targets & read(pieces.moved))
    out[Feature.TARGET_MOVED + 1] = _if_any(targets & read(relations.latest))
    if any_in(without(targets & read(relations.latest), read(pieces.known))):
        chased = read(relations.from_latest) & read(pieces.revealed)
        out[Feature.CHASER] = _if_any(chased & read(relations.ranked[arm]))
        out[Feature.CHASER + 1] = _if_any(chased & read(relations.ranked[seat.predator(arm)]))
    out[Feature.AFTER_A_WIN] = _if_any(targets & _beside_shelter(board, relations))
    out[Feature.AFTER_A_WIN + 1] = _if_any(targets & read(foes.to_prey[0]))
    out[Feature.AFTER_A_WIN + 2] = _if_any(targets & read(foes.from_predators[0]))
    out[Feature.AFTER_A_WIN + 3] = _if_any(targets & _backed_by_heavy(board, relations, here))
    out[Feature.RAIDER] = nearness(relations.to_home, targets)
    out[Feature.RAIDER + 1] = nearness(relations.to_gates, targets)


@kernel
def _describe_quiet_moves(
    board: int,
    arm: int,
    relations: Relations,
    foes: Regard,
    ends: Lanes,
    safe: Lanes,
    calm: Lanes,
    out: Array,
) -> None:
    safe, calm, to_prey = ends & safe, ends & calm, read(foes.to_prey[0])
    out[Feature.REFUGE], out[Feature.REFUGE + 1] = _if_any(safe), _if_any(calm)
    out[Feature.REFUGE + 2] = _if_any(without(calm, read(relations.from_enemies[1])))
    out[Feature.REFUGE + 3] = _if_any(without(safe, read(foes.from_predators[1])))
    out[Feature.THREAT] = _if_any(safe & to_prey)
    out[Feature.THREAT + 1] = _if_any(safe & read(foes.to_loose))
    out[Feature.THREAT + 2] = _if_any(safe & read(foes.fork))
    out[Feature.THREAT + 3] = _if_any(safe & read(foes.trap))
    out[Feature.THREAT + 4] = _if_any(calm & to_prey)
    out[Feature.NET] = _if_any(safe & read(foes.net))
    out[Feature.STALK] = nearness(foes.to_prey, safe)
    out[Feature.BLUFF] = _if_any(safe & read(foes.to_others))
    out[Feature.AMBUSH] = _if_any(safe & read(relations.to_lone))
    out[Feature.COVERED] = _if_any(without(safe, calm) & read(relations.backed[seat.prey(arm)]))
    out[Feature.SUPPORT] = _if_any(safe & read(relations.supporting[arm]))
    out[Feature.GROUND] = _if_any(safe & of_terrain(board, RAILWAY))
    out[Feature.GROUND + 1] = _if_any(safe & _beside_shelter(board, relations))
    out[Feature.APPROACH] = nearness(relations.to_targets, ends)
    out[Feature.APPROACH + 1] = nearness(relations.to_flags, ends)
    out[Feature.APPROACH + 2] = nearness(relations.to_home, ends)
    out[Feature.GUARD] = _if_any(ends & read(relations.raid))
    out[Feature.GUARD + 1] = _if_any(ends & read(relations.to_gates[0]))
    out[Feature.GUARD + 2] = _if_any(ends & read(relations.to_raider))
