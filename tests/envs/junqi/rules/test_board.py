import collections

import numpy as np
import pytest

from hiddenranks.envs import IllegalActionError
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.junqi import board as geometry
from hiddenranks.envs.junqi.board import is_camp
from hiddenranks.envs.junqi.game import Junqi
from hiddenranks.envs.junqi.pieces import ENGINEER, KIND_NAMES, MARSHAL
from hiddenranks.envs.junqi.rules import moves
from junqi_board import Board
from playing import legal, started

ARMY = {
    "flag": 1,
    "mine": 3,
    "bomb": 2,
    "marshal": 1,
    "general": 1,
    "major_general": 2,
    "brigadier": 2,
    "colonel": 2,
    "major": 2,
    "captain": 3,
    "lieutenant": 3,
    "engineer": 3,
}
SHAPES = [(1, 1), (1, 2), (3, 1), (3, 2)]


@entry
def destinations(states, post, found):
    moves.add_destinations(states[0].public, states[0].seats[0], post, found)


def moves_on_an_empty_board(kind):
    states, total = Junqi({"arms": 1}).new_states(1), 0
    states["public"]["rules"] = states["rules"]
    for post in np.flatnonzero(geometry.TERRAIN[0, :60] != geometry.HEADQUARTERS):
        found = np.zeros(6, np.int64)
        states["seats"]["kind"][0, 0] = kind * (np.arange(384) == post)
        destinations(states, post, found)
        total += int(np.bitwise_count(found.view(np.uint64)).sum())
    return total


def test_j1_the_ordinary_board_has_the_known_links_and_moves():
    assert (geometry.NEIGHBOURS[0] >= 0).sum() == 2 * 133
    assert moves_on_an_empty_board(MARSHAL) == 446
    assert moves_on_an_empty_board(ENGINEER) == 1176


