"""Republic's rollouts: quick models of the players, and what a state is worth to one of them."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.halving import SLOTS
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Bool, Float, Int16, Int64, Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import JOKERS, KINGS_FOR, ROWS, SOLDIER, USUAL_PAY
from hiddenranks.envs.republic.observations import outlook as ahead
from hiddenranks.envs.republic.rules import play
from hiddenranks.envs.republic.state import (
    AGAINST,
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    FIRST_DISMISSAL,
    IMPEACH,
    IN_FAVOUR,
    MOST_PLAYERS,
    OPPOSE,
    SETTLE,
    SUPPORT,
    VOTING,
    Public,
    Rules,
    State,
)

# Voting habits.
_SUPPORTS, _BY_STANDINGS, _TOSSES_A_COIN, _OPPOSES, _HABITS = range(5)
_SUPPORT_RATE = np.array([0.98, 0.65, 0.5, 0.02])
_HABIT_PRIOR = np.array([0.35, 0.25, 0.15, 0.25])
_ALIKE = 0.7  # the probability that two rivals share a habit
_CAREFUL = 0.3  # the probability that a rival looks beyond this turn's pay

_HORIZON = 16  # turns
_DENIAL = 0.5  # the cost, to a careful player, of each chip that the next can expect
# Roughly, the share of an open row's pay that the next player can expect.
_NEXT_SHARE = np.array([36, 18, 12, 7, 5, 2]) / USUAL_PAY
# These amounts are for the usual pay, and are scaled by `Plans.level`.
JOKER = 24.0  # chips, while there is a turn left to play it in
_TURN_PAY = 10.0  # chips, for each turn still to come
_SPREAD = 6.0  # in chips, for the root of the turns left
_FINAL_SPREAD = 8.0
RUIN = 1000.0  # bankruptcy, in chips


class Turn(Record):
    """The rest of the mover's turn."""

    dismissals: Int64
    action: Int16  # the appointment or the vote that comes first, if any
    impeach: Bool


class Models(Record):
    """What each seat may be like, judged by its public record."""

    habits: Annotated[Array, np.float64, MOST_PLAYERS, _HABITS]  # probabilities
    support: Annotated[Array, np.float64, MOST_PLAYERS]  # the probability of voting for
    boldness: Annotated[Array, np.float64, MOST_PLAYERS]  # the probability of a bold seat


class Cast(Record):
    """The models drawn for one resampled game."""

    habit: Annotated[Array, np.int8, MOST_PLAYERS]
    careful: Int64  # seats, as bits
    bold: Int64  # the seats that like to impeach, as bits


class Plans(Record):
    """A turn for each slot of the bracket, and what all of them share."""

    turns: Annotated[Sequence[Turn], Turn, SLOTS]
    models: Models
    cast: Cast
    carries: Float  # the probability that a motion would carry
    level: Float  # as `court.pay_level`
    key: Int64  # to break ties


TURN = dtype_of(Turn)


@kernel
def weigh_models(public: Public, me: int, out: Models) -> None:
    """Bayes' rule on each rival's votes. The other rivals' votes count too, but for less."""
    for seat in range(public.rules.num_players):
        total = 0.0
        out.support[seat] = 0.0
        for habit in range(_HABITS):
            weight = _HABIT_PRIOR[habit] * _fit(public, seat, habit)
            for other in range(public.rules.num_players):
                if other != seat and other != me:
                    weight *= _ALIKE * _fit(public, other, habit) + 1 - _ALIKE
            out.habits[seat, habit] = weight
            total += weight
        for habit in range(_HABITS):
            out.habits[seat, habit] /= total
            out.support[seat] += out.habits[seat, habit] * _SUPPORT_RATE[habit]
        motions = public.motions[seat]
        out.boldness[seat] = 0.0 if seat == me else (motions + 0.1) / (motions + 1)


