"""Republic's features: a row for each legal action, and a summary.

Money is counted in units of 64 chips, so the stored int8 is the number of chips, up to 127.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import choose, count
from hiddenranks.envs.jit.intrinsics.lanes import store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.layout import ONE, Layout, as_features, put, put_steps
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import (
    BISHOP,
    JOKERS,
    KING,
    KINGS_FOR,
    KNIGHT,
    LORD,
    ORDINARY,
    QUEEN,
    ROWS,
    SOLDIER,
)
from hiddenranks.envs.republic.observations.foresight import money, offers, repairs
from hiddenranks.envs.republic.observations.foresight.money import PAIRS, Tariff
from hiddenranks.envs.republic.state import (
    AGAINST,
    APPOINTING,
    CHALLENGING,
    FIRST_DISMISSAL,
    IMPEACH,
    IN_FAVOUR,
    OVER,
    REPAIRING,
    SETTLE,
    SUPPORT,
    VOTING,
    Public,
    Seat,
)

# Dismissing any card that has been appointed, settling or impeaching; appointments offer 36.
PADDED_ROWS = 39 + 2  # with full hands
MOST_LEGAL = 51 + 2  # with three hands of one card (R16)


class Feature(Layout):
    TYPE = 8, "appoint, dismiss, settle, impeach, support, oppose, challenge, pass"
    JOKER = 1, "the card is a joker"
    PAY = 1, "the pay of the card's row; for other actions, the turn's bonus"
    SUIT_ROYAL = 1, "Kings, Queens and Knights of the card's suit / 2"
    SUIT_COMMON = 1, "Lords, Bishops and Soldiers of its suit / 4"
    VALUE_ROYAL = 1, "Kings and Lords of its value, and Queens and Bishops next to it / 2"
    VALUE_COMMON = 1, "Knights and Soldiers of its value / 2"
    FINE = 1, "* the turn's whole fine after this action and the cheapest repair"
    NET = 1, "* the change in chips on settling; for support, the bonus if it carries"
    NET_FINE = 1, "* `net` on a finer scale: / 16 chips"
    REGRET = 1, "* the best legal action's `net` less this one's, / 16 chips"
    BROKE = 1, "* settling would bankrupt the observer"
    BROKE_IF_FAILED = 1, "* a failed impeachment would bankrupt the observer"
    LEAD = 1, "* the observer's lead over the richest rival after settling"
    DISMISSALS = 1, "* cards still to dismiss / 4"
    KINGS = 1, "* the square root of the number of possible Kings after the repair, / 4"
    OPEN_ROWS = ROWS - 1, "* the rows then open, King to Knight"
    OWN_NET = ROWS, "* the remaining hand's best net pay in each row, as a share of its pay"
    OWN_CARDS = (
        1,
        "* cards left in hand that could then be King, Queen or Lord with no dismissal / 2",
    )
    OWN_BEST = 1, "* the remaining hand's best net pay in the open rows / 32 chips"
    NEXT_BEST = 1, "* the next player's expected best net pay over unseen cards / 32 chips"
    UNSEEN_RICH = (
        3,
        "* unseen cards that could then be King, Queen and Lord with no dismissal, each / 4",
    )
    ROW_ROOM = (
        ROWS - 1,
        "* for King to Knight, the cards then in that row less those in the row below, / 2",
    )


class Summary(Layout):
    PHASE = OVER, "appoint, dismiss, vote, challenge, repair"
    MY_TURN = 1, "the observer is the mover"
    CHALLENGES = 1, "the `challenges` option"
    DECK = 1, "cards left to draw / 32"
    TURNS_LEFT = 1, "the observer's turns still to begin / 8"
    LAST_TURN = 1, "the observer has no turn still to begin"
    PLAYERS = 1, "players still in / 4"
    CHIPS = 1, "the observer's chips / 128"
    CHIPS_FINE = 1, "`chips` on a finer scale: / 16"
    LEAD = 1, "its lead over the richest rival"
    MEAN_LEAD = 1, "its lead over the mean rival still in"
    WIDE_LEAD = 1, "its lead over the richest rival / 256"
    AHEAD = 1, "rivals with more chips / 2"
    RIVAL_TURNS = 1, "the richest rival's turns still to begin, less the observer's"
    POOR_RIVALS = 1, "rivals still in with under 10 chips / 2"
    NEXT_LEAD = 1, "its lead over the next player"
    NEXT_CHIPS = 1, "the next player's chips"
    MOVER_LEAD = 1, "its lead over the mover"
    MOVER_RICHEST = 1, "the mover is its richest rival"
    MOVER_BROKE = 1, "a failed motion would bankrupt the mover"
    BONUS = 1, "the turn's bonus, once a card is appointed"
    FINE = 1, "the fine not yet paid"
    ROW_SIZES = ROWS, "the cards in each row / 4"
    JOKERS_PLACED = 1, "the pay of the jokers on the board"
    JOKERS = 1, "jokers in hand"
    JOKERS_UNSEEN = 1, "jokers not seen / 2"
    NEEDED = 1, "the share of the voters that a motion needs"
    SUPPORT_RATE = 1, "the rivals' mean rate of support so far, from a prior of a half"
    CARRIES = 1, "the chance that the mover's motion carries at those rates"
    VOTES_SEEN = 1, "the rivals' mean number of votes so far / 4"
    MOTIONS = 1, "the rivals' mean number of motions so far"
    BACKING = 1, "their votes for the observer's motions, less those against, / 4"
    IN_FAVOUR = 1, "public ballots for this motion / 2"
    AGAINST = 1, "public ballots against it / 2"
    KINGS = 1, "* the square root of the number of possible Kings, / 4"
    BEST_NET = 1, "* the best `net` among the legal actions / 32 chips"
    OWN_NET = BISHOP, "* that action's `own_net` for King, Queen and Lord"
    OWN_CARDS = 1, "* its `own_cards`"
    OWN_BEST = 1, "* its `own_best`"
    NEXT_BEST = 1, "* its `next_best`"


class Foresight(Record):
    """Each legal action's cheapest repair, and the board that it would leave."""

    fines: Annotated[Array, np.uint8, MOST_LEGAL, money.PLACES]
    rows: Annotated[Array, np.int64, MOST_LEGAL, ROWS]
    repairs: Annotated[Sequence[repairs.Repair], repairs.Repair, MOST_LEGAL]


