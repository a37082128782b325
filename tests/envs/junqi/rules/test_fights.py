import itertools

import pytest

from hiddenranks.envs.junqi.observations.planes import Plane
from junqi_board import BLUE_FRONT, RED_FRONT, Board, duel
from playing import part

KINDS = "engineer lieutenant captain major colonel brigadier major_general general marshal"
KINDS += " bomb mobile_flag mine flag"

# Attackers down, defenders across, both in the order above, in an odd round and within one arm.
# A: the attacker wins. D: the defender wins. X: both die.
TABLE = """
    XDDDDDDDD A D A A
    AXDDDDDDD X D D A
    AAXDDDDDD X D D A
    AAAXDDDDD X D D A
    AAAAXDDDD X D D A
    AAAAAXDDD X D D A
    AAAAAAXDD X D D A
    AAAAAAAXD X D D A
    AAAAAAAAX X D D A
    DXXXXXXXX X X X X
    AAAAAAAAA X X D A
"""


def outcome(attacker, defender, **settings):
    board = duel(attacker, defender, **settings).attack()
    assert board[RED_FRONT] is None
    return {None: "X", f"red {attacker}": "A", f"blue {defender}": "D"}[board[BLUE_FRONT]]


@pytest.mark.parametrize(
    "arms", list(itertools.product(["rock", "scissors", "paper"], repeat=2)), ids="-".join
)
def test_j7_the_full_fight_table(arms):
    kinds, rows = KINDS.split(), [row.replace(" ", "") for row in TABLE.strip().splitlines()]
    beats = arms in [("rock", "scissors"), ("scissors", "paper"), ("paper", "rock")]
    for (down, attacker), (across, defender) in itertools.product(
        enumerate(kinds[:11]), enumerate(kinds)
    ):
        expected = rows[down][across]
        if arms[0] != arms[1] and down < 9 and across < 9:
            expected = "A" if beats else "D"
        assert outcome(f"{arms[0]} {attacker}", f"{arms[1]} {defender}") == expected, (
            attacker,
            defender,
        )


def test_j7_a_mobile_flag_loses_in_even_rounds():
    results = [
        outcome(f"paper {kind}", "scissors mobile_flag", round=2) for kind in KINDS.split()[:10]
    ]
    assert "".join(results) == "AAAAAAAAAX"


def test_j7_without_engineer_beats_bomb_both_die():
    assert outcome("rock engineer", "rock bomb", engineer_beats_bomb=False) == "X"
    assert outcome("rock bomb", "rock engineer", engineer_beats_bomb=False) == "X"


def test_j7_mine_survives_bomb():
    assert outcome("rock bomb", "rock mine", mine_survives_bomb=True) == "D"
    assert outcome("rock bomb", "rock flag", mine_survives_bomb=True) == "X"


def test_j8_a_survivor_shows_its_arm_and_no_more():
    board = duel("scissors major", "paper marshal").attack()
    assert board.piece(BLUE_FRONT)["revealed"]
    seen = board.env.observe("player_1")["observation"]
    assert part(seen, Plane.ENEMY)[:, 11 - 5, 14].tolist() == [0, 1, 0, 0]
    assert "s?" in board.env.render("player_1")
    board.wait().point(BLUE_FRONT, (5, 1))
    assert board.piece((5, 1))["revealed"]


@pytest.mark.parametrize("shows", [False, True])
def test_j8_a_dead_marshal_shows_the_flags_of_its_arm(shows):
    flags = {(0, 3): "blue paper flag", (11, 3): "red paper flag"}
    board = duel("rock bomb", "paper marshal", flags, marshal_shows_flag=shows).attack()
    assert [board.piece(place)["revealed"] for place in ((0, 3), (0, 1), (11, 3))] == [
        shows,
        False,
        False,
    ]
    assert board.env.observe("player_0")["observation"][Plane.SHOWN].sum() == shows


def test_j13_a_mobile_flag_moves_in_odd_rounds_only():
    board = Board({(8, 0): "red rock mobile_flag", (3, 0): "blue rock mobile_flag"})
    for expected in (True, True, False, False, True):
        assert ({"red": (8, 0), "blue": (3, 0)}[board.side] in board.places()) == expected
        board.wait()
