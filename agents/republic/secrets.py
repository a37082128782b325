"""Republic's secrets: who holds each card that a seat has not seen."""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.secrets import Secrets
from hiddenranks.envs.jit.bits import has, without_lowest
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import least_where
from hiddenranks.envs.jit.structs import NOBODY, Record, dtype_of
from hiddenranks.envs.layout import ONE, Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import CARDS, JOKERS, KINGS_FOR, ROWS
from hiddenranks.envs.republic.observations import outlook
from hiddenranks.envs.republic.state import MOST_PLAYERS, Public, Seat, State


class Clue(Layout):
    JOKER = 1, "the card is a joker"
    NET = ROWS, "its net pay in each row, as a share of the row's pay"
    BEST = 1, "its best net pay in the open rows / 16"
    BETTER = 1, "that, less the pay of the latest appointment, / 16"
    OPEN_ROWS = ROWS, "the rows that are open"
    DECK = 1, "cards left to draw / 16"
    PLAYERS = 1, "seats / 4"
    JOKERS_UNSEEN = 1, "jokers not seen / 2"
    LAST = MOST_PLAYERS, "by seat, from the observer: it made the latest appointment"
    TURNS_LEFT = MOST_PLAYERS, "its turns still to begin / 4"
    JOKERS_PLAYED = MOST_PLAYERS, "the jokers that it has appointed"


class _Labels(Record):
    new: Annotated[Array, np.int8, CARDS]


_LABELS = dtype_of(_Labels)


@kernel
def _describe(public: Public, me: Seat, clues: Array, counts: Array) -> None:
    """Fill in `clues`, [card, clue], and `counts`, [card, holder], for each unseen card.

    A holder is a seat counted from the observer, or 0 for no one. Its count is its unseen cards.
    """
    board = scratch(outlook.BOARD)
    unseen = court.unseen_cards(public, me)
    outlook.read_board(public, board)
    players = public.rules.num_players
    cards = unseen
    last = NOBODY if public.new_card == NOBODY else public.appointed_by[public.new_card] - 1
    least = least_where(board.fines, KINGS_FOR[CARDS - 1, 0])  # A joker fits every King.
    while cards:
        card = lowest(cards)
        cards = without_lowest(cards)
        out = clues[card]
        best = 0
        out[Clue.JOKER] = ONE * has(JOKERS, card)
        for row in range(ROWS):
            pay = public.rules.pay[row]
            net = pay + least - least_where(board.fines, KINGS_FOR[card, row])
            put(out, Clue.NET + row, max(net / max(pay, 1), -1.0))
            out[Clue.OPEN_ROWS + row] = ONE * court.is_open(public.rows, row)
            best = max(best, net * court.is_open(public.rows, row))
        put(out, Clue.BEST, best / 16)
        put(out, Clue.BETTER, (best - court.bonus(public)) / 16)
        put(out, Clue.DECK, court.cards_left(public) / 16)
        put(out, Clue.PLAYERS, players / 4)
        put(out, Clue.JOKERS_UNSEEN, count(unseen & JOKERS) / 2)
        counts[card, 0] = count(unseen)
        for place in range(1, players):
            seat = (me.number + place) % players
            counts[card, place] = has(public.still_in, seat) * public.rules.hand
            counts[card, 0] -= counts[card, place]
            out[Clue.LAST + place] = ONE * (seat == last)
            put(out, Clue.TURNS_LEFT + place, court.turns_left(public, seat) / 4)
            for joker in range(CARDS - count(JOKERS), CARDS):
                out[Clue.JOKERS_PLAYED + place] |= ONE * (public.appointed_by[joker] == 1 + seat)


@kernel
def _is_hidden(public: Public, me: Seat, card: int) -> bool:
    return has(court.unseen_cards(public, me), card)


@kernel
def _identity(state: State, card: int) -> int:
    """How many seats after the actor its holder sits, or 0 if no one holds it."""
    players = state.rules.num_players
    for place in range(1, players):
        seat = (state.actor + place) % players
        if has(state.seats[seat].hand, card):
            return place
    return 0


@kernel
def _rearrange(state: State, sources: Array) -> None:
    """Put each card where `sources[card]` lay."""
    new = scratch(_LABELS).new
    for card in range(CARDS):
        new[sources[card]] = card
    for place in range(CARDS):
        state.deck[place] = new[state.deck[place]]
    for number in range(state.rules.num_players):
        seat = state.seats[number]
        cards = seat.hand
        seat.hand = 0
        while cards:
            seat.hand |= 1 << new[lowest(cards)]
            cards = without_lowest(cards)
        if not has(state.public.still_in, number):
            for place in range(state.rules.hand):
                seat.lost[place] = new[seat.lost[place]]


SECRETS = Secrets(
    lambda game: CARDS,
    (MOST_PLAYERS,),
    Clue.width(),
    _describe,
    _is_hidden,
    _identity,
    _rearrange,
    tuple({"num_players": players} for players in (3, 4, 4, 4, 5, 6)),
)
