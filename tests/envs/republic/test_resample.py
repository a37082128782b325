import collections

import numpy as np
from hypothesis import given, settings
from scipy.stats import chisquare

from playing import RULES, SEEDS, legal, over, play, same, started
from republic_table import IMPEACH, KNIGHT, OPPOSE, SOLDIER, SUPPORT, appoint, dealt, dismiss


def unplayed(snapshot):
    return [card for cards in [*snapshot["hands"], snapshot["deck"]] for card in cards]


def impeached(**rules):
    env = play(dealt("3h 9h", **rules), appoint("3h", SOLDIER), appoint("9h", KNIGHT))
    return play(env, dismiss("3h"), IMPEACH)


@settings(max_examples=15)
@given(rules=RULES["republic"], seed=SEEDS)
def test_a_resample_keeps_what_the_seat_knows_and_plays_on(rules, seed):
    env, dice = started("republic", seed, **rules), np.random.default_rng(seed)
    while True:
        agent = dice.choice(env.possible_agents)
        twin = env.resample(agent, seed)
        real, drawn = env.snapshot(), twin.snapshot()
        assert same(env.observe(agent), twin.observe(agent))
        assert list(map(len, real["hands"])) == list(map(len, drawn["hands"]))
        assert len(real["deck"]) == len(drawn["deck"])
        cards = unplayed(drawn) + drawn["dismissed"] + [c for row in drawn["board"] for c in row]
        assert len(cards) == len(set(cards))
        if over(env):
            break
        env = play(twin, dice.choice(legal(twin)))


def test_a_resample_owes_nothing_to_the_hidden_cards():
    env = started("republic", 1)
    for turn in range(12):
        twin = env.resample("player_1", turn)
        assert twin.snapshot() != env.snapshot()
        assert twin.resample("player_1", 99).snapshot() == env.resample("player_1", 99).snapshot()
        env.step(legal(env)[-1])


def test_unseen_cards_are_dealt_uniformly():
    env = started("republic", 2)
    places = np.zeros((54, 48))
    for seed in range(1000):
        places[unplayed(env.resample("player_0", seed).snapshot())[6:], np.arange(48)] += 1
    assert not places[env.snapshot()["hands"][0]].any()
    places = places[places.any(axis=1)]
    by_hand = places[:, :15].reshape(48, 3, 5).sum(axis=2)  # A hand has no order.
    assert chisquare(by_hand.ravel()).pvalue > 0.001
    assert chisquare(places[:, 15:].ravel()).pvalue > 0.001


def test_a_bankrupt_hand_may_hold_any_unseen_card():
    env, dice = started("republic"), np.random.default_rng(0)
    while not any(env.snapshot()["out"]):
        env.step(dice.choice(legal(env)))
    agent = env.possible_agents[env.snapshot()["out"].index(False)]
    drawn = {card for seed in range(20) for card in unplayed(env.resample(agent, seed).snapshot())}
    assert len(drawn - set(unplayed(env.snapshot()))) == 5


def test_secret_ballots_are_drawn_afresh_but_not_ones_own():
    for first in (SUPPORT, OPPOSE):
        env = play(impeached(), first, OPPOSE)
        ballots = collections.Counter(
            tuple(env.resample("player_3", seed).snapshot()["ballots"]) for seed in range(60)
        )
        assert set(ballots) == {(None, None, each, "oppose") for each in ("support", "oppose")}
        assert min(ballots.values()) > 15


def test_open_ballots_stay():
    env = play(impeached(open_ballot=True), SUPPORT, OPPOSE)
    for seed in range(10):
        assert env.resample("player_0", seed).snapshot()["ballots"] == env.snapshot()["ballots"]


def test_a_mover_that_forfeited_still_holds_the_card_it_drew():
    env = play(started("republic", illegal="forfeit"), SUPPORT)
    assert list(map(len, env.resample("player_1", 0).snapshot()["hands"])) == [6, 5, 5, 5]


def test_a_bankrupt_seat_remembers_the_hand_that_it_lost():
    env, dice = started("republic"), np.random.default_rng(0)
    while not any(env.snapshot()["out"]):
        before = env.snapshot()
        env.step(dice.choice(legal(env)))
    seat = env.snapshot()["out"].index(True)
    for seed in range(20):
        drawn = unplayed(env.resample(f"player_{seat}", seed).snapshot())
        assert sorted(drawn) == sorted(unplayed(env.snapshot()))
        assert not set(drawn) & set(before["hands"][seat])