@kernel
def _fit(public: Public, seat: int, habit: int) -> float:
    """How much likelier a seat's votes are under this habit than under the prior."""
    mean = 0.0
    under_habit = 0.0
    for each in range(_HABITS):
        rate = _SUPPORT_RATE[each]
        likelihood = rate ** public.supports[seat] * (1 - rate) ** public.opposes[seat]
        mean += _HABIT_PRIOR[each] * likelihood
        if each == habit:
            under_habit = likelihood
    return under_habit / mean


@kernel
def prepare(state: State, plans: Plans, key: int) -> None:
    """Give each of the actor's rivals a model, and have it cast its secret ballot again."""
    public = state.public
    me = state.actor
    shared = prng.uniform(key)
    models = plans.models
    out = plans.cast
    out.careful = 1 << me
    out.bold = 0
    for seat in range(public.rules.num_players):
        subkey = prng.fold_in(key, seat)  # Each shift of it below is another draw.
        alike = prng.uniform(subkey << 48) < _ALIKE
        left = shared if alike else prng.uniform(subkey)
        habit = 0
        while habit < _OPPOSES and left >= models.habits[seat, habit]:
            left = left - models.habits[seat, habit]
            habit = habit + 1
        out.habit[seat] = _BY_STANDINGS if seat == me else habit
        out.careful |= (prng.uniform(subkey << 32) < _CAREFUL) << seat
        out.bold |= (prng.uniform(subkey << 16) < models.boldness[seat]) << seat
        if state.seats[seat].ballot != public.ballots[seat]:
            supports = _supports(public, seat, habit, key)
            state.seats[seat].ballot = IN_FAVOUR if supports else AGAINST


@kernel
def evaluate(state: State, plans: Plans, slot: int, key: int) -> float:
    """The actor's probability of winning, a few turns after it carries out a plan."""
    public = state.public
    me = state.actor
    cast = plans.cast
    turn = scratch(TURN)
    plan = plans.turns[slot]
    last_turn = public.turns + _HORIZON
    turn.dismissals = plan.dismissals
    turn.impeach = plan.impeach
    action = int(plan.action)
    if action == NOBODY:
        action = next_step(turn.dismissals & ~public.dismissed, turn.impeach)
    while True:
        play(state, action)
        if state.actor == NOBODY or public.turns > last_turn:
            return _win_probability(state, me, plans.level)
        seat = state.actor
        subkey = prng.fold_in(key, public.turns)
        if public.phase == APPOINTING:
            _plan_turn(public, state.seats[seat].hand, cast, plans.level, subkey, turn)
            action = turn.action
        elif public.phase == VOTING:
            action = SUPPORT if _supports(public, seat, cast.habit[seat], subkey) else OPPOSE
        elif public.phase == CHALLENGING:
            action = CHALLENGE
        else:
            if not public.kings and not turn.dismissals & ~public.dismissed:
                _plan_repair(public, turn)
            action = next_step(turn.dismissals & ~public.dismissed, turn.impeach)


@kernel
def next_step(dismissals: int, impeach: bool) -> int:
    """The next of these dismissals, and then the ending."""
    if dismissals:
        return FIRST_DISMISSAL + lowest(dismissals)
    return IMPEACH if impeach else SETTLE


@kernel
def _plan_repair(public: Public, out: Turn) -> None:
    """R14, for a real mover that has left a contradiction. The models never leave one."""
    board = scratch(ahead.BOARD)
    ahead.read_board(public, board)
    out.dismissals = ahead.cheapest_repair(board, public.rules, public.new_card, public.new_row)
    out.impeach = False


@kernel
def _supports(public: Public, seat: int, habit: int, key: int) -> bool:
    if habit == _TOSSES_A_COIN:
        return bits.has(key, seat)
    if habit != _BY_STANDINGS:
        return habit == _SUPPORTS
    bonus = court.bonus(public)
    mover = public.chips[public.mover]
    main_rival = mover >= court.richest_rival(public, seat) - bonus
    return not (main_rival and min(2 * public.fine, mover) > bonus)