@pytest.mark.parametrize("number", range(4))
def test_j1_the_board_is_the_same_from_both_sides(number):
    posts = 60 * geometry.SECTORS[number]
    terrain = geometry.TERRAIN[number, :posts]
    links = {
        (a, b) for a in range(posts) for b in geometry.NEIGHBOURS[number, a].tolist() if b >= 0
    }
    assert np.array_equal(terrain, terrain[::-1])
    assert links == {(posts - 1 - b, posts - 1 - a) for a, b in links}
    assert np.bincount(terrain)[2:].tolist() == [posts // 6, posts // 15]


def test_j1_links_cross_sectors_but_not_the_mountains():
    assert (8, 5) in Board({(8, 4): "red rock major"}).point((8, 4)).places()
    assert (5, 1) not in Board({(6, 1): "red rock major"}).point((6, 1)).places()
    around = {(row, column) for row in (7, 8, 9) for column in (1, 2, 3)} - {(8, 2)}
    assert Board({(8, 2): "red rock major"}).point((8, 2)).places() == around


def test_j2_kinds_in_order_of_rank():
    officers = "lieutenant captain major colonel brigadier major_general general marshal"
    assert KIND_NAMES[:9] == ("engineer", *officers.split())
    assert set(KIND_NAMES[9:]) == {"bomb", "mine", "flag", "mobile_flag"}


@pytest.mark.parametrize(("arms", "copies"), SHAPES)
def test_j3_the_army(arms, copies):
    pieces = started("junqi", arms=arms, copies=copies).snapshot()["pieces"]
    assert collections.Counter((p["side"], p["arm"], p["kind"]) for p in pieces) == {
        (side, arm, kind): number * copies
        for side in ("red", "blue")
        for arm in ("rock", "scissors", "paper")[:arms]
        for kind, number in ARMY.items()
    }


@pytest.mark.parametrize("deployment", ["random", "players"])
@pytest.mark.parametrize(("arms", "copies"), SHAPES)
def test_j4_set_ups_obey_the_limits(deployment, arms, copies):
    dice, width = np.random.default_rng(0), 5 * arms * copies
    for seed in range(3):
        env = started("junqi", seed, deployment=deployment, arms=arms, copies=copies)
        while env.snapshot()["phase"] == "place":
            env.step(dice.choice(legal(env)))
        pieces = env.snapshot()["pieces"]
        assert len(pieces) == 10 * width
        for piece in pieces:
            row, column = divmod(piece["post"], width)
            depth = row - 6 if piece["side"] == "red" else 5 - row
            assert depth >= {"flag": 5, "mine": 4, "bomb": 1}.get(piece["kind"], 0)
            assert not geometry.is_camp(row, column)
            assert piece["kind"] != "flag" or column % 5 in (1, 3)
            assert not piece["revealed"]


def test_j4_players_place_in_order_red_first():
    env, placed = started("junqi", deployment="players"), []
    for _ in range(150):
        before = env.snapshot()["pieces"]
        env.step(legal(env)[0])
        (new,) = [piece for piece in env.snapshot()["pieces"] if piece not in before]
        placed.append((new["side"], new["kind"], new["arm"]))
    assert placed == [
        (side, kind, arm)
        for side in ("red", "blue")
        for kind, number in ARMY.items()
        for arm in ("rock", "scissors", "paper")
        for _ in range(number)
    ]
    assert (env.agent_selection, env.snapshot()["phase"]) == ("player_0", "pick")


def test_j4_players_may_use_every_free_post_within_the_limits():
    env = started("junqi", deployment="players", arms=1)
    free = {post for post in range(30, 60) if not is_camp(*divmod(post, 5))}
    limits = {"flag": {56, 58}, "mine": set(range(50, 60)), "bomb": set(range(35, 60))}
    for kind in collections.Counter(ARMY).elements():
        assert set(legal(env)) == free & limits.get(kind, free), kind
        free.remove(post := legal(env)[0])
        env.step(post)


def test_j4_random_set_ups_are_uniform():
    env, flags, marshals = started("junqi", arms=1), collections.Counter(), collections.Counter()
    for _ in range(2000):
        env.reset()
        for piece in env.snapshot()["pieces"][25:]:
            flags[piece["post"]] += piece["kind"] == "flag"
            marshals[piece["post"] // 5] += piece["kind"] == "marshal"
    assert flags[56] / 2000 == pytest.approx(1 / 2, abs=0.04)
    assert marshals[6] / 2000 == pytest.approx(5 / 19, abs=0.04)


def test_j5_railways_run_straight_and_stop_at_the_first_piece():
    board = Board({(10, 0): "red rock major", (7, 0): "blue rock mine", (10, 3): "red rock mine"})
    expected = {(9, 0), (8, 0), (7, 0), (10, 1), (10, 2), (11, 0), (9, 1)}
    assert board.point((10, 0)).places() == expected


def test_j5_only_an_engineer_turns_corners():
    for kind in ("engineer", "marshal", "bomb", "mobile_flag"):
        reached = Board({(8, 0): f"red rock {kind}"}).point((8, 0)).places()
        assert ((1, 12) in reached) == (kind == "engineer")


@pytest.mark.parametrize("revealed", [False, True])
def test_j5_an_engineer_passes_no_piece(revealed):
    pieces = {(8, 0): "red rock engineer", (6, 0): "blue paper major", (10, 0): "red rock mine"}
    board = Board(pieces).all_revealed() if revealed else Board(pieces)
    assert board.point((8, 0)).places() == {(6, 0), (7, 0), (9, 0), (7, 1), (8, 1), (9, 1)}


def test_j6_flags_mines_and_pieces_in_headquarters_never_move():
    stuck = {
        (8, 0): "red rock mine",
        (8, 2): "red rock flag",
        (11, 3): "red rock major",
        (0, 3): "red rock major",
    }
    assert Board(stuck).places() == {(11, 4)}


def test_j6_a_camp_shelters_its_piece():
    board = Board({(5, 0): "red rock marshal", (4, 1): "blue rock captain"}).point((5, 0))
    with pytest.raises(IllegalActionError, match=r"b8 is in a camp.*J6"):
        board.point((4, 1))


@pytest.mark.parametrize("revealed", [False, True])
def test_j6_a_piece_whose_only_way_out_is_an_occupied_camp_cannot_be_picked(revealed):
    pieces = {(10, 0): "red rock mine", (10, 1): "red rock major", (10, 2): "red rock mine"}
    assert Board(pieces).places() == {(10, 1), (11, 4)}
    board = Board(pieces | {(9, 1): "blue paper captain"})
    assert (board.all_revealed() if revealed else board).places() == {(11, 4)}


def test_blue_numbers_the_posts_from_its_own_side():
    assert legal(Board({}, to_move="blue").env) == [179 - 4]
