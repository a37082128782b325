import pytest

from junqi_board import (
    BLUE_FRONT,
    DECLINE,
    RED_FRONT,
    TO_BOMB,
    TO_MINE,
    TO_MOBILE_FLAG,
    Board,
    duel,
)

A, B, C = (9, 12), (8, 13), (8, 11)  # red's posts, out of the way
X, Y = (2, 12), (3, 13)  # blue's
RED_CAMP, NEXT_CAMP = (7, 6), (8, 7)


def test_j9_the_attackers_consequences_come_before_the_defenders():
    others = {A: "red paper captain", X: "blue scissors captain"}
    board = duel(
        "paper marshal", "scissors major", others | {(0, 3): "blue scissors flag"}, last_stand=True
    )
    board.attack()
    assert (board.side, board.phase, board.places()) == ("red", "last_stand", {A})
    board.point(A)
    assert (board.side, board.phase, board.places()) == ("blue", "promote", {X})


def test_j9_a_fight_that_ends_the_game_has_no_consequences():
    board = duel("rock major", "rock flag", {(0, 1): None, A: "red rock captain"}).attack()
    assert (board.phase, board[A]) == ("over", "red rock captain")


def test_j10_the_rank_directly_below_must_rise():
    others = {A: "red rock captain", B: "red rock captain", C: "red paper captain"}
    board = duel("rock major", "rock engineer", others).attack()
    assert (board.places(), board.options()) == ({A, B}, set())
    assert board.point(B)[B] == "red rock major"
    assert board.side == "blue"


@pytest.mark.parametrize("winner", ["colonel", "general"])
def test_j10_a_lower_rank_may_be_declined(winner):
    others = {A: "red rock captain", B: "red rock lieutenant"}
    board = duel(f"rock {winner}", "rock engineer", others).attack()
    assert (board.places(), board.options()) == ({A}, {DECLINE})
    assert board.choose(DECLINE)[A] == "red rock captain"


@pytest.mark.parametrize(
    ("winner", "rules"), [("lieutenant", {}), ("engineer", {}), ("major", {"promotion": False})]
)
def test_j10_nothing_is_asked_without_a_candidate(winner, rules):
    board = duel(f"rock {winner}", "scissors major", {A: "red rock lieutenant"}, **rules).attack()
    assert (board.side, board.phase) == ("blue", "pick")


@pytest.mark.parametrize(
    ("winner", "loser", "risen"),
    [
        ("major", "scissors engineer", "colonel"),
        ("major", "scissors major", "brigadier"),
        ("major", "scissors marshal", "major_general"),
        ("general", "scissors marshal", "marshal"),
        ("major", "rock captain", "major"),
        ("major", "scissors flag", "major"),
        ("engineer", "scissors major", "engineer"),
    ],
)
def test_j11_counter_promotion(winner, loser, risen):
    board = duel(f"rock {winner}", loser, counter_promotion=True).attack()
    assert board[BLUE_FRONT] == f"red rock {risen}"


def test_j11_a_win_over_a_mobile_flag_is_not_by_arms():
    board = duel("rock major", "scissors mobile_flag", round=2, counter_promotion=True).attack()
    assert board[BLUE_FRONT] == "red rock major"


def test_j11_every_third_attacking_win_not_by_arms():
    victims = ["rock captain", "scissors captain", "paper flag", "rock captain"]
    pieces = {(6, column): f"blue {victim}" for column, victim in enumerate(victims, 1)}
    board, ranks = Board({RED_FRONT: "red rock major"} | pieces, veteran_promotion=True), []
    for column in range(4):
        ranks.append(board.point((6, column), (6, column + 1)).wait()[6, column + 1].split()[-1])
    assert ranks == ["major", "major", "major", "colonel"]


def test_j11_every_fourth_defending_win():
    pieces = {(6, column): "red rock captain" for column in range(1, 5)}
    board, ranks = Board({(6, 0): "blue rock major"} | pieces, veteran_promotion=True), []
    for column in range(1, 5):
        ranks.append(board.point((6, column), (6, 0)).wait()[6, 0].split()[-1])
    assert ranks == ["major", "major", "major", "colonel"]


def test_j11_attacking_and_defending_wins_are_counted_apart():
    pieces = {(6, column): "blue rock captain" for column in range(1, 6)}
    board = Board({RED_FRONT: "red rock major"} | pieces, veteran_promotion=True)
    board.point((6, 0), (6, 1)).point((6, 2), (6, 1))
    board.point((6, 1), (6, 3)).point((6, 4), (6, 3))
    assert board[6, 3] == "red rock major"
    assert board.point((6, 3), (6, 5))[6, 5] == "red rock colonel"


CONVERTED = "marshal general major_general brigadier colonel major captain lieutenant engineer"


@pytest.mark.parametrize(("marshals", "kind"), list(enumerate([*CONVERTED.split(), "engineer"], 2)))
def test_j12_the_number_of_marshals_names_the_piece(marshals, kind):
    others = {(7, column): "red paper marshal" for column in range(2, marshals)}
    others |= {A: f"red paper {kind}"} | ({} if kind == "marshal" else {B: "red paper marshal"})
    board = duel("paper marshal", "rock major", others, promotion=False).attack()
    assert (board.places(), board.options()) == (set(), {TO_BOMB, TO_MINE, TO_MOBILE_FLAG, DECLINE})
    board.choose(TO_MINE)
    assert (board.places() - {BLUE_FRONT}, board.options()) == ({A}, set())
    assert board.point(A)[A] == "red paper mine"


