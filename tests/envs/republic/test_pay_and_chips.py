"""R17: the options `pay` and `chips`, in the engine, the observations, the scripts and the text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks._play.republic import story
from hiddenranks._play.republic.presenter import RepublicPresenter
from hiddenranks.envs import InputError, records, republic_v0
from hiddenranks.envs.republic.observations.features import Feature, Summary
from hiddenranks.envs.republic.observations.planes import Plane
from playing import OBSERVATIONS, PAYS, RULES, SEEDS, legal, over, part, play, same, started
from republic_table import (
    CARD,
    CHALLENGE,
    IMPEACH,
    KING,
    KNIGHT,
    OPPOSE,
    PASS,
    PAY,
    SETTLE,
    SOLDIER,
    SUPPORT,
    appoint,
    chips,
    dealt,
    dismiss,
)

ODD = [101, 3, 0, 255, 7, 5]
FREE_SOLDIERS = [60, 30, 20, 10, 6, 0]
SCRIPTS = ("greedy", "heuristic", "impeacher", "opposer")


def contradicted(**rules):
    """Seat 0 has appointed a Soldier, and seat 1 a Knight of the same suit."""
    env = dealt("3h 9h", **rules)
    return play(env, appoint("3h", SOLDIER), appoint("9h", KNIGHT))


def test_r17_a_bonus_and_a_fine_are_the_rows_own_pay():
    env = play(contradicted(pay=ODD, chips=20), dismiss("3h"))
    assert env.snapshot()["fine"] == 5
    assert chips(play(env.clone(), SETTLE)) == [25, 22, 20, 20]
    assert chips(play(env.clone(), IMPEACH, SUPPORT, OPPOSE, SUPPORT)) == [32, 20, 27, 20]
    assert chips(play(env.clone(), IMPEACH, OPPOSE, OPPOSE, SUPPORT)) == [25, 10, 20, 20]


@pytest.mark.parametrize(("start", "left"), [(2, None), (3, 0), (4, 1)])
def test_r17_a_repair_costs_twice_the_pay_and_may_bankrupt(start, left):
    env = dealt("3h 9h", pay=ODD, chips=start, challenges=True)
    play(env, appoint("3h", SOLDIER), SETTLE, PASS, PASS, PASS)
    play(env, appoint("9h", KNIGHT), SETTLE, CHALLENGE, dismiss("3h"), SETTLE)
    assert (env.snapshot()["out"][1], chips(env)[1]) == (left is None, left or 0)


def test_r17_a_head_start_comes_on_top_of_the_chips():
    assert chips(started("republic", preset="tiny", chips=0)) == [6, 3, 0]


def test_r17_dismissing_for_no_fine_still_allows_a_motion():
    env = play(contradicted(pay=FREE_SOLDIERS), dismiss("3h"))
    assert legal(env) == [SETTLE, IMPEACH]


def test_r17_a_world_keeps_the_amounts():
    world = contradicted(pay=ODD, chips=20).resample("player_1", 0)
    assert chips(play(world, dismiss("3h"), SETTLE)) == [25, 22, 20, 20]


@pytest.mark.parametrize(
    "pay", [tuple(ODD), np.array(ODD), np.array(ODD, float), [*np.uint8(ODD)], "101/3/0/255/7/5"]
)
def test_r17_pay_may_be_any_sequence_of_whole_numbers(pay):
    found = republic_v0.env(pay=pay).rules["pay"]
    assert (found, {*map(type, found)}) == (ODD, {int})


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"pay": 60}, "pay: give 6 whole numbers, one for each row from King to Soldier"),
        ({"pay": [60, 30]}, r"give 6 whole numbers.*not \[60, 30\]"),
        ({"pay": "high"}, "give 6 whole numbers"),
        ({"pay": {60, 30, 20, 10, 6, 2}}, "give 6 whole numbers"),
        ({"pay": np.ones((6, 1), int)}, "the King's pay must be a whole number"),
        ({"pay": [256, 1, 1, 1, 1, 1]}, "King's pay must be a whole number from 0 to 255, not 256"),
        ({"pay": [1, 1, 1, 1, 1, -1]}, "the Soldier's pay must be"),
        ({"pay": [1, 2.5, 1, 1, 1, 1]}, "the Queen's pay must be"),
        ({"pay": [1, 1, True, 1, 1, 1]}, "the Lord's pay must be"),
        ({"pay": [0] * 6}, "some row must pay more than 0"),
        ({"chips": -1}, "chips must be a whole number from 0 to 10000, not -1"),
        ({"chips": 10_001}, "chips must be a whole number from 0 to 10000"),
    ],
)
def test_r17_other_amounts_are_refused_with_the_cause(rules, cause):
    with pytest.raises(InputError, match=cause):
        republic_v0.env(**rules)


def test_r17_the_usual_amounts_are_no_choice_and_keep_the_released_space():
    env = republic_v0.env(pay=PAY, chips=10, head_start=10, num_players=6)
    assert env.game.options.chosen() == {"head_start": 10, "num_players": 6}
    assert env.observation_space("player_0")["observation"] == Plane.planes_space()


@given(RULES["republic"], SEEDS, st.integers(2, 5))
def test_r17_scaling_pay_and_chips_scales_every_count_of_chips(rules, seed, times):
    pay = np.array(rules.pop("pay", PAY)) // times
    pay[SOLDIER] += not pay.any()
    start = rules.pop("chips", 10) // times
    small = republic_v0.batch(4, seed, pay=pay, chips=start, **rules)
    large = republic_v0.batch(4, seed, pay=times * pay, chips=times * start, **rules)
    for _ in range(100):
        actions = small.random_actions()
        np.testing.assert_equal(small.step(actions), large.step(actions))
        for name in ("chips", "fine"):
            amounts = small.raw_states["public"][name]
            assert np.array_equal(times * amounts, large.raw_states["public"][name])


@pytest.mark.parametrize("hoards", [False, True])
def test_r17_a_rich_game_and_the_highest_fine_stay_within_the_space(hoards):
    """All support every motion, or all hoard contradictions until the last turn dismisses them."""
    rules = {"pay": [255] * 6, "chips": 10_000, "head_start": 10, "hand": 1, "num_players": 3}
    env = started("republic", challenges=hoards, **rules)
    impeacher = agents.load("impeacher")
    highest_fine = 0
    while not over(env):
        actions = legal(env)
        if not hoards:
            env.step(impeacher.act(env))
        elif env.snapshot()["deck"]:
            env.step(SETTLE if SETTLE in actions else actions[-1])
        else:
            env.step(actions[0])
        highest_fine = max(highest_fine, env.snapshot()["fine"])
        seen = env.observe("player_0")["observation"].astype(int)
        assert (seen <= env.observation_space("player_0")["observation"].high).all()
        shown = 100 * part(seen, Plane.CHIP_HUNDREDS) + part(seen, Plane.CHIP_UNITS)
        assert shown[:3].tolist() == chips(env)
        assert 100 * seen[Plane.FINE_HUNDREDS] + seen[Plane.FINE_UNITS] == env.snapshot()["fine"]
    if hoards:
        assert highest_fine == 50 * 255
    else:
        assert max(chips(env)) > 12_000
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize("observation", OBSERVATIONS[1:])
@pytest.mark.parametrize("rules", [{}, {"dismiss_new_card": True, "num_players": 6}])
def test_r17_the_arithmetic_for_any_pay_gives_the_usual_pay_its_bytes(observation, rules):
    usual, general = (republic_v0.batch(16, 0, observation=observation, **rules) for _ in range(2))
    general.raw_states["rules"]["usual_pay"] = False
    general.raw_states["public"]["rules"]["usual_pay"] = False
    heuristic = agents.load("heuristic")
    for step in range(80):
        assert same(usual.observe(), general.observe())
        actions = heuristic.act_batch(usual)
        assert np.array_equal(actions, heuristic.act_batch(general))
        actions = actions if step % 8 else usual.random_actions()
        usual.step(actions)
        general.step(actions)


def test_r17_features_saturate_and_still_know_the_best_action():
    env = dealt("3h 9s", pay=[1, 1, 1, 1, 255, 240], observation="features")
    seen = play(env, appoint("3h", SOLDIER)).last()[0]
    rows = dict(zip(legal(env), seen["observation"], strict=False))
    names = [Feature.PAY, Feature.NET, Feature.REGRET]
    assert rows[appoint("9s", KNIGHT)][names].tolist() == [127, 127, 0]
    assert rows[appoint("9s", SOLDIER)][names].tolist() == [127, 127, 4 * 15]
    assert seen["summary"][Summary.LEAD] == -127


@settings(max_examples=10)
@given(PAYS, SEEDS)
def test_r17_features_foresee_the_kings_of_the_fewest_dismissals(pay, seed):
    """With a row that pays nothing, a King that costs no fine need not be a possible one."""
    pay[SOLDIER], pay[KING] = 0, max(pay)
    env = started("republic", seed, pay=pay, chips=10_000, observation="features")
    greedy = agents.load("greedy", seed)
    while env.snapshot()["phase"] != "appoint" or len(env.snapshot()["deck"]) > 32 - seed % 20:
        env.step(greedy.act(env))
    for action, row in zip(legal(env), env.last()[0]["observation"], strict=False):
        view = play(env.clone(), action).view("player_0")
        assert (row[Feature.DISMISSALS] == 0) == (view["phase"] == "appoint")
        if view["phase"] == "appoint":
            assert row[Feature.KINGS] == round(16 * len(view["kings"]) ** 0.5)


@pytest.mark.parametrize("name", [*SCRIPTS, "search:64"])
def test_r17_the_agents_take_the_row_that_pays_most_wherever_it_is(name):
    for row, pay in (SOLDIER, [1, 1, 1, 1, 1, 40]), (KNIGHT, [1, 1, 1, 1, 40, 1]):
        env = play(dealt("3h 9s", pay=pay), appoint("3h", SOLDIER))
        assert agents.load(name).act(env) % 6 == row


@pytest.mark.parametrize("name", ["greedy", "opposer"])
def test_r17_a_script_dismisses_no_card_only_because_that_is_free(name):
    env = dealt("3h 5c 9h", pay=FREE_SOLDIERS)
    play(env, appoint("3h", SOLDIER), appoint("5c", SOLDIER), appoint("9h", KNIGHT))
    assert RepublicPresenter().aids(env.game, env.view("player_2"), legal(env)) == {
        "repair": [CARD["3h"]]
    }
    assert {agents.load(name, seed).act(env) for seed in range(12)} == {dismiss("3h")}
    env.step(dismiss("3h"))
    assert {agents.load(name, seed).act(env) for seed in range(12)} == {SETTLE}


@pytest.mark.parametrize("pay", [[0, 0, 0, 0, 0, 1], [1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 255]])
def test_r17_the_agents_move_legally_among_hoarded_contradictions(pay):
    env = started("republic", pay=pay, chips=0, challenges=True, num_players=3)
    players = [agents.load(name) for name in (*SCRIPTS, "search:16")]
    while not over(env):
        actions = legal(env)
        if len(env.snapshot()["deck"]) < 2:
            assert {player.act(env) for player in players} <= {*actions}
        env.step(SETTLE if SETTLE in actions else actions[-1])


@pytest.mark.parametrize("rules", [{"pay": ODD}, {"chips": 11}])
def test_r17_nash_refuses_amounts_that_it_was_not_solved_for(rules):
    nash = agents.load("nash")
    nash.act(started("republic", preset="tiny", pay=PAY, chips=10))
    with pytest.raises(InputError, match="nash plays only"):
        nash.act(started("republic", preset="tiny", **rules))


def test_r17_the_prompt_and_the_table_state_the_amounts():
    env = play(contradicted(pay=ODD, chips=20), dismiss("3h"))
    prompts = []
    agents.TextAgent(lambda prompt: prompts.append(prompt) or "settle").act(env)
    for words in (
        "- King, pay 101:",
        "- Bishop, pay 255:",
        "Each player starts with 20 chips.",
        "- Knight (pay 7): 9h",
        "for a bonus of 7. Your fine is 5.",
    ):
        assert words in prompts[0]
    before = env.view("player_1")
    after = play(env, SETTLE).view("player_1")
    (line,) = story.lines(before, after, env.history("player_1", last=3))
    assert line.en == "You settled: bonus 7, fine 5."


def test_r17_the_page_tells_a_card_that_fits_from_one_with_no_fine():
    env = play(dealt("3h 9h", pay=FREE_SOLDIERS), appoint("3h", SOLDIER))
    found = RepublicPresenter().aids(env.game, env.view("player_1"), legal(env))
    assert found["fines"][appoint("9h", KNIGHT)] == 0
    assert appoint("9h", KNIGHT) not in found["fitting"]
    assert appoint("9h", SOLDIER) in found["fitting"]


def test_r17_a_record_keeps_the_amounts(tmp_path):
    env = started("republic", pay=np.array(ODD), chips=300)
    greedy = agents.load("greedy")
    while not over(env):
        env.step(greedy.act(env))
    records.write(tmp_path / "games.jsonl", records.GameRecord.of(env))
    (record,) = records.read(tmp_path / "games.jsonl")
    assert (record.rules["pay"], record.rules["chips"]) == (ODD, 300)
    assert chips(record.env()) == chips(env)
