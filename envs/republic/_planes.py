"""Republic's raw observation: one flat vector, with seats counted from the observer."""

from hiddenranks.envs._bits import has
from hiddenranks.envs._intrinsics import BLOCK, fill_block, spread_bits
from hiddenranks.envs._kernel import kernel
from hiddenranks.envs._layout import Layout
from hiddenranks.envs._records import NOBODY, Array
from hiddenranks.envs.republic import _court as court
from hiddenranks.envs.republic._cards import CARDS, PAY, ROWS
from hiddenranks.envs.republic._state import MAX_SEATS, OVER, PHASES, Seat, Table

_TURNS = 39  # in the longest game, which has three players


class Plane(Layout):
    HAND = CARDS, "the observer's hand, one entry a card"
    BOARD = ROWS * CARDS, "the cards in each row, King row first"
    DISMISSED = CARDS, "every card dismissed"
    JUST_DISMISSED = CARDS, "the cards dismissed since the latest appointment"
    NEW_CARD = CARDS, "the card appointed last"
    KINGS = CARDS, "the possible Kings; all zero with `challenges` (R12)"
    APPOINTED = MAX_SEATS * CARDS, "the cards that each seat has appointed, dismissed or not"
    STILL_IN = MAX_SEATS, "the seats still in"
    MOVER = MAX_SEATS, "whose turn it is"
    CHIP_HUNDREDS = MAX_SEATS, "each seat's chips, divided by 100", 23
    CHIP_UNITS = MAX_SEATS, "and the remainder", 99
    BALLOT = MAX_SEATS, "on the latest motion: 1 for, 2 against, 0 none or still secret", 2
    MOTIONS = MAX_SEATS, "impeachments moved", _TURNS
    CARRIED = MAX_SEATS, "of those, how many carried", _TURNS
    SUPPORTS = MAX_SEATS, "votes cast in favour", _TURNS
    OPPOSES = MAX_SEATS, "votes cast against", _TURNS
    BACKED_ME = MAX_SEATS, "votes cast for the observer's motions", _TURNS
    PHASE = len(PHASES), "appoint, dismiss, vote, challenge, repair, over"
    OPEN_ROWS = ROWS, "the rows that R5 leaves open"
    BONUS = 1, "the pay of the latest appointment's row", 60
    FINE_HUNDREDS = 1, "the fine not yet paid, divided by 100", 23
    FINE_UNITS = 1, "and the remainder", 99
    DECK = 1, "cards left to draw", _TURNS
    PLAYERS = 1, "seats at the table", MAX_SEATS
    NEEDED = 1, "supporters that a motion needs", 3


_WIDTH = Plane.width()


@kernel
def write(table: Table, me: Seat, out: Array) -> None:
    # Each set of cards spills ten zeros into the next, so the order matters.
    spread_bits(out, Plane.HAND, me.hand)
    for row in range(ROWS):
        spread_bits(out, Plane.BOARD + CARDS * row, table.rows[row])
    spread_bits(out, Plane.DISMISSED, table.dismissed)
    spread_bits(out, Plane.JUST_DISMISSED, table.just_dismissed)
    spread_bits(out, Plane.NEW_CARD, 0 if table.new_card == NOBODY else 1 << table.new_card)
    spread_bits(out, Plane.KINGS, 0 if table.rules.challenges else table.kings)
    for start in range(Plane.STILL_IN + 0, _WIDTH, BLOCK):
        fill_block(out, min(start, _WIDTH - BLOCK), 0)

    seats = table.rules.num_players
    for place in range(MAX_SEATS):
        cards = table.players[_seat_at(place, me.number, seats)].appointed
        spread_bits(out, Plane.APPOINTED + CARDS * place, cards)
    for place in range(seats):
        seat = _seat_at(place, me.number, seats)
        player = table.players[seat]
        out[Plane.STILL_IN + place] = has(table.still_in, seat)
        out[Plane.MOVER + place] = (seat == table.mover) & (table.phase != OVER)
        out[Plane.CHIP_HUNDREDS + place], out[Plane.CHIP_UNITS + place] = divmod(player.chips, 100)
        out[Plane.BALLOT + place] = player.ballot
        out[Plane.MOTIONS + place] = player.motions
        out[Plane.CARRIED + place] = player.carried
        out[Plane.SUPPORTS + place] = player.supports
        out[Plane.OPPOSES + place] = player.opposes
        out[Plane.BACKED_ME + place] = player.backed[me.number]
    out[Plane.BALLOT] = me.ballot

    out[Plane.PHASE + table.phase] = 1
    rows = court.open_rows(table.rows)
    for row in range(ROWS):
        out[Plane.OPEN_ROWS + row] = has(rows, row)
    out[Plane.BONUS] = 0 if table.new_card == NOBODY else PAY[table.new_row]
    out[Plane.FINE_HUNDREDS], out[Plane.FINE_UNITS] = divmod(table.fine, 100)
    out[Plane.DECK] = court.cards_left(table)
    out[Plane.PLAYERS] = seats
    out[Plane.NEEDED] = court.supporters_needed(table)


@kernel
def _seat_at(place: int, observer: int, seats: int) -> int:
    """The seat `place` steps after the observer. Places past the table's size are empty seats."""
    seat = observer + place
    return place if place >= seats else seat - seats * (seat >= seats)