@kernel
def _plan_turn(public: Public, hand: int, cast: Cast, level: float, key: int, out: Turn) -> None:
    """The best net pay with the cheapest repair. A careful player also looks a little ahead."""
    board = scratch(ahead.BOARD)
    ahead.read_board(public, board)
    careful = bits.has(cast.careful, public.mover) and court.cards_left(public) > 0
    thrifty = careful and court.cards_left(public) >= count(public.still_in) * count(hand & JOKERS)
    chips = public.chips[public.mover]
    rows = court.open_rows(public.rows)
    best = -math.inf
    while rows:
        row = lowest(rows)
        rows = bits.without_lowest(rows)
        pay = public.rules.pay[row]
        for cards in (hand & ~JOKERS, hand & JOKERS):
            if not cards:
                continue
            card, king = _cheapest_card(board, public.rules, cards, row, key)
            fine = board.fines[king]
            worth = pay - fine - level * RUIN * (chips + pay < fine)
            wastes_joker = thrifty and cards & JOKERS != 0
            worth += level * (prng.uniform(key << 8 * row) - JOKER * wastes_joker)
            if careful and worth > best:
                worth -= _DENIAL * _next_pay(board, public.rules, king, row)
            if worth > best:
                best = worth
                out.action = ROWS * card + row
                out.dismissals = ahead.clashing(board, king)
                bold = bits.has(cast.bold, public.mover) and chips >= 2 * fine
                out.impeach = fine > 0 and (bold or chips + pay < fine)


@inline
def _cheapest_card(
    board: ahead.Board, rules: Rules, cards: int, row: int, key: int
) -> tuple[int, int]:
    """One of the cards with the least fine in this row, and the King that it leaves."""
    kings = 0
    rest = cards
    while rest:
        kings = kings | KINGS_FOR[lowest(rest), row]
        rest = bits.without_lowest(rest)
    kings = ahead.cheapest_kings(board, rules, kings)
    king = nth(kings, prng.randint(key, count(kings)))
    fitting = cards & (KINGS_FOR[king, row] | JOKERS)
    return nth(fitting, prng.randint(key << 24, count(fitting))), king


@inline
def _next_pay(board: ahead.Board, rules: Rules, king: int, new_row: int) -> float:
    """What the next player can expect from the best row that is open after the repair."""
    best = _NEXT_SHARE[SOLDIER] * rules.pay[SOLDIER]
    above = 0
    for row in range(ROWS):
        cards = count(board.rows[row] & (KINGS_FOR[king, row] | JOKERS)) + (row == new_row)
        if row and cards > above:
            best = max(best, _NEXT_SHARE[row - 1] * rules.pay[row - 1])
            if rules.usual_pay:  # It falls from row to row.
                break
        above = cards
    return float(best)


@kernel
def _win_probability(state: State, me: int, level: float) -> float:
    """A softmax of the fortunes, which sharpens as the deck runs out."""
    public = state.public
    if not bits.has(public.still_in, me):
        return 0.0
    over = state.actor == NOBODY
    spread = _FINAL_SPREAD if over else _SPREAD * math.sqrt(court.cards_left(public) + 1)
    spread *= level
    mine = _fortune(state, me, level)
    total = 0.0
    for seat in range(public.rules.num_players):
        if bits.has(public.still_in, seat):
            total += math.exp((_fortune(state, seat, level) - mine) / spread)
    if over:  # Some credit for the margin, which varies less than the win and guards against error.
        return (bits.has(public.winners, me) / count(public.winners) + 1 / total) / 2
    return 1 / total


@kernel
def _fortune(state: State, seat: int, level: float) -> float:
    public = state.public
    if state.actor == NOBODY:
        return float(public.chips[seat])
    turns = court.turns_left(public, seat) + (seat == public.mover)
    jokers = min(count(state.seats[seat].hand & JOKERS), turns)
    return float(public.chips[seat] + level * (_TURN_PAY * turns + JOKER * jokers))
