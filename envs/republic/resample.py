"""A whole game rebuilt from the table and one hand. It is exact: R15 hides only cards and votes."""

from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import count, lowest, nth, wipe
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import ALL_CARDS, CARDS
from hiddenranks.envs.republic.rules import list_legal
from hiddenranks.envs.republic.state import (
    AGAINST,
    HAND,
    IN_FAVOUR,
    MAX_SEATS,
    VOTING,
    Seat,
    State,
    Table,
)


@kernel
def resample(out: State, table: Table, me: Seat, acting: bool, noise: int) -> None:
    """`acting` adds nothing here: who is asked is public."""
    out.rules, out.public = table.rules, table
    for number in range(MAX_SEATS):
        seat = out.seats[number]
        wipe(seat)
        seat.number, seat.ballot = number, table.ballots[number]
    if table.phase == VOTING and not table.rules.open_ballot:
        _cast_secret_ballots(out, table, bits.mix(noise, -1))
    out.seats[me.number].hand, out.seats[me.number].ballot = me.hand, me.ballot
    _deal_unseen(out, table, me, noise)
    list_legal(out)


@kernel
def _cast_secret_ballots(out: State, table: Table, noise: int) -> None:
    voter = court.next_seat(table, table.mover)
    while voter != table.asked:
        out.seats[voter].ballot = IN_FAVOUR if bits.has(noise, voter) else AGAINST
        voter = court.next_seat(table, voter)


@kernel
def _deal_unseen(out: State, table: Table, me: Seat, noise: int) -> None:
    """Fill the other hands, also those lost in bankruptcy (R10), and the deck."""
    played = table.dismissed | court.on_board(table.rows)
    unseen = ALL_CARDS & ~(played | me.hand)
    has_drawn = table.turns > count(played)  # The phase would not tell after a forfeit.
    if not bits.has(table.still_in, me.number):
        for place in range(HAND):
            out.seats[me.number].lost[place] = me.lost[place]
            unseen ^= 1 << me.lost[place]
    for number in range(table.rules.num_players):
        if number != me.number:
            for place in range(HAND + (has_drawn and number == table.mover)):
                card = _any_card(unseen, noise)
                unseen ^= 1 << card
                if bits.has(table.still_in, number):
                    out.seats[number].hand |= 1 << card
                else:
                    out.seats[number].lost[place] = card

    drawn = ALL_CARDS
    for place in range(table.drawn, CARDS):
        card = out.deck[place] = _any_card(unseen, noise)
        unseen ^= 1 << card
        drawn ^= 1 << card
    for place in range(table.drawn):  # No rule reads these again, so any order will do.
        out.deck[place] = lowest(drawn)
        drawn = bits.without_lowest(drawn)


@kernel
def _any_card(cards: int, noise: int) -> int:
    """The set shrinks with each draw, so its size tells one draw's noise from the next."""
    return nth(cards, bits.below(bits.mix(noise, count(cards)), count(cards)))
