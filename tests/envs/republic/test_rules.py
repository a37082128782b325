import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import IllegalActionError
from hiddenranks.envs.republic.cards import KINGS_FOR, cards_in, office
from hiddenranks.envs.republic.observations.features import Feature, Summary
from hiddenranks.envs.republic.observations.planes import Plane
from playing import legal, over, part, play, same, started
from republic_table import (
    BISHOP,
    CARD,
    CHALLENGE,
    IMPEACH,
    KING,
    KNIGHT,
    LORD,
    OPPOSE,
    PASS,
    QUEEN,
    SETTLE,
    SOLDIER,
    SUPPORT,
    about_to_impeach,
    appoint,
    board,
    chips,
    dealt,
    dismiss,
)


def contradiction(**rules):
    """Seat 1 has appointed a Knight that the Soldier of its suit contradicts."""
    env = dealt("3h 9h Kc", **rules)
    env.step(appoint("3h", SOLDIER))
    if rules.get("challenges"):
        play(env, SETTLE, *[PASS] * (len(env.agents) - 1))
    return play(env, appoint("9h", KNIGHT))


def kings(*appointments):
    possible = -1
    for name, row in appointments:
        possible &= int(KINGS_FOR[CARD[name], row])
    return cards_in(possible)


def test_r1_card_numbers_and_the_ring_of_values():
    assert [CARD[name] for name in ("As", "2h", "Kd", "Kc", "joker1", "joker2")] == [
        0,
        14,
        38,
        51,
        52,
        53,
    ]
    assert office(CARD["Ks"], CARD["As"]) == office(CARD["2s"], CARD["As"]) == QUEEN


def test_r2_every_king_fixes_the_same_numbers_of_offices():
    for king in range(52):
        offices = [office(card, king) for card in range(52)]
        assert np.bincount(offices).tolist() == [1, 2, 3, 6, 10, 30]
    names = ("9s", "8s", "9h", "10d", "2s", "Kc")
    assert [office(CARD[name], CARD["9s"]) for name in names] == [
        KING,
        QUEEN,
        LORD,
        BISHOP,
        KNIGHT,
        SOLDIER,
    ]
    assert started("republic").rules["pay"] == [60, 30, 20, 10, 6, 2]


def test_r3_the_rulebooks_examples():
    assert kings(("9h", LORD), ("Kc", SOLDIER), ("10d", BISHOP)) == [CARD["9s"]]
    assert not kings(("3h", KNIGHT), ("9s", KNIGHT))
    assert not kings(("2c", LORD), ("Kd", QUEEN))
    assert not kings(*[(f"5{suit}", SOLDIER) for suit in "shdc"])
    assert len(kings(("joker1", KING), ("joker2", KING))) == 52


def test_r4_deal_and_order_of_play():
    env = started("republic", options={"deck": list(range(54))}, num_players=3)
    assert env.snapshot()["hands"] == [[0, 1, 2, 3, 4, 15], [5, 6, 7, 8, 9], [10, 11, 12, 13, 14]]
    assert chips(env) == [10, 10, 10]
    order = []
    for card in (0, 5, 10, 1):
        order.append(env.agent_selection)
        env.step(6 * card + SOLDIER)
    assert order == ["player_0", "player_1", "player_2", "player_0"]


def test_r4_the_shuffle_is_uniform():
    env = started("republic")
    places = []
    for _ in range(2700):
        env.reset()
        places += env.snapshot()["deck"][-1:]
    counts = np.bincount(places, minlength=54)
    assert ((counts - 50) ** 2 / 50).sum() < 91  # chi-squared, 53 degrees, p = 0.001


def test_r5_a_row_opens_only_above_a_longer_one_and_jokers_count():
    env = dealt("joker1 9h Kc")
    assert {action % 6 for action in legal(env)} == {SOLDIER}
    env.step(appoint("joker1", SOLDIER))
    assert {action % 6 for action in legal(env)} == {SOLDIER, KNIGHT}
    env.step(appoint("9h", KNIGHT))
    assert {action % 6 for action in legal(env)} == {SOLDIER, BISHOP}
    assert len(legal(env)) == 12


