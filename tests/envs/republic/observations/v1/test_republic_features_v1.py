import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs.republic.cards import office
from hiddenranks.envs.republic.observations import features as first
from hiddenranks.envs.republic.observations.v1.features import Feature, Summary
from hiddenranks.envs.republic.observations.v1.prospects import Prospect
from hiddenranks.envs.republic.observations.v1.replies import Reply
from playing import PAYS, SEEDS, legal, over, part, play, started
from republic_table import IMPEACH, KNIGHT, PASS, PAY, SETTLE, SOLDIER, appoint, dealt, dismiss

V1 = {"observation": "features_v1"}
OFFICE = np.array([[office(card, king) for king in range(52)] for card in range(52)])


def rows_of(env):
    return dict(zip(legal(env), env.last()[0]["observation"], strict=False))


def added(row):
    return row[-Feature.width() :] / 64


def nets_on(board, pay):
    """(cards, rows), by trying every King."""
    officials = [(card, row) for row, cards in enumerate(board) for card in cards if card < 52]
    fines = sum(pay[row] * (OFFICE[card] != row) for card, row in officials) + np.zeros(52)
    costs = [np.where(row == OFFICE, fines, 99_999).min(axis=1) for row in range(6)]
    possible = np.all([OFFICE[card] == row for card, row in officials] or [[True] * 52], axis=0)
    return np.maximum(pay - np.transpose(costs), 0), possible


def mean_best_of_six(nets, unseen):
    ways = [math.comb(unseen - 1 - better, 5) for better in range(len(nets))]
    return np.dot(sorted(nets, reverse=True), ways) / math.comb(unseen, 6)


@given(SEEDS, st.just(PAY) | PAYS.map(np.array))
def test_a_prospect_is_what_a_search_over_kings_finds_on_the_next_board(seed, pay):
    env = started("republic", seed, pay=pay, chips=10_000, **V1)
    player = agents.load("heuristic", seed)
    share = 1 / np.maximum(pay, 1)
    while env.snapshot()["phase"] != "appoint" or len(env.snapshot()["deck"]) > 33 - seed % 25:
        env.step(player.act(env))
    seat = env.snapshot()["actor"]
    for action, row in rows_of(env).items():
        if row[first.Feature.DISMISSALS]:
            continue
        truth, prospect = play(env.clone(), action).snapshot(), added(row)
        board, hand = truth["board"], [card for card in truth["hands"][seat] if card < 52]
        unseen = set(range(54)) - {*truth["hands"][seat], *truth["dismissed"]}.union(*board)
        others, (nets, possible) = [card for card in unseen if card < 52], nets_on(board, pay)
        is_open = [*(len(board[at]) < len(board[at + 1]) for at in range(5)), True]
        best = nets[:, is_open].max(axis=1)
        wanted = {
            Prospect.OWN_NET: nets[hand, :4].max(axis=0) * share[:4],
            Prospect.OWN_BEST: [best[hand].max() / 32],
            Prospect.RIVAL_BEST: [mean_best_of_six(best[others], len(unseen)) / 32],
            Prospect.RIVAL_NET: [
                mean_best_of_six(nets[others, at], len(unseen)) * share[at] for at in range(4)
            ],
            Prospect.OWN_OFFICES: [
                (OFFICE[hand][:, possible] == at).sum(axis=0).mean() for at in range(4)
            ],
        }
        for name, values in wanted.items():
            found = prospect[name : name + len(values)]
            assert found == pytest.approx(np.minimum(values, 127 / 64), abs=1 / 100), name.name
        assert (part(prospect, Prospect.DELAY) == 0).tolist() == is_open[:3]


def test_the_next_player_is_expected_to_take_the_row_that_was_opened():
    rows = [added(row) for row in rows_of(started("republic", 1, **V1)).values()]
    for row in rows:
        reply = row[Feature.REPLY :]
        assert part(row, Prospect.DELAY).tolist() == [1, 0.75, 0.5]
        assert row[Prospect.RIVAL_BEST] == pytest.approx(6 / 32, abs=0.01)
        assert reply[Reply.PAY] == pytest.approx(6 / 32, abs=0.01) or reply[Reply.PAY] == 4 / 32
    assert max(row[Feature.MERIT] for row in rows) == 0


def test_eight_actions_are_foreseen_and_they_have_the_most_merit():
    env, player = started("republic", 2, **V1), agents.load("greedy")
    while len(legal(env)) < 18:
        env.step(player.act(env))
    rows = np.array([added(row) for row in rows_of(env).values()])
    foreseen = rows[:, Feature.FORESEEN] == 1
    assert foreseen.sum() == 8
    assert rows[foreseen, Feature.MERIT].min() >= rows[~foreseen, Feature.MERIT].max()
    assert (rows[~foreseen, Feature.REPLY + Reply.PAY] == 4 / 32).all()


def test_with_challenges_it_works_out_what_the_referee_would_say():
    env = dealt("3h 9h", challenges=True, **V1)
    play(env, appoint("3h", SOLDIER), SETTLE, PASS, PASS, PASS)
    assert rows_of(env)[appoint("9h", KNIGHT)][first.Feature.FINE] == 2
    rows = rows_of(play(env, appoint("9h", KNIGHT)))
    assert [x for x, row in rows.items() if added(row)[Feature.UNSOUND]] == [SETTLE]
    assert env.last()[0]["summary"][Summary.CONSISTENT - Summary.width()] == 0
    rows = rows_of(play(env, dismiss("3h")))
    assert [added(rows[each])[Feature.UNSOUND] for each in (SETTLE, IMPEACH)] == [0, 0]


def test_a_board_whose_fines_would_overflow_is_not_priced():
    env, priced = started("republic", num_players=3, challenges=True, **V1), []
    while not over(env):
        actions = legal(env)
        if actions[0] < 324:
            board = env.snapshot()["board"]
            pay = sum(PAY[row] for row in range(6) for card in board[row] if card < 52)
            priced.append(rows_of(env)[actions[0]][first.Feature.OWN_NET : -Feature.width()].any())
            assert priced[-1] == (pay < 450)
        env.step(min(actions, key=lambda x: x % 6) if actions[0] < 324 else actions[-1])
    assert set(priced) == {True, False}