class _Nets(Record):
    of_action: Annotated[Array, np.int64, MOST_LEGAL]  # as `net`, but not cut off at 127


FORESIGHT = money.dtypes_of(Foresight)
_NETS = dtype_of(_Nets)
# _OWN_NET[row, the fine in pairs of chips], at the usual pay
_OWN_NET = as_features(np.maximum((PAIRS[:, None] - np.arange(256)) / PAIRS[:, None], -1))


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    return {"observation": Feature.features_space(PADDED_ROWS), "summary": Summary.features_space()}


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    write_unstarred(public, me, actions, rows, summary)
    # R12: with challenges, nothing may tell whether a board is consistent.
    if public.rules.challenges:
        return
    if public.rules.usual_pay:
        tariff = Tariff(public.rules, money.IN_PAIRS)
        ahead = scratch(money.sized(tariff, FORESIGHT))
        write_starred(tariff, public, me, actions, ahead, rows, summary)
    else:
        _write_starred_in_chips(public, me, actions, rows, summary)


@kernel
def _write_starred_in_chips(
    public: Public, me: Seat, actions: Array, rows: Array, summary: Array
) -> None:
    """A kernel of its own, so that it does not crowd the usual path."""
    tariff = Tariff(public.rules, money.IN_CHIPS)
    ahead = scratch(money.sized(tariff, FORESIGHT))
    write_starred(tariff, public, me, actions, ahead, rows, summary)