def test_r5_a_row_that_dismissals_left_longer_than_the_one_below_is_closed():
    env = play(contradiction(), dismiss("3h"), SETTLE)
    assert board(env)[KNIGHT:] == [["9h"], []]
    assert {action % 6 for action in legal(env)} == {SOLDIER, BISHOP}


def test_r6_a_consistent_appointment_pays_and_ends_the_turn():
    env = play(dealt("3h 9s"), appoint("3h", SOLDIER), appoint("9s", KNIGHT))
    assert chips(env) == [12, 16, 10, 10]
    assert env.agent_selection == "player_2"


def test_r7_the_new_card_stays_and_settling_waits_for_consistency():
    env = contradiction()
    assert legal(env) == [dismiss("3h")]
    env.step(dismiss("3h"))
    assert legal(env) == [SETTLE, IMPEACH]
    assert board(env)[KNIGHT:] == [["9h"], []]


def test_r7_dismiss_new_card():
    env = contradiction(dismiss_new_card=True)
    assert legal(env) == [dismiss("3h"), dismiss("9h")]
    env.step(dismiss("9h"))
    assert legal(env) == [dismiss("3h"), SETTLE, IMPEACH]
    assert chips(play(env, dismiss("3h"), SETTLE))[1] == 10 + 6 - 6 - 2


def test_r8_settling_moves_bonus_less_fine():
    assert chips(play(contradiction(), dismiss("3h"), SETTLE)) == [12, 14, 10, 10]


def test_r9_a_carried_motion_pays_each_supporter_the_bonus():
    env = play(contradiction(), dismiss("3h"), IMPEACH)
    voters = []
    for ballot in (SUPPORT, SUPPORT, OPPOSE):
        voters.append(env.agent_selection)
        env.step(ballot)
    assert voters == ["player_2", "player_3", "player_0"]
    assert chips(env) == [12, 10, 16, 16]


def test_r9_a_failed_motion_costs_twice_the_fine_and_the_dismissals_stand():
    env = play(contradiction(), dismiss("3h"), IMPEACH, SUPPORT, OPPOSE, OPPOSE)
    assert chips(env) == [12, 6, 10, 10]
    assert board(env)[SOLDIER] == []


@pytest.mark.parametrize(
    ("majority", "needed"),
    [("table", [2, 2, 3, 3]), ("voters", [1, 2, 2, 3]), ("with_proposer", [1, 1, 2, 2])],
)
def test_r9_majorities(majority, needed):
    for players, enough in zip(range(3, 7), needed, strict=True):
        for supporters in range(players):
            env = play(
                contradiction(num_players=players, majority=majority), dismiss("3h"), IMPEACH
            )
            play(env, *[SUPPORT] * supporters, *[OPPOSE] * (players - 1 - supporters))
            assert chips(env)[1] == (10 if supporters >= enough else 6)


def test_r9_a_majority_counts_only_the_players_still_in():
    env = about_to_impeach(lambda seen: sum(seen["out"]) == 1, num_players=5)
    before = env.snapshot()
    play(env, IMPEACH, SUPPORT, SUPPORT, OPPOSE)
    gains = np.subtract(chips(env), before["chips"])
    assert (gains[before["actor"]], np.count_nonzero(gains > 0)) == (0, 2)


def test_r9_the_movers_ballot_on_an_earlier_motion_is_not_counted():
    env = play(dealt("3h 9h 5h"), appoint("3h", SOLDIER), appoint("9h", KNIGHT), dismiss("3h"))
    play(env, IMPEACH, SUPPORT, OPPOSE, OPPOSE)
    play(env, appoint("5h", SOLDIER), dismiss("9h"), IMPEACH, SUPPORT, OPPOSE, OPPOSE)
    seen = env.snapshot()
    assert (seen["chips"], seen["out"][2]) == ([12, 6, 0, 10], True)


