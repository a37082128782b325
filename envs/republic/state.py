"""Republic's actions and state. Sets of cards and of seats are bits."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import (
    Bool,
    Int8,
    Int16,
    Int64,
    PublicRecord,
    Record,
    StateRecord,
)
from hiddenranks.envs.republic.cards import CARDS, ROWS

MOST_PLAYERS = 6
HAND = 5
USUAL_CHIPS = 10
# R17. A pay fits a byte of `planes`. So do the hundreds of these chips, with a head start and the
# highest pay for each of 51 turns.
MOST_PAY = 255
MOST_CHIPS = 10_000

FIRST_DISMISSAL = ROWS * CARDS
SETTLE, IMPEACH, SUPPORT, OPPOSE, CHALLENGE, PASS = range(378, 384)
ACTIONS = 384

PHASES = ("appoint", "dismiss", "vote", "challenge", "repair", "over")
APPOINTING, DISMISSING, VOTING, CHALLENGING, REPAIRING, OVER = range(len(PHASES))

ENDINGS = ("deck", "last_player", "forfeit")
DECK_EMPTY, LAST_PLAYER, FORFEIT = 1, 2, 3

NO_BALLOT, IN_FAVOUR, AGAINST = range(3)

BySeat: TypeAlias = Annotated[Array, np.int8, 8]  # padded to a word


class Rules(Record):
    num_players: Int8
    challenges: Bool
    majority_slack: Int8  # R9: how far short of the players still in twice the supporters may fall
    open_ballot: Bool
    dismiss_new_card: Bool
    left_out: Int8  # R16: cards. They lie at the start of `State.deck`, and count as drawn.
    hand: Int8
    head_start: Int8
    pay: Annotated[Array, np.int16, ROWS]  # R17
    chips: Int16
    usual_pay: Bool  # `pay` is the default, for which there are quicker ways
    free_row: Bool  # some row pays nothing, so a dismissal may cost nothing


class Public(PublicRecord):
    """R15: everything public."""

    rules: Rules
    phase: Int8
    mover: Int8
    asked: Int8  # the seat that is deciding
    still_in: Int8
    drawn: Int8  # cards taken from the deck
    turns: Int8  # turns begun
    new_card: Int8
    new_row: Int8
    fine: Int16  # for the dismissals not yet paid for
    kings: Int64  # the possible Kings, which R12 keeps out of observations
    rows: Annotated[Array, np.int64, ROWS]
    dismissed: Int64
    just_dismissed: Int64  # in this turn
    chips: Annotated[Array, np.int16, 8]
    appointed_by: Annotated[Array, np.int8, CARDS]  # 1 + the seat, or 0
    ballots: BySeat  # on the latest motion, once they are public
    motions: BySeat
    carried: BySeat
    supports: BySeat
    opposes: BySeat
    backers: Annotated[Array, np.int8, MOST_PLAYERS, 8]  # [mover, voter]: votes in favour


class Seat(Record):
    """What one player alone knows."""

    hand: Int64
    number: Int8
    ballot: Int8
    lost: Annotated[Array, np.int8, HAND]  # R10: the hand that it held, once it is bankrupt


class State(StateRecord):
    rules: Rules
    deck: Annotated[Array, np.int8, CARDS]
    public: Public
    seats: Annotated[Sequence[Seat], Seat, MOST_PLAYERS]
