"""Determinisation: a whole game drawn to fit the public record and one hand (R15). It is exact."""

from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import ALL_CARDS, CARDS
from hiddenranks.envs.republic.rules import list_legal
from hiddenranks.envs.republic.state import (
    AGAINST,
    IN_FAVOUR,
    MOST_PLAYERS,
    VOTING,
    Public,
    Seat,
    State,
)


@kernel
def resample(out: State, public: Public, me: Seat, acting: bool, key: int) -> None:
    """`acting` adds nothing here: who is asked is public."""
    out.rules, out.public = public.rules, public
    for number in range(MOST_PLAYERS):
        seat = out.seats[number]
        wipe(seat)
        seat.number, seat.ballot = number, public.ballots[number]
    if public.phase == VOTING and not public.rules.open_ballot:
        _cast_secret_ballots(out, public, prng.fold_in(key, -1))
    out.seats[me.number].hand, out.seats[me.number].ballot = me.hand, me.ballot
    _deal_unseen(out, public, me, key)
    list_legal(out)


@kernel
def _cast_secret_ballots(out: State, public: Public, key: int) -> None:
    voter = court.next_seat(public, public.mover)
    while voter != public.asked:
        out.seats[voter].ballot = IN_FAVOUR if bits.has(key, voter) else AGAINST
        voter = court.next_seat(public, voter)


@kernel
def _deal_unseen(out: State, public: Public, me: Seat, key: int) -> None:
    """Fill the other hands, also those lost in bankruptcy (R10), and the deck."""
    played = public.dismissed | court.on_board(public.rows)
    unseen = court.unseen_cards(public, me)
    has_drawn = public.turns > count(played)  # The phase would not tell after a forfeit.
    if not bits.has(public.still_in, me.number):
        for place in range(public.rules.hand):
            out.seats[me.number].lost[place] = me.lost[place]
            unseen ^= 1 << me.lost[place]
    for number in range(public.rules.num_players):
        if number != me.number:
            for place in range(public.rules.hand + (has_drawn and number == public.mover)):
                card = _any_card(unseen, key)
                unseen ^= 1 << card
                if bits.has(public.still_in, number):
                    out.seats[number].hand |= 1 << card
                else:
                    out.seats[number].lost[place] = card

    drawn = ALL_CARDS
    for place in range(public.drawn, CARDS):
        card = out.deck[place] = _any_card(unseen, key)
        unseen ^= 1 << card
        drawn ^= 1 << card
    for place in range(public.drawn):  # No rule reads these again, so any order will do.
        out.deck[place] = lowest(drawn)
        drawn = bits.without_lowest(drawn)


@kernel
def _any_card(cards: int, key: int) -> int:
    """The set shrinks with each draw, so folding its size in gives each draw its own key."""
    return nth(cards, prng.randint(prng.fold_in(key, count(cards)), count(cards)))
