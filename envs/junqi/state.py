"""Junqi's state: a public record, a record for each seat, and the referee's own notes.

A seat's record holds all that its side knows (J19) and nothing else, with posts numbered from its
own end of the board. The two together are the true position.
"""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import (
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    PublicRecord,
    Record,
    StateRecord,
)
from hiddenranks.envs.junqi.board import MOST_POSTS
from hiddenranks.envs.junqi.pieces import KINDS, PAPER

# Actions after the posts.
TO_BOMB, TO_MINE, TO_MOBILE_FLAG, DECLINE = range(4)
EXTRA_ACTIONS = 4

# The decision that a side faces. A side that waits keeps PICK, so waiting tells it nothing.
PHASES = ("pick", "move", "place", "promote", "offer", "convert", "demote", "last_stand")
PICK, MOVE, PLACE, PROMOTE, OFFER, CONVERT, DEMOTE, LAST_STAND = range(len(PHASES))

ENDINGS = ("flags", "troops", "idle", "no_move", "forfeit")
NO_FLAGS, NO_TROOPS, IDLE, NO_MOVE, FORFEIT = 1, 2, 3, 4, 5
DRAW = 0b11

# Fields of `Seat.marks`.
REVEALED, MOVED, SHOWN, CAMP_TURN, CAMP_TURNS = 1, 2, 4, 8, 24
PASSED = 16  # Shifted by an arm: this enemy piece passed up a fight that the arm would have won.
# A grave has a bit for each kind that the piece may have been, from bit 0, and then for each arm.
GRAVES, GRAVE_ARMS = 150, KINDS - 2
# Fields of `Seat.victim`.
VICTIM_KIND, VICTIM_ARM = 0x0F, 0x30

ByPost: TypeAlias = Annotated[Array, np.int8, MOST_POSTS]
ByArm: TypeAlias = Annotated[Array, np.int8, PAPER + 1]


class Rules(Record):
    board: Int8  # an index into the board tables
    width: Int8
    posts: Int16
    idle_limit: Int16
    arms: Int8
    copies: Int8
    players_deploy: Bool
    promotion: Bool
    conversion: Bool
    counter_promotion: Bool
    veteran_promotion: Bool
    demotion: Bool
    last_stand: Bool
    camp_limit_for_all: Bool
    idle_draws: Bool
    engineer_beats_bomb: Bool
    mine_survives_bomb: Bool
    marshal_shows_flag: Bool


class Move(Record):
    """A side's latest move, numbered from its own seat."""

    source: Int16
    target: Int16
    outcome: Int8


class Public(PublicRecord):
    """What both sides know. It changes with moves, never with secret choices."""

    rules: Rules
    deploying: Bool
    from_position: Bool  # so a piece's starting post says nothing about its kind (J4)
    turn: Int32  # of the next move: 2 x (round - 1) + side
    moves: Int32
    history_hash: Int64  # a hash of the moves
    idle: Annotated[Array, np.int16, 2]
    last: Annotated[Sequence[Move], Move, 2]
    attacks: Annotated[Array, np.int16, 2]  # made by each side
    armies: Annotated[Array, np.int16, 2, PAPER + 1, KINDS]  # at the start


class Fighter(Record):
    """A side's piece in the latest fight, as it was then."""

    arm: Int8
    kind: Int8
    won: Bool


class Seat(Record):
    """J19: what one side knows."""

    side: Int8
    phase: Int8
    subject_arm: Int8  # of the piece to place, or of those to choose among
    subject_kind: Int8
    new_kind: Int8  # what the chosen piece becomes
    may_decline: Bool
    picked: Int16
    own_count: Int16
    enemy_count: Int16
    enemies_at_start: Int16
    history_hash: Int64  # a hash of its own set-up and choices
    converted: ByArm  # J12: and has had no new marshal since
    made_mobile_flag: ByArm
    army: Annotated[Array, np.int16, PAPER + 1, KINDS]
    losses: Annotated[Array, np.int8, PAPER + 1, KINDS]  # in fights; J14 needs only the parity
    fighter: Fighter

    kind: ByPost  # of its own pieces
    arm: ByPost
    enemy: ByPost  # an enemy piece's arm, or HIDDEN_ARM
    marks: ByPost  # of both sides' pieces; camp turns only of its own
    victim: ByPost  # the last of its pieces that this enemy piece beat
    suspects: Annotated[Array, np.int16, MOST_POSTS]  # the kinds that an enemy piece can be

    graves: Annotated[Array, np.uint16, GRAVES]  # of enemy pieces; 0 where anything is possible
    enemy_wins: Annotated[Array, np.int16, PAPER + 1]  # by pieces that may have been officers
    flags_lost: Int16  # graves that may hold a flag
    # The rest are estimates.
    bluffs: Int16  # enemy pieces that proved to be of an arm with which they had passed
    true_passes: Int16  # and those that did not
    prior: Annotated[Array, np.float32, KINDS]  # an enemy kind's weight, where it is possible
    alive: Annotated[Array, np.float32, KINDS]  # enemy pieces of each kind
    hidden: Annotated[Array, np.float32, PAPER + 1]  # enemy pieces of each arm, not yet revealed


class State(StateRecord):
    rules: Rules
    public: Public
    mover: Int8
    stage: Int8  # how far J9 has got
    by_arms: Bool
    seats: Annotated[Sequence[Seat], Seat, 2]
    # The rest is by post as red numbers them.
    wins: ByPost  # J11: 4 x those in attack, modulo 3, + those in defence, modulo 4
    evicted: ByPost  # J16: kind and arm, packed like a victim, of a piece about to be removed
