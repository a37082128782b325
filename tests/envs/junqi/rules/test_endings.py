from junqi_board import BLUE_FRONT, TO_MINE, Board, duel

NO_WALKERS = {(11, 4): None, (0, 4): None}


def test_j17_whoever_reaches_the_limit_first_loses():
    board = Board({}, idle_limit=3).wait(4)
    assert board.result == (None, [0, 0])
    assert board.wait().result == ("idle", [-1, 1])
    assert Board({}, idle_limit=3, idle_result="draw").wait(5).result == ("idle", [0, 0])


def test_j17_after_a_fight_the_defender_must_find_the_next():
    board = duel("rock bomb", "rock major", idle_limit=3).wait(4).attack()
    assert board.env.snapshot()["idle"] == [0, 0]
    assert board.wait(5).result == ("idle", [1, -1])


def test_j18_the_last_flag_decides_even_if_the_last_troop_took_it():
    assert duel("rock major", "paper flag").attack().result == (None, [0, 0])
    others = {(0, 1): None, (11, 4): None, (2, 2): "blue rock mobile_flag"}
    assert duel("rock bomb", "paper flag", others).attack().result == ("flags", [1, -1])


def test_j18_a_side_without_troops_loses_and_two_draw():
    others = {(0, 4): "blue rock mobile_flag"}
    assert duel("rock bomb", "rock major", others).attack().result == ("troops", [1, -1])
    assert duel("rock bomb", "rock major", NO_WALKERS).attack().result == ("troops", [0, 0])


def test_j18_the_camp_limit_can_take_the_last_troop_before_the_clock_draws():
    pieces = {(11, 4): None, (7, 1): "red rock major"}
    board = Board(pieces, camp_limit="all", idle_limit=3, idle_result="draw")
    board.point((7, 1), (8, 2)).wait().point((8, 2), (7, 1)).wait().point((7, 1), (8, 2))
    assert board.result == ("troops", [-1, 1])


def test_j18_a_player_with_no_move_loses():
    others = {(11, 4): None, (11, 3): "red rock marshal"}
    board = duel("rock marshal", "rock major", others).attack().choose(TO_MINE).point(BLUE_FRONT)
    assert board.wait().result == ("no_move", [-1, 1])