def test_j12_nothing_is_offered_without_a_piece_of_the_named_kind():
    others = {A: "red paper marshal", B: "red paper marshal"}
    assert duel("paper marshal", "rock major", others).attack().side == "blue"


def test_j12_the_offer_returns_until_taken_and_then_waits_for_a_new_marshal():
    pieces = {(6, column): "blue rock major" for column in range(1, 5)}
    pieces |= {RED_FRONT: "red paper marshal", A: "red paper marshal", B: "red paper marshal"}
    pieces |= dict.fromkeys((C, (7, 12), (7, 10)), "red paper general")
    board = Board(pieces, promotion=False)
    board.point((6, 0), (6, 1)).choose(DECLINE).wait()
    board.point((6, 1), (6, 2)).choose(TO_MOBILE_FLAG).point(C).wait()
    assert board.point((6, 2), (6, 3)).side == "blue"

    pieces = {RED_FRONT: "red paper marshal", A: "red paper marshal", B: "red paper major_general"}
    board = Board(pieces | {(6, 1): "blue rock major", (6, 2): "blue rock major"})
    board.point((6, 0), (6, 1)).point(B).choose(TO_MOBILE_FLAG).point(A).wait()
    board.point((6, 1), (6, 2)).point(B)
    assert (board[B], board.options()) == ("red paper marshal", {TO_BOMB, TO_MINE, DECLINE})


def test_j12_a_mobile_flag_in_a_position_uses_up_its_arms_one():
    others = {A: "red paper marshal", B: "red paper mobile_flag"}
    assert TO_MOBILE_FLAG not in duel("paper marshal", "rock major", others).attack().options()
    assert duel("paper marshal", "rock major", others, conversion=False).attack().side == "blue"


def test_j14_every_second_death_of_a_rank_demotes_the_next_above():
    pieces = {(6, column): "red paper captain" for column in range(1, 5)}
    pieces |= {(6, 0): "blue rock mine", A: "red paper colonel", B: "red paper general"}
    board = Board(pieces, demotion=True)
    assert board.point((6, 1), (6, 0)).side == "blue"
    board.wait().point((6, 2), (6, 0))
    assert (board.phase, board.places(), board.options()) == ("demote", {A}, set())
    assert board.point(A)[A] == "red paper major"
    assert board.wait().point((6, 3), (6, 0)).side == "blue"
    board.wait().point((6, 4), (6, 0))
    assert board.point(A)[A] == "red paper captain"


def test_j14_engineers_do_not_count():
    pieces = {(6, 0): "blue rock major", (6, 1): "red rock engineer", (6, 2): "red rock engineer"}
    board = Board(pieces | {A: "red rock colonel"}, demotion=True)
    assert board.point((6, 1), (6, 0)).wait().point((6, 2), (6, 0)).side == "blue"


def test_j15_an_arm_without_a_flag_makes_bombs_and_earns_nothing():
    others = {A: "red paper captain", B: "red paper colonel"}
    board = duel("paper bomb", "rock major", others, last_stand=True).attack()
    assert (board.phase, board.places()) == ("last_stand", {A})
    assert board.point(A)[A] == "red paper bomb"
    board = duel(
        "paper major", "rock major", others, last_stand=True, counter_promotion=True
    ).attack()
    assert (board.side, board[BLUE_FRONT]) == ("blue", "red paper major")


def test_j15_the_bomb_is_made_of_an_officer_and_never_of_an_engineer():
    others = {A: "red paper engineer", B: "red paper colonel"}
    assert duel("paper bomb", "rock major", others, last_stand=True).attack().places() == {B}


def test_j15_losing_the_flag_itself_makes_no_bomb():
    board = duel("rock major", "paper flag", {X: "blue paper captain"}, last_stand=True).attack()
    assert (board.side, board.phase) == ("blue", "pick")


def test_j16_a_mobile_flag_is_removed_on_its_third_turn_in_camps():
    board = Board({(6, 6): "red rock mobile_flag", (9, 8): "red rock major"})
    board.point((6, 6), RED_CAMP).wait(3)
    assert board[RED_CAMP]
    board.point(RED_CAMP, NEXT_CAMP)
    assert (board[NEXT_CAMP], board[9, 8]) == (None, "red rock major")


def test_j16_leaving_resets_the_count_and_all_covers_officers_but_not_mines():
    board = Board({RED_CAMP: "red rock major", (9, 8): "red rock mine"}, camp_limit="all")
    board.wait(4).point(RED_CAMP, (6, 6)).wait().point((6, 6), RED_CAMP).wait(3)
    assert board[RED_CAMP]
    assert (board.wait()[RED_CAMP], board[9, 8]) == (None, "red rock mine")


def test_j16_a_turn_with_a_fight_counts_once():
    board = duel("rock bomb", "rock major", {RED_CAMP: "red rock mobile_flag"}).attack()
    assert board.wait(3)[RED_CAMP] == "red rock mobile_flag"
    assert board.wait()[RED_CAMP] is None


def test_j16_removal_waits_for_the_defenders_choices():
    others = {RED_CAMP: "red rock major", X: "blue rock captain"}
    board = duel("rock lieutenant", "rock major", others, camp_limit="all").wait(4).attack()
    assert (board.phase, board[RED_CAMP]) == ("promote", "red rock major")
    assert board.point(X)[RED_CAMP] is None
