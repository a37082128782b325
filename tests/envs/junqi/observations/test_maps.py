"""The maps under the features, against slower and plainer ways to make them."""

import numpy as np
import pytest

from hiddenranks.envs import junqi_v0
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.intrinsics.choices import pick
from hiddenranks.envs.jit.intrinsics.lanes import store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, STATIONARY
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, TERRAIN
from hiddenranks.envs.junqi.observations import destinations, survey, tactics
from hiddenranks.envs.junqi.observations.v1 import bitboards
from hiddenranks.envs.junqi.pieces import ENGINEER, FLAG, MINE
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import PICK


@pytest.fixture(params=[(1, 1), (1, 2), (3, 1), (3, 2)], ids=str)
def states(request):
    """Crowded and sparse positions on each board, with a piece to pick."""
    arms, copies = request.param
    games, kept = junqi_v0.batch(4, 0, arms=arms, copies=copies, idle_limit=1000), []
    for step in range(1500 * arms * copies):
        if step % (125 * arms * copies) == 0:
            kept.append(games.game.copies(games.raw_states, np.arange(len(games))))
        games.step(games.random_actions())
    ones = [each[game : game + 1] for each in kept for game in range(len(each))]
    return [one for one in ones if one[0].seats[one[0].actor].phase == PICK]


@entry
def mark_destinations(states, by_rules, by_maps):
    public, me = states[0].public, states[0].seats[states[0].actor]
    reach, found = scratch(tactics.TACTICS), scratch(destinations.DESTINATIONS)
    posts = scratch(moves.POSTS)
    tactics.survey(public, me, reach)
    for source in range(public.rules.posts):
        if bits.contains(states[0].legal, source):
            for target in posts.list[: moves.list_destinations(public, me, source, posts)]:
                by_rules[source, target] = 1 + (me.enemy[target] != 0)
            destinations.list_all(public, me, reach, source, found)
            for target in found.quiet[: found.quiet_count]:
                by_maps[source, target] |= 1
            for target in found.attacks[: found.attack_count]:
                by_maps[source, target] |= 2


def test_j5_j6_the_features_consider_the_moves_that_the_rules_allow(states):
    assert len(states) > 10
    for one in states:
        by_rules, by_maps = np.zeros((2, 384, 384), np.int8)
        mark_destinations(one, by_rules, by_maps)
        assert by_rules.any()
        assert np.array_equal(by_maps, by_rules)


@entry
def reach_by_bitboards(states, wide, source, engineer, empty, out):
    ways = scratch(pick(wide, bitboards.WAYS))
    grid = bitboards.Grid(states[0].rules.board, wide, ways)
    here = bitboards.only(grid, source)
    bitboards.find_ways(grid, bitboards.read(empty))
    if engineer:
        store(out, 0, bitboards.reached_round_corners(grid, here))
    else:
        store(out, 0, bitboards.reached(grid, here))


def test_j5_bitboards_reach_the_posts_that_the_rules_allow(states):
    for one in states:
        rules, me = one[0].rules, one[0].seats[one[0].actor]
        by_rules, columns = np.zeros((2, 384, 384), np.int8), np.arange(rules.width)
        mark_destinations(one, *by_rules)
        posts = slice(rules.posts)
        wide = bitboards.WIDE if rules.width > bitboards.WIDEST_NARROW else bitboards.NARROW
        empty, rows = np.zeros((2, 16), np.int32 if wide else np.int16)
        empty[:12] = (me.kind | me.enemy == 0)[posts].reshape(12, -1) @ (1 << columns)
        barred = (me.kind != 0) | (me.enemy != 0) & (TERRAIN[rules.board] == CAMP)
        for source in np.flatnonzero(by_rules[0].any(axis=1)):
            reach_by_bitboards(one, wide, source, me.kind[source] == ENGINEER, empty, rows)
            found = (rows[:12, None] >> columns & 1).ravel() & ~barred[posts]
            assert np.array_equal(found, by_rules[0, source, posts] != 0)


@entry
def measure(states, out):
    public, me = states[0].public, states[0].seats[states[0].actor]
    survey.measure(public, me, out[0])
    survey.aim_at_sitting_targets(public, me, out[1])


def links_from(origins, empty, board):
    links, queue = np.where(origins, 0, survey.FAR), np.flatnonzero(origins).tolist()
    for here in queue:
        for there in NEIGHBOURS[board, here]:
            if there != NOBODY and links[there] > links[here] + 1:
                links[there] = links[here] + 1
                queue += [there] if empty[there] else []
    return links


def test_distances_are_to_the_nearest_origin(states):
    for one in states:
        rules, me, out = one[0].rules, one[0].seats[one[0].actor], np.zeros(2, survey.SURVEY)
        measure(one, out)
        posts = np.arange(rules.posts)
        rows, columns = np.divmod(posts, rules.width)
        gaps = abs(rows - rows[:, None]) + abs(columns - columns[:, None])
        kinds, terrain = me.suspects[posts] & ANY_KIND, TERRAIN[rules.board, posts]
        targets = (me.enemy[posts] != 0) & (terrain != CAMP)
        for name, origins in {
            "to_enemy": targets & (kinds != 1 << MINE),
            "to_flag": kinds >> FLAG == 1,
            "to_home": me.kind[posts] == FLAG,
        }.items():
            wanted = gaps[origins].min(0, initial=survey.FAR)
            assert np.array_equal(out[name][0, posts], wanted)
        sitting = targets & ((terrain == HEADQUARTERS) | (kinds & STATIONARY != 0))
        wanted = links_from(sitting, me.kind | me.enemy == 0, rules.board)
        assert np.array_equal(out["to_enemy"][1, posts], wanted)