def ruin(**rules):
    """Seat 2, with 10 chips, has dismissed a Knight (6)."""
    env = dealt("3h 9s 5c", **rules)
    play(env, appoint("3h", SOLDIER), appoint("9s", KNIGHT))
    hand = env.snapshot()["hands"][2]
    spade = next(card for card in hand if card < 13)
    return play(env, 6 * spade + SOLDIER, dismiss("9s"))


def test_r10_a_bankrupt_is_out_and_skipped_but_stays_an_agent():
    env = play(ruin(), IMPEACH, OPPOSE, OPPOSE, OPPOSE)
    seen = env.snapshot()
    assert (seen["out"], seen["chips"][2], seen["hands"][2]) == ([False, False, True, False], 0, [])
    assert len(seen["board"][SOLDIER]) == 2
    greedy = agents.load("greedy")
    while not over(env):
        assert env.agent_selection != "player_2"
        assert "player_2" in env.agents
        env.step(greedy.act(env))
    assert env.rewards["player_2"] == pytest.approx(-1 / 3)


def test_r10_exactly_zero_is_still_in():
    env = dealt("3h joker1 10d 10c")
    play(env, appoint("3h", SOLDIER), appoint("joker1", KNIGHT), appoint("10d", BISHOP))
    seen = play(env, appoint("10c", SOLDIER), dismiss("10d"), dismiss("3h"), SETTLE).snapshot()
    assert (seen["chips"][3], seen["out"][3]) == (10 + 2 - 12, False)


def test_r10_a_bankrupt_has_no_share_in_the_win_after_a_forfeit():
    env = play(ruin(illegal="forfeit"), IMPEACH, OPPOSE, OPPOSE, OPPOSE)
    assert play(env, PASS).snapshot()["winners"] == [0, 1]


def test_r11_every_card_drawn_earns_its_turn_and_the_richest_share_the_win():
    greedy, shared = agents.load("greedy"), 0
    for seed in range(200):
        env, turns = started("republic", seed), 0
        while not over(env):
            turns += env.snapshot()["phase"] == "appoint"
            env.step(greedy.act(env))
        winners = [seat for seat, held in enumerate(chips(env)) if held == max(chips(env))]
        prize = (4 / len(winners) - 1) / 3
        expected = [prize if seat in winners else -1 / 3 for seat in range(4)]
        assert turns == 54 - 20
        assert list(env.rewards.values()) == pytest.approx(expected)
        shared += len(winners) > 1
    assert shared


def test_r11_a_bankrupt_does_not_tie_with_players_still_in_who_have_nothing():
    env = about_to_impeach(lambda seen: not seen["deck"], topped_up=True)
    mover = env.snapshot()["actor"]
    env.raw_states["public"]["chips"] = 0
    seen = play(env, IMPEACH, OPPOSE, OPPOSE, OPPOSE).snapshot()
    assert (seen["ending"], seen["chips"]) == ("deck", [0, 0, 0, 0])
    assert seen["winners"] == [seat for seat in range(4) if seat != mover]


def test_r11_the_last_player_in_wins_at_once():
    random = agents.load("random")
    env = started("republic", 1, num_players=3)
    while env.snapshot()["ending"] != "last_player":
        env.reset() if over(env) else env.step(random.act(env))
    seen = env.snapshot()
    assert list(env.rewards.values()) == [-0.5 if out else 1.0 for out in seen["out"]]
    assert seen["out"].count(False) == 1


def test_r12_settling_is_always_legal_and_impeaching_needs_a_dismissal():
    env = play(dealt("3h 9s", challenges=True), appoint("3h", SOLDIER))
    assert legal(env) == [SETTLE]
    play(env, SETTLE, PASS, PASS, PASS, appoint("9s", KNIGHT))
    assert legal(env) == legal(contradiction(challenges=True)) == [dismiss("3h"), SETTLE]
    assert legal(play(env, dismiss("3h"))) == [SETTLE, IMPEACH]


