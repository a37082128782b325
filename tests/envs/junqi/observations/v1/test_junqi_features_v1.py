import copy

import numpy as np
from hypothesis import given, settings

from hiddenranks import agents
from hiddenranks.envs.junqi.observations.v1.deployment import Surroundings
from hiddenranks.envs.junqi.observations.v1.features import Feature
from hiddenranks.envs.junqi.observations.v1.summary import Summary
from junqi_board import Board, duel
from playing import RULES, SEEDS, legal, over, part, started

V1 = {"observation": "features_v1"}


def rows_of(env):
    """What version 1 adds, by action."""
    rows = env.last()[0]["observation"][:, -Feature.width() :] / 64
    return dict(zip(legal(env), rows, strict=False))


def summary_of(env):
    return env.last()[0]["summary"][-Summary.width() :] / 64


def moves_with(board, source, feature):
    """The destinations of red's piece whose rows have this feature."""
    rows = rows_of(copy.deepcopy(board).point(source).env)
    return {divmod(post, board.width) for post, row in rows.items() if row[feature]}


@settings(max_examples=10)
@given(RULES["junqi"], SEEDS)
def test_a_pick_has_the_highest_of_its_moves_features(rules, seed):
    env = started("junqi", seed, **V1, **rules | {"deployment": "random", "idle_limit": 30})
    player, shared = agents.load("heuristic", seed), slice(Feature.TARGETS + 1, None)
    for step in range(400):
        if over(env):
            break
        if step % 50 < 2 and env.snapshot()["phase"] == "pick":
            for pick, row in rows_of(env).items():
                twin = env.clone()
                twin.step(pick)
                moves = np.array(list(rows_of(twin).values()))
                assert np.array_equal(row[shared], moves.max(axis=0)[shared])
                assert row[Feature.TARGETS] == min(moves[:, Feature.TARGETS].sum(), 127 / 64)
                assert (moves[:, : Feature.TARGETS] == row[: Feature.TARGETS]).all()
        env.step(player.act(env))


def test_only_a_hunter_threatens_and_forks():
    pieces = {(5, 5): "blue scissors major", (5, 13): "blue scissors major"}
    pieces |= {(8, 9): "red rock captain", (8, 10): "red paper marshal"}
    board = Board(pieces, **V1).all_revealed()
    assert moves_with(board, (8, 9), Feature.THREAT + 2) == {(5, 9)}
    assert moves_with(board, (8, 10), Feature.THREAT) == set()
    assert (5, 10) not in moves_with(board, (8, 10), Feature.REFUGE)
    assert part(summary_of(board.env), Summary.HUNTED)[:2].tolist() == [0, 1]


def test_within_an_arm_prey_is_told_by_the_rank_that_a_fight_has_shown():
    others = {(5, 1): "red rock captain", (4, 0): "red rock marshal"}
    board = duel("rock colonel", "rock general", others, **V1).attack().wait()
    rows = rows_of(board.env)
    captain, marshal = rows[5 * 15 + 1], rows[4 * 15]
    assert (captain[Feature.TAKES], captain[Feature.MENACED]) == (0, 1)
    assert (marshal[Feature.TAKES], marshal[Feature.MENACED]) == (1, 0)


def test_a_run_at_the_flag_is_seen_and_so_are_the_moves_that_stop_it():
    pieces = {(10, 9): "blue paper major", (9, 2): "red rock captain", (11, 4): None}
    board = Board(pieces | {(11, 14): "red rock engineer"}, **V1)
    assert part(summary_of(board.env), Summary.RAID).tolist() == [0, 1, 7 / 8]
    assert moves_with(board, (9, 2), Feature.GUARD) == set()
    board = Board(pieces | {(9, 1): "red rock major"}, **V1)
    assert moves_with(board, (9, 1), Feature.GUARD) == {(10, 1)}


def test_a_move_back_is_marked_unless_the_last_was_an_attack():
    board = Board({(6, 4): "red rock major"}, **V1).point((6, 4), (6, 9)).wait()
    assert moves_with(board, (6, 9), Feature.UNDOES) == {(6, 4)}
    board = duel("rock major", "scissors major", **V1).attack().wait()
    assert moves_with(board, (5, 0), Feature.UNDOES) == set()


def test_a_post_to_place_on_is_described_by_what_stands_round_it():
    env = started("junqi", preset="classic", deployment="players", **V1)
    flag, ahead = 11 * 5 + 1, 10 * 5 + 1
    env.step(flag)
    rows = {post: row[Feature.SURROUNDINGS :] for post, row in rows_of(env).items()}
    assert [post for post, row in rows.items() if row[Surroundings.BEHIND + 1]] == [ahead]
    assert {post % 5 for post, row in rows.items() if row[Surroundings.WING + 1]} == {0, 1, 2}
    env.step(ahead)
    assert summary_of(env)[Summary.REAR] == 0.5
    beside = {x for x, row in rows_of(env).items() if row[Feature.SURROUNDINGS]}
    assert beside == {ahead - 1, ahead + 1}
