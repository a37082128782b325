"""The look-ahead for all cards at once, against one King and one card at a time."""

import numpy as np
import pytest

from hiddenranks.envs import republic_v0
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.intrinsics.lanes import load
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.republic.cards import BISHOP, CARDS, ORDINARY, ROWS, SOLDIER, office
from hiddenranks.envs.republic.observations import outlook
from hiddenranks.envs.republic.observations.foresight import money, offers, repairs
from hiddenranks.envs.republic.observations.foresight.money import PLACES, Tariff
from hiddenranks.envs.republic.state import SUPPORT
from republic_table import PAY

OFFICES = np.array([[office(card, king) for king in range(ORDINARY)] for card in range(ORDINARY)])
REAL = money.CARD_AT < ORDINARY


def as_bits(members):
    return sum(1 << int(member) for member in members)


@entry
def appraise(states, fines, open_rows, hand, unseen, out):
    tariff = Tariff(states[0].rules, money.IN_PAIRS)
    offers.appraise(tariff, load(fines, 0, PLACES), open_rows, hand, unseen, out[0])


@pytest.mark.parametrize("seed", range(20))
def test_r2_a_card_costs_the_least_fine_among_the_kings_that_give_it_the_office(seed):
    random, out = np.random.default_rng(seed), np.zeros(1, offers.OFFERS)
    pairs, cards = random.integers(4 + 2 * seed, size=ORDINARY), random.permutation(CARDS)
    pairs[seed] = 0
    hand, unseen, rows = (
        cards[:5],
        cards[5 : 6 + 2 * seed],
        [*random.integers(ROWS, size=2), SOLDIER],
    )
    fines = np.full(PLACES, 255, np.uint8)
    fines[REAL] = pairs
    states = republic_v0.batch(1, 0).raw_states
    appraise(states, fines, as_bits(set(rows)), as_bits(hand), as_bits(unseen), out)

    costs = np.zeros((CARDS, ROWS), int)
    for card, row in np.ndindex(ORDINARY, ROWS):
        costs[card, row] = pairs[OFFICES[card] == row].min()
    assert np.array_equal(out[0].own_fines, costs[hand].min(0))
    for row in range(BISHOP):
        assert out[0].fitting[row] == as_bits(np.flatnonzero(REAL)[costs[:ORDINARY, row] == 0])
    best = (PAY - 2 * costs)[:, rows].max(1)
    assert out[0].own_best == best[hand].max()
    chances = np.diff(np.linspace(0, 1, len(unseen) + 1) ** 6)  # of each being the best of six
    assert out[0].next_best == pytest.approx(chances @ np.sort(best[unseen].clip(0)), abs=1e-4)


@entry
def repair_both_ways(states, game, action, counting, narrow, wide):
    public, me = states[game].public, states[game].seats[states[game].actor]
    tariff = Tariff(public.rules, counting)
    board = scratch(money.sized(tariff, repairs.BOARD))
    repair = scratch(money.sized(tariff, repairs.REPAIR))
    plain = scratch(outlook.BOARD)
    repairs.read_board(tariff, public, board)
    repairs.plan(tariff, public, board, action, repair)
    repairs.rows_after(public, repair, narrow)
    outlook.read_board(public, plain)
    return repair.fine, outlook.imagine_action(wide[0], plain, public, me, action)[0]


@pytest.mark.parametrize("dismiss_new_card", [False, True])
@pytest.mark.parametrize(
    ("pay", "counting"), [(PAY, money.IN_PAIRS), ([9, 255, 0, 7, 3, 0], money.IN_CHIPS)]
)
def test_the_features_and_the_scripts_choose_the_same_repair(dismiss_new_card, pay, counting):
    games = republic_v0.batch(8, 0, dismiss_new_card=dismiss_new_card, pay=pay)
    narrow, wide, fines = np.zeros(ROWS, np.int64), np.zeros(1, outlook.OUTLOOK), set()
    for _ in range(60):
        for game, action in np.argwhere(games.observe()["action_mask"][:, :SUPPORT]):
            ours, theirs = repair_both_ways(games.raw_states, game, action, counting, narrow, wide)
            assert (ours, narrow.tolist()) == (theirs, wide[0].board.rows.tolist())
            fines.add(ours)
        games.step(games.random_actions())
    assert len(fines) > 5
