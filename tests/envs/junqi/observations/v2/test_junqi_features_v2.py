import copy

import numpy as np
import pytest
from hypothesis import given, settings

from hiddenranks import agents
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, RAILS, TERRAIN
from hiddenranks.envs.junqi.observations.v2.features import Answer, Feature, Stance, Summary
from hiddenranks.envs.junqi.observations.v2.raids import Threat
from hiddenranks.envs.junqi.pieces import FLAG, MINE
from junqi_board import Board, duel
from playing import RULES, SEEDS, legal, over, part, started

V2 = {"observation": "features_v2"}


def rows_of(env):
    """What version 2 adds, by action."""
    rows = env.last()[0]["observation"][:, -Feature.width() :] / 64
    return dict(zip(legal(env), rows, strict=False))


def summary_of(env):
    return env.last()[0]["summary"][-Summary.width() :] / 64


def moves_with(board, source, feature):
    rows = rows_of(copy.deepcopy(board).point(source).env)
    return {divmod(post, board.width) for post, row in rows.items() if row[feature]}


def one_move_from(board, me, post):
    found = {int(there) for there in NEIGHBOURS[board, post] if there >= 0}
    for direction in range(4):
        there = RAILS[board, post, direction]
        while there >= 0:
            found.add(int(there))
            there = (
                -1 if me["kind"][there] or me["enemy"][there] else RAILS[board, there, direction]
            )
    return found


def moves_from_flags(state, blocking):
    """By post, for an enemy that beats every piece but those kinds, and one move at a time."""
    board, me = state["rules"]["board"], state["seats"][state["actor"]]
    frontier, moves = set(np.flatnonzero(me["kind"] == FLAG)), {}
    for made in range(1, 9):
        new = set().union(*(one_move_from(board, me, post) for post in frontier)) - moves.keys()
        moves |= dict.fromkeys(new, made)
        frontier = {
            post
            for post in new
            if not me["enemy"][post] and me["kind"][post] not in blocking
            if TERRAIN[board, post] != HEADQUARTERS
            if not (me["kind"][post] and TERRAIN[board, post] == CAMP)
        }
    return moves


@settings(max_examples=10)
@given(RULES["junqi"], SEEDS)
def test_nearness_through_pieces_is_what_a_search_of_the_board_finds(rules, seed):
    env = started("junqi", seed, **V2, **rules | {"deployment": "random", "idle_limit": 30})
    player = agents.load("rusher", seed)
    for step in range(300):
        if over(env):
            break
        if step % 40 < 2 and env.snapshot()["phase"] == "pick":
            moves = moves_from_flags(env.raw_states[0], [FLAG])
            for post, row in rows_of(env).items():
                assert row[Feature.HOME_NEAR] == (9 - moves.get(post, 9)) / 8
        env.step(player.act(env))


@settings(max_examples=10)
@given(RULES["junqi"], SEEDS)
def test_a_pick_has_the_best_of_its_moves_features(rules, seed):
    env = started("junqi", seed, **V2, **rules | {"deployment": "random", "idle_limit": 30})
    player, of_any_move = agents.load("heuristic", seed), slice(Feature.ANSWERS, Feature.GAIN)
    for step in range(300):
        if over(env):
            break
        if step % 50 < 2 and env.snapshot()["phase"] == "pick":
            for pick, row in rows_of(env).items():
                twin = env.clone()
                twin.step(pick)
                moves = np.array(list(rows_of(twin).values()))
                assert np.array_equal(row[of_any_move], moves.max(axis=0)[of_any_move])
                assert (moves[:, : Feature.ROW] == row[: Feature.ROW]).all()
                assert (moves[:, Feature.GAIN :] == row[Feature.GAIN :]).all(axis=1).any()
        env.step(player.act(env))


def raid(others):
    """Blue's only troop is a general, on the railway that leads down to red's flag."""
    return Board({(7, 0): "blue rock general", (0, 4): None} | others, arms=1, **V2)


@pytest.mark.parametrize(
    ("piece", "moves"), [("captain", [4, 4, 4]), ("marshal", [4, 4, 5]), ("mine", [4, 5, 5])]
)
def test_a_raider_is_seen_through_the_pieces_that_it_may_beat(piece, moves):
    board = raid({(8, 0): f"red rock {piece}"})
    nearness = part(summary_of(board.env)[Summary.THREATS :], Threat.NEARNESS)
    assert (9 - 8 * nearness).tolist() == moves
    assert moves_from_flags(board.env.raw_states[0], [FLAG, MINE])[7 * 5] == moves[1]


def test_the_moves_that_answer_a_raider_are_marked():
    board = raid({(8, 0): "red rock captain", (10, 3): "red rock bomb"})
    rows = rows_of(board.env)
    captain, bomb = (rows[post][Feature.STANCES :] for post in (8 * 5, 10 * 5 + 3))
    assert (captain[Stance.WAY], captain[Stance.NEARNESS], bomb[Stance.WAY]) == (1, 1, 0)
    assert part(bomb, Stance.ODDS).tolist() == [0, 1]
    assert moves_with(board, (8, 0), Feature.ANSWERS + Answer.ATTACKS) == {(7, 0)}
    assert moves_with(board, (10, 3), Feature.ANSWERS + Answer.WAY) == {(10, 0), (10, 1)}


def test_the_odds_allow_for_an_enemy_that_is_known_to_be_dead():
    """Blue's marshal dies and shows its flag, so its other officer can hardly be one."""
    others = {(6, 2): "red rock general", (5, 2): "blue rock major", (0, 4): None}
    board = duel("rock bomb", "rock marshal", others, arms=1, marshal_shows_flag=True, **V2)
    before = rows_of(board.env)[6 * 5 + 2]
    board.attack().point((5, 2), (5, 3)).wait().point((5, 3), (5, 2))
    after = rows_of(board.env)[6 * 5 + 2]
    assert before[Feature.ODDS + 1] == pytest.approx(1 / 3, abs=0.05)
    assert after[Feature.ODDS + 1] < 0.06
    assert after[Feature.GAIN] == pytest.approx(2 * 0.13, abs=0.08)  # twice the worth of a major
    assert (before[Feature.RIVALS], after[Feature.RIVALS]) == (0.5, 0)


def test_a_gate_is_open_unless_a_piece_of_some_rank_holds_or_reaches_it():
    pieces = {(11, 0): "red rock mine", (10, 3): "red rock brigadier", (11, 3): "red rock captain"}
    summary = summary_of(raid(pieces).env)
    assert (2 * part(summary, Summary.OPEN_GATES)).tolist() == [1, 1, 2, 1, 1, 1]
    assert (summary[Summary.DECOYS], *part(summary, Summary.START)) == (1, 0, 1)
    chosen = summary_of(started("junqi", deployment="players", **V2))
    assert part(chosen, Summary.START).tolist() == [1, 0]