def test_r12_a_dismissal_in_an_earlier_turn_is_no_ground_to_impeach():
    env = play(contradiction(challenges=True), dismiss("3h"), SETTLE, PASS, PASS, PASS)
    assert legal(play(env, appoint("Kc", SOLDIER))) == [dismiss("9h"), SETTLE]


def test_r12_nothing_shown_tells_whether_the_board_is_consistent():
    env = contradiction(challenges=True)
    assert not part(env.observe("player_1")["observation"], Plane.KINGS).any()
    assert "King" not in env.render().replace("King 60", "")
    env = dealt("3h", challenges=True)
    assert not part(env.observe("player_0")["observation"], Plane.KINGS).any()
    seen = contradiction(challenges=True, observation="features").observe("player_1")
    for layout, values in ((Feature, seen["observation"].T), (Summary, seen["summary"])):
        starred = [each for each in layout if each.meaning.startswith("*")]
        assert starred
        assert not any(part(values, each).any() for each in starred)


def test_r13_a_false_challenge_is_a_pass():
    challenged, passed = (
        play(dealt("3h", challenges=True), appoint("3h", SOLDIER), SETTLE) for _ in "ab"
    )
    play(challenged, CHALLENGE, CHALLENGE, CHALLENGE)
    play(passed, PASS, PASS, PASS)
    assert challenged.snapshot() == passed.snapshot()
    assert same(challenged.observe("player_2"), passed.observe("player_2"))


def test_r13_the_next_mover_answers_for_an_unchallenged_contradiction():
    env = play(contradiction(challenges=True), SETTLE, PASS, PASS, PASS)
    assert chips(env) == [12, 16, 10, 10]
    play(env, appoint("Kc", SOLDIER), SETTLE, CHALLENGE)
    assert (env.agent_selection, env.snapshot()["phase"]) == ("player_2", "repair")


def test_r13_no_one_is_asked_to_challenge_a_bankrupt():
    env = play(contradiction(challenges=True), SETTLE, PASS, PASS, PASS)
    play(env, appoint("Kc", SOLDIER), dismiss("9h"), IMPEACH, OPPOSE, OPPOSE, OPPOSE)
    seen = env.snapshot()
    assert (seen["out"][2], seen["phase"], seen["actor"]) == (True, "appoint", 3)


def test_r14_a_repair_costs_twice_the_fine_and_cannot_be_impeached():
    env = play(contradiction(challenges=True), SETTLE, PASS, CHALLENGE)
    assert (env.agent_selection, legal(env)) == ("player_1", [dismiss("3h")])
    env.step(dismiss("3h"))
    with pytest.raises(IllegalActionError, match="R14"):
        env.step(IMPEACH)
    assert chips(play(env, SETTLE))[1] == 10 + 6 - 2 * 2
    assert (env.agent_selection, env.snapshot()["phase"]) == ("player_2", "appoint")


@pytest.mark.parametrize("open_ballot", [False, True])
def test_r15_ballots_are_secret_until_the_count(open_ballot):
    envs = [
        play(contradiction(open_ballot=open_ballot), dismiss("3h"), IMPEACH, ballot)
        for ballot in (SUPPORT, OPPOSE)
    ]
    assert same(*(env.observe("player_3") for env in envs)) != open_ballot
    assert not same(*(env.observe("player_2") for env in envs))
    counted = play(envs[0], OPPOSE, OPPOSE).observe("player_0")["observation"]
    assert part(counted, Plane.BALLOT).tolist() == [2, 0, 1, 2, 0, 0]


def test_r15_a_player_draws_only_when_their_turn_begins():
    assert [len(hand) for hand in contradiction().snapshot()["hands"]] == [5, 5, 5, 5]
    env = play(contradiction(), dismiss("3h"), SETTLE)
    assert [len(hand) for hand in env.snapshot()["hands"]] == [5, 5, 6, 5]