@inline
def write_unstarred(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    _summarise(public, me, summary)
    for index in range(len(actions)):
        _name_action(public, actions[index], rows[index])


@inline
def write_starred(
    tariff: Tariff,
    public: Public,
    me: Seat,
    actions: Array,
    ahead: Foresight,
    rows: Array,
    summary: Array,
) -> None:
    """It also fills in `ahead`, unless the actions are ballots or challenges."""
    summary[Summary.KINGS] = offers.ROOTS[count(public.kings)]
    if len(actions) == 0:
        return
    lead = public.chips[me.number] - court.richest_rival(public, me.number)
    nets = scratch(_NETS).of_action
    if public.phase == VOTING or public.phase == CHALLENGING:
        for index in range(len(actions)):
            nets[index] = court.bonus(public) * (actions[index] == SUPPORT)
            _put_net(rows[index], nets[index], lead)
    else:
        _foresee(tariff, public, me, actions, lead, ahead, nets, rows)
    first, most = 0, _merit(nets[0], rows[0])
    for index in range(1, len(actions)):
        merit = _merit(nets[index], rows[index])
        first, most = choose(merit > most, index, first), max(merit, most)
    best = rows[first]
    for index in range(len(actions)):
        put_steps(rows[index], Feature.REGRET, 4 * (nets[first] - nets[index]))
    put_steps(summary, Summary.BEST_NET, 2 * best[Feature.NET])
    for row in range(BISHOP):
        summary[Summary.OWN_NET + row] = best[Feature.OWN_NET + row]
    summary[Summary.OWN_CARDS] = best[Feature.OWN_CARDS]
    summary[Summary.OWN_BEST] = best[Feature.OWN_BEST]
    summary[Summary.NEXT_BEST] = best[Feature.NEXT_BEST]


@kernel
def _merit(net: int, row: Array) -> int:
    """Net pay, with ties going to the action that leaves most to the hand and least to others."""
    return int(1024 * net + row[Feature.OWN_BEST] - row[Feature.NEXT_BEST])


@kernel
def _name_action(public: Public, action: int, out: Array) -> None:
    if action >= SETTLE:
        out[Feature.TYPE + 2 + action - SETTLE] = ONE
        put_steps(out, Feature.PAY, court.bonus(public))
        return
    rows, dismissal = public.rows, action >= FIRST_DISMISSAL
    card, row = court.appointment(action)
    if dismissal:
        card = action - FIRST_DISMISSAL
        row = court.row_of(rows, card)
    out[Feature.TYPE + int(dismissal)] = ONE
    put_steps(out, Feature.PAY, public.rules.pay[row])
    if card >= ORDINARY:
        out[Feature.JOKER] = ONE
        return
    suit = KINGS_FOR[card, QUEEN] | KINGS_FOR[card, KNIGHT]
    value = KINGS_FOR[card, LORD]
    adjacent = KINGS_FOR[card, QUEEN] | KINGS_FOR[card, BISHOP]
    royal = value & (rows[KING] | rows[LORD]) | adjacent & (rows[QUEEN] | rows[BISHOP])
    royal_suit = suit & (rows[KING] | rows[QUEEN] | rows[KNIGHT])
    common_suit = suit & (rows[LORD] | rows[BISHOP] | rows[SOLDIER])
    put_steps(out, Feature.SUIT_ROYAL, ONE // 2 * count(royal_suit))
    put_steps(out, Feature.SUIT_COMMON, ONE // 4 * count(common_suit))
    put_steps(out, Feature.VALUE_ROYAL, ONE // 2 * count(royal))
    put_steps(out, Feature.VALUE_COMMON, ONE // 2 * count(value & (rows[KNIGHT] | rows[SOLDIER])))


@kernel
def _foresee(
    tariff: Tariff,
    public: Public,
    me: Seat,
    actions: Array,
    lead: int,
    ahead: Foresight,
    nets: Array,
    rows: Array,
) -> None:
    board = scratch(money.sized(tariff, repairs.BOARD))
    offered = scratch(offers.OFFERS)
    chips, unseen = public.chips[me.number], court.unseen_cards(public, me)
    repairs.read_board(tariff, public, board)
    # In a loop of its own, so that the processor can work on several actions at once.
    for index in range(len(actions)):
        repairs.plan(tariff, public, board, actions[index], ahead.repairs[index])
    for index in range(len(actions)):
        repair, out = ahead.repairs[index], rows[index]
        net = choose(actions[index] == IMPEACH, 0, public.rules.pay[repair.row] - repair.fine)
        net = choose(public.phase == REPAIRING, -2 * repair.fine, net)  # R14
        nets[index] = max(net, -127)
        _put_net(out, net, lead)
        put_steps(out, Feature.FINE, repair.fine)
        out[Feature.BROKE] = ONE * (chips + net < 0)
        out[Feature.BROKE_IF_FAILED] = ONE * (chips < 2 * repair.fine)
        put_steps(out, Feature.DISMISSALS, ONE // 4 * count(repair.gone))

        after = ahead.rows[index]
        repairs.rows_after(public, repair, after)
        open_rows, hand = court.open_rows(after), me.hand & ~(1 << repair.card)
        for row in range(ROWS - 1):
            out[Feature.OPEN_ROWS + row] = ONE * has(open_rows, row)
            room = count(after[row]) - count(after[row + 1])
            put_steps(out, Feature.ROW_ROOM + row, ONE // 2 * room)
        fines = repairs.fines_after(tariff, board, repair)
        store(ahead.fines[index], 0, fines)
        offers.appraise(tariff, fines, open_rows, hand, unseen, offered)
        if money.has_free_row(tariff):
            offers.refit(court.possible_kings(after), offered)
        _put_offers(tariff, out, offered, hand, unseen)
        if court.cards_left(public):
            put(out, Feature.NEXT_BEST, offered.next_best / 32)


@inline
def _put_offers(tariff: Tariff, out: Array, offered: offers.Offers, hand: int, unseen: int) -> None:
    out[Feature.KINGS] = offers.ROOTS[count(offered.fitting[KING])]
    for row in range(ROWS):
        if tariff.wide is None:
            out[Feature.OWN_NET + row] = _OWN_NET[row, offered.own_fines[row]]
        else:
            net = money.pay(tariff, row) - offered.own_fines[row]
            put(out, Feature.OWN_NET + row, max(money.share_of_pay(tariff, net, row), -1.0))
    rich = 0
    for row in range(BISHOP):
        fitting = count(offered.fitting[row] & offers.places_of(unseen))
        put_steps(out, Feature.UNSEEN_RICH + row, ONE // 4 * fitting)
        rich |= offered.fitting[row]
    put_steps(out, Feature.OWN_CARDS, ONE // 2 * count(rich & offers.places_of(hand)))
    put_steps(out, Feature.OWN_BEST, ONE // 32 * offered.own_best)


@kernel
def _put_net(out: Array, net: int, lead: int) -> None:
    put_steps(out, Feature.NET, net)
    put_steps(out, Feature.NET_FINE, ONE // 16 * net)
    put_steps(out, Feature.LEAD, lead + net)


@kernel
def _summarise(public: Public, me: Seat, out: Array) -> None:
    chips, rival = public.chips[me.number], court.richest_rival(public, me.number)
    mover, players = public.chips[public.mover], count(public.still_in)
    following = public.chips[court.next_seat(public, me.number)]
    if public.phase != OVER:
        out[Summary.PHASE + public.phase] = ONE
    out[Summary.MY_TURN] = ONE * (public.mover == me.number)
    out[Summary.CHALLENGES] = ONE * public.rules.challenges
    turns = court.turns_left(public, me.number)
    put_steps(out, Summary.DECK, ONE // 32 * court.cards_left(public))
    put_steps(out, Summary.TURNS_LEFT, ONE // 8 * turns)
    out[Summary.LAST_TURN] = ONE * (turns == 0)
    put_steps(out, Summary.PLAYERS, ONE // 4 * players)

    put(out, Summary.CHIPS, chips / 128)
    put_steps(out, Summary.CHIPS_FINE, ONE // 16 * chips)
    put_steps(out, Summary.LEAD, chips - rival)
    put_steps(out, Summary.NEXT_LEAD, chips - following)
    put_steps(out, Summary.NEXT_CHIPS, following)
    put_steps(out, Summary.MOVER_LEAD, chips - mover)
    out[Summary.MOVER_RICHEST] = ONE * (public.mover != me.number and mover == rival)
    out[Summary.MOVER_BROKE] = ONE * (mover < 2 * public.fine)
    if public.phase != APPOINTING and public.phase != REPAIRING and public.new_card != NOBODY:
        put_steps(out, Summary.BONUS, court.bonus(public))
    put_steps(out, Summary.FINE, public.fine)

    jokers_pay = 0
    for row in range(ROWS):
        put_steps(out, Summary.ROW_SIZES + row, ONE // 4 * count(public.rows[row]))
        jokers_pay += public.rules.pay[row] * count(public.rows[row] & JOKERS)
    put_steps(out, Summary.JOKERS_PLACED, jokers_pay)
    put(out, Summary.JOKERS, count(me.hand & JOKERS) / 1)
    put(out, Summary.JOKERS_UNSEEN, count(JOKERS & court.unseen_cards(public, me)) / 2)

    rivals = their_chips = in_favour = against = votes = motions = backing = ahead_of_me = poor = 0
    rates = 0.0
    for seat in range(public.rules.num_players):
        in_favour += public.ballots[seat] == IN_FAVOUR
        against += public.ballots[seat] == AGAINST
        if seat != me.number and has(public.still_in, seat):
            rivals += 1
            their_chips += public.chips[seat]
            rates += court.support_rate(public, seat)
            votes += public.supports[seat] + public.opposes[seat]
            motions += public.motions[seat]
            backing += 2 * public.backers[me.number, seat] - public.motions[me.number]
            ahead_of_me += public.chips[seat] > chips
            poor += public.chips[seat] < 10
            if public.chips[seat] == rival:
                put(out, Summary.RIVAL_TURNS, (court.turns_left(public, seat) - turns) / 1)
    rivals = max(rivals, 1)
    put(out, Summary.MEAN_LEAD, (chips - their_chips / rivals) / ONE)
    put(out, Summary.SUPPORT_RATE, rates / rivals)
    put(out, Summary.WIDE_LEAD, (chips - rival) / 256)
    put(out, Summary.AHEAD, ahead_of_me / 2)
    put(out, Summary.POOR_RIVALS, poor / 2)
    put(out, Summary.CARRIES, court.chance_of_carrying(public))
    put(out, Summary.VOTES_SEEN, votes / rivals / 4)
    put(out, Summary.MOTIONS, motions / rivals)
    put(out, Summary.BACKING, backing / 4)
    put(out, Summary.NEEDED, court.supporters_needed(public) / max(players - 1, 1))
    if public.phase == VOTING:
        put(out, Summary.IN_FAVOUR, in_favour / 2)
        put(out, Summary.AGAINST, against / 2)
