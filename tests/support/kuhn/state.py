from collections.abc import Sequence
from typing import Annotated

from hiddenranks.envs.jit.structs import Int8, PublicRecord, Record, StateRecord

CARDS = ("jack", "queen", "king")
ACTIONS = ("pass", "bet")
PASS, BET = range(2)
ENDINGS = ("showdown", "fold", "forfeit")
SHOWDOWN, FOLD, FORFEIT = 1, 2, 3


class Rules(Record):
    first: Int8


class Public(PublicRecord):
    rules: Rules
    turns: Int8
    bets: Int8  # a bit for each turn


class Seat(Record):
    number: Int8
    card: Int8


class State(StateRecord):
    rules: Rules
    public: Public
    seats: Annotated[Sequence[Seat], Seat, 2]
