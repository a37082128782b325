"""Junqi's rollouts: the exchange of attacks that follows a move, valued in material.

A side with no attack that it likes passes, which no rule allows. Quiet moves made at random would
only add noise, and without them two moves that change no fight get exactly the same value.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.halving import SLOTS
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY, Float, Record
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.beliefs.odds import odds
from hiddenranks.envs.junqi.board import (
    CAMPS,
    HEADQUARTERS,
    HEADQUARTERS_POSTS,
    NEIGHBOURS,
    RAILS,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import FLAG, HIDDEN_ARM, MOBILE_FLAG, ROCK
from hiddenranks.envs.junqi.rules import moves, turn
from hiddenranks.envs.junqi.state import DRAW, MOVE, PASSED, PICK, Public, Seat, State

# By kind, in typical pieces.
WORTH = np.array([0, 0.9, 0.75, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4, 1.0, 1.6, 0.7, 0])
_FLAGS = 4.0  # shared among the flags that a side has left
_VICTORY = 10.0

_WAYS = 8  # the most links that a post has
_PLIES = 8  # moves and passes
_FADE = 0.95  # of what follows each move
_FADE_AFTER_PASS = 0.5  # A real move could have parried the threat.
# The two models of a player: the least that an attack must gain it, in pieces.
_CAUTIOUS = 0.3
_RECKLESS = -0.6


class Plans(Record):
    """A move for each slot of the bracket, and the model of the enemy."""

    source: Annotated[Array, np.int16, SLOTS]
    target: Annotated[Array, np.int16, SLOTS]
    recklessness: Float  # the probability that the enemy would take any fight on offer


@kernel
def prepare(world: State, plans: Plans, key: int) -> None:
    """An enemy piece that passed up a sure win is probably of another arm than the one drawn."""
    public = world.public
    me = world.seats[world.actor]
    other = world.seats[1 - world.actor]
    probabilities = scratch(knowledge.ARMS)
    doubt = knowledge.doubt(me)
    for post in range(public.rules.posts):
        there = seat.across(public, post)
        if me.enemy[post] != HIDDEN_ARM or not me.marks[post] & (PASSED << other.arm[there]):
            continue
        subkey = prng.fold_in(key, post)
        kind = other.kind[there]
        marks = other.marks[there]
        if kind != FLAG and prng.uniform(subkey << 32) > doubt:
            knowledge.guess_arm(public, me, post, probabilities)
            left = prng.uniform(subkey)
            arm = ROCK
            while arm < public.rules.arms and left >= probabilities.of[arm]:
                left = left - probabilities.of[arm]
                arm = arm + 1
            seat.remove(other, there)
            seat.place(other, there, arm, kind)
            other.marks[there] = marks


@kernel
def evaluate(state: State, plans: Plans, slot: int, key: int) -> float:
    """What the actor gains by a plan's move and the fights after it."""
    public = state.public
    side = state.actor
    source = int(plans.source[slot])
    target = int(plans.target[slot])
    gain = 0.0
    discount = 1.0
    passed = False
    for ply in range(_PLIES):
        if state.actor == NOBODY:
            break
        ours = state.actor == side
        subkey = prng.fold_in(key, ply)
        me = state.seats[state.actor]
        other = state.seats[1 - state.actor]
        if ply:
            reckless = not ours and prng.uniform(subkey) < plans.recklessness
            least = _RECKLESS if reckless else _CAUTIOUS
            source, target = _best_attack(public, me, state.legal, least, key)
        if source == NOBODY and passed:
            break
        passed = source == NOBODY
        if passed:
            public.turn = public.turn + 1
            state.actor = 1 - state.actor
            turn.list_legal(state)
            discount *= _FADE_AFTER_PASS
            continue

        there = seat.across(public, target)
        change = _worth(public, other, there) - _worth(public, me, source)
        me.phase = MOVE
        me.picked = source
        action = target
        while action != NOBODY:
            turn.play(state, action)
            choosing = state.actor != NOBODY and state.seats[state.actor].phase != PICK
            action = bits.any_member(state.legal, subkey) if choosing else NOBODY
        change += _worth(public, me, target) - _worth(public, other, there)
        gain += discount * (change if ours else -change)
        discount *= _FADE
    if public.ending:
        gain += discount * _result(public, state.seats[side])
    return gain


@kernel
def _result(public: Public, me: Seat) -> float:
    if public.winners == DRAW:  # It gives up a lead, or makes up a deficit.
        return -min(max(turn.lead(public, me), -_VICTORY), _VICTORY) / 2
    return _VICTORY if bits.has(public.winners, me.side) else -_VICTORY


@kernel
def _worth(public: Public, me: Seat, post: int) -> float:
    kind = me.kind[post]
    if kind == FLAG:
        return _FLAGS / seat.flags(me)
    stuck = kind <= MOBILE_FLAG and TERRAIN[public.rules.board, post] == HEADQUARTERS
    return float(WORTH[kind] / 4 if stuck else WORTH[kind])


@kernel
def _best_attack(
    public: Public, me: Seat, movable: Array, least: float, key: int
) -> tuple[int, int]:
    """From what this side knows, or NOBODY twice. Engineers turn no corners here."""
    board = public.rules.board
    best = least
    best_source = NOBODY
    best_target = NOBODY
    # Only a mobile flag, or the chance of a flag, tempts the cautious to attack the unknown.
    gambles = least < 0 or public.rules.arms == 1 or seat.owned(me, MOBILE_FLAG, MOBILE_FLAG) > 0
    for word in range(moves.words(public)):
        targets = bits_between(me.enemy, word, ROCK, HIDDEN_ARM) & ~CAMPS[board, word]
        if not gambles:
            unknown = bits_between(me.enemy, word, HIDDEN_ARM, HIDDEN_ARM)
            targets &= ~unknown | HEADQUARTERS_POSTS[board, word]
        while targets:
            target = 64 * word + lowest(targets)
            targets = bits.without_lowest(targets)
            for way in range(_WAYS):
                source = _first_piece(board, me, target, way)
                if source != NOBODY and bits.contains(movable, source):
                    gain = _attack_gain(public, me, source, target, key)
                    if gain > best:
                        best = gain
                        best_source = source
                        best_target = target
    return best_source, best_target


@inline
def _first_piece(board: int, me: Seat, target: int, way: int) -> int:
    """The post from which a piece could come by one of the target's links, or NOBODY."""
    there = NEIGHBOURS[board, target, way]
    if there == NOBODY or not seat.is_empty(me, there):
        return int(there)
    for direction in range(4):
        if RAILS[board, target, direction] == there:
            while there != NOBODY and seat.is_empty(me, there):
                there = RAILS[board, there, direction]
            return int(there)
    return NOBODY


@kernel
def _attack_gain(public: Public, me: Seat, source: int, target: int, key: int) -> float:
    win, loss, flag, _ = odds(public, me, source, target)
    stuck = TERRAIN[public.rules.board, target] == HEADQUARTERS
    gain = 1 - loss + _FLAGS / 2 * flag - (1 - win * (not stuck)) * WORTH[me.kind[source]]
    return float(gain + 0.05 * prng.uniform(prng.fold_in(key, source + 512 * target)))
