import random

import numpy as np
import pytest
from hypothesis import given

from hiddenranks import agents
from hiddenranks.envs import InputError, republic_v0
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.republic.cards import office
from hiddenranks.envs.republic.observations.features import Feature
from hiddenranks.envs.republic.observations.planes import Plane
from playing import (
    OBSERVATIONS,
    RULES,
    SEEDS,
    legal,
    over,
    part,
    play,
    quick_agents,
    same,
    share_private_key,
    started,
)
from republic_table import (
    CARD,
    IMPEACH,
    KNIGHT,
    OPPOSE,
    SOLDIER,
    SUPPORT,
    appoint,
    dealt,
    dismiss,
)


def cards(values):
    return [np.flatnonzero(group).tolist() for group in values.reshape(-1, 54)]


@given(RULES["republic"], SEEDS)
def test_planes_say_what_the_referee_sees(rules, seed):
    env, player = started("republic", seed, **rules), agents.load("impeacher", seed)
    seats = rules["num_players"]
    while not over(env):
        env.step(player.act(env))
        truth, seat = env.snapshot(), seed % seats
        seen = env.observe(f"player_{seat}")["observation"]
        chips = 100 * part(seen, Plane.CHIP_HUNDREDS).astype(int) + part(seen, Plane.CHIP_UNITS)
        assert cards(part(seen, Plane.HAND)) == [truth["hands"][seat]]
        assert cards(part(seen, Plane.BOARD)) == truth["board"]
        assert cards(part(seen, Plane.DISMISSED)) == [truth["dismissed"]]
        assert chips.tolist() == [*np.roll(truth["chips"], -seat), *[0] * (6 - seats)]
        assert seen[Plane.DECK] == len(truth["deck"])


def test_planes_keep_the_history_counted_from_the_observer():
    env = play(dealt("3h 9h"), appoint("3h", SOLDIER), appoint("9h", KNIGHT), dismiss("3h"))
    seen = play(env, IMPEACH, SUPPORT, SUPPORT, OPPOSE).observe("player_1")["observation"]
    by = part(seen, Plane.APPOINTED_BY)
    assert {card: by[card] for card in np.flatnonzero(by)} == {CARD["9h"]: 1, CARD["3h"]: 4}
    assert cards(part(seen, Plane.KINGS)) == [[c for c in range(13, 26) if abs(c - CARD["9h"]) > 1]]
    for name in (Plane.SUPPORTS, Plane.BACKED_ME):
        assert part(seen, name).tolist() == [0, 1, 1, 0, 0, 0]
    assert part(seen, Plane.OPPOSES).tolist() == [0, 0, 0, 1, 0, 0]
    assert seen[Plane.MOTIONS] == seen[Plane.CARRIED] == 1


def cheapest_fine(pay, board, card, row, may_dismiss_it):
    officials = [(c, r) for r, group in enumerate(board) for c in group if c < 52]
    return min(
        sum(pay[r] for c, r in [*officials, (card, row)] if c < 52 and office(c, king) != r)
        for king in range(52)
        if may_dismiss_it or card >= 52 or office(card, king) == row
    )


@given(RULES["republic"], SEEDS)
def test_features_price_each_appointment_like_a_search_over_kings(rules, seed):
    env = started("republic", seed, observation="features", **rules | {"challenges": False})
    player = agents.load("greedy", seed)
    for _ in range(seed % 20):
        env.step(player.act(env))
    while env.snapshot()["phase"] != "appoint":
        env.step(player.act(env))
    rows, board = env.observe(env.agent_selection)["observation"], env.snapshot()["board"]
    pay = env.rules["pay"]
    nets = []
    for action in legal(env):
        card, row = divmod(action, 6)
        nets.append(pay[row] - cheapest_fine(pay, board, card, row, rules["dismiss_new_card"]))
    assert rows[: len(nets), Feature.NET].tolist() == np.clip(nets, -127, 127).tolist()
    assert nets[legal(env).index(player.act(env))] == max(nets)


@given(RULES["republic"], SEEDS)
def test_r15_unseen_cards_and_ballots_change_nothing_for_a_seat(rules, seed):
    dice = random.Random(seed)
    deck = dice.sample(range(54), 54)
    env, actions = started("republic", options={"deck": deck}, **rules), []
    player = agents.load(dice.choice(["impeacher", "random"]), seed)
    for _ in range(dice.randrange(80)):
        if not over(env):
            actions.append(player.act(env))
            env.step(actions[-1])
    truth = env.snapshot()
    seat = truth["winners"][0] if over(env) else truth["actor"]
    known = {*truth["hands"][seat], *(action // 6 for action in actions if action < 324)}
    unseen = [card for card in deck if card not in known]
    swap = dict(zip(unseen, dice.sample(unseen, len(unseen)), strict=True))
    others = actions.copy()
    if truth["phase"] == "vote" and not rules["open_ballot"]:
        since = len(actions) - actions[::-1].index(IMPEACH)
        others[since:] = [SUPPORT + OPPOSE - ballot for ballot in actions[since:]]

    agent, other_deck = f"player_{seat}", [swap.get(card, card) for card in deck]
    for observation in OBSERVATIONS:
        first = started("republic", 1, {"deck": deck}, observation=observation, **rules)
        second = started("republic", 2, {"deck": other_deck}, observation=observation, **rules)
        share_private_key(first, second, seat)
        for action, other in zip(actions, others, strict=True):
            first.step(action)
            second.step(other)
            assert same(first.observe(agent), second.observe(agent))
            assert first.infos[agent] == second.infos[agent]
            assert first.render(agent) == second.render(agent)
            if first.agent_selection == agent and not over(first):
                for name in quick_agents("republic"):
                    assert agents.load(name, seed).act(first) == agents.load(name, seed).act(second)


@pytest.mark.parametrize("kind", ["features", "features_v1"])
def test_r16_a_decision_with_more_actions_than_rows_is_refused_and_the_scorer_plays_it(kind):
    games = republic_v0.batch(1, 0, observation=kind, hand=1, num_players=3, challenges=True)
    while (legal := np.flatnonzero(legal_masks(games.game, games.raw_states, [0]))).size <= 41:
        games.observe()
        games.step([378 if 378 in legal else legal[-1]])  # It settles, passes, or adds a Soldier.
    for observe in (games.observe, lambda: games.observe(games.seats)):
        with pytest.raises(InputError, match=f"42 legal actions, and {kind} has rows for 41"):
            observe()
    network = agents.load({"features": "pretrained", "features_v1": "expert"}[kind])
    assert network.act_batch(games)[0] in legal
    assert network.policy(games)[0, legal].sum() == pytest.approx(1)
