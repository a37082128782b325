"""What a game supplies for learned beliefs, and the loops that are built from it.

An *item* is something that may be hidden: a card, or the piece on a post. Its *identity* is what a
seat would like to know about it: who holds the card, or the piece's arm and kind.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry, named
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import MOST_ACTIONS, Record, dtype_of

_SWAPS = 16  # tried for each hidden item


class Secrets(NamedTuple):
    """The kernels are told about the seat that is to act."""

    items: Callable[[Game], int]  # at most MOST_ACTIONS
    identities: tuple[int, ...]  # the shape that users get them in
    clues: int  # features of an item
    # (public, me, clues, counts): fill the zeroed rows of each hidden item. `counts` count what is
    # left, and are above zero for each identity that it can have.
    describe: Callable[[Any, Any, Array, Array], None]
    is_hidden: Callable[[Any, Any, int], bool]  # (public, me, item): whether `describe` fills it
    identity: Callable[[Any, int], int]  # (state, hidden item)
    # (state, sources): give each item the identity that its source had.
    rearrange: Callable[[Any, Array], None]
    variants: tuple[dict[str, Any], ...]  # the rules that a model learns from by default


class SecretLoops(NamedTuple):
    describe: Callable[[Array, Array, Array, Array], None]
    truth: Callable[[Array, Array, Array, Array], None]
    identities: Callable[[Array, Array], None]
    sway: Callable[[Array, Array, Array, int], None]


class _Shuffle(Record):
    sources: Annotated[Array, np.int16, MOST_ACTIONS]
    identities: Annotated[Array, np.int16, MOST_ACTIONS]


_SHUFFLE = dtype_of(_Shuffle)


def compile_loops(game: type[Game], secrets: Secrets) -> SecretLoops:
    describe_seat = secrets.describe
    is_hidden = secrets.is_hidden
    identity = secrets.identity
    rearrange = secrets.rearrange
    owner = f"{game.loops.name}_beliefs"

    @named(owner, entry)
    def describe(states: Array, which: Array, clues: Array, counts: Array) -> None:
        """It hands over the public record and one seat's, so no secret can reach a model."""
        for index in range(len(which)):
            state = states[which[index]]
            describe_seat(state.public, state.seats[state.actor], clues[index], counts[index])

    @named(owner, entry)
    def truth(states: Array, games: Array, items: Array, out: Array) -> None:
        for index in range(len(games)):
            out[index] = identity(states[games[index]], items[index])

    @named(owner, entry)
    def identities(states: Array, out: Array) -> None:
        """For each game and item, its identity if it is hidden from the actor, and else -1."""
        for game in range(len(states)):
            state = states[game]
            for item in range(out.shape[1]):
                out[game, item] = -1
                if is_hidden(state.public, state.seats[state.actor], item):
                    out[game, item] = max(identity(state, item), -1)  # It may be gone, unseen.

    @named(owner, entry)
    def sway(worlds: Array, hidden: Array, probabilities: Array, key: int) -> None:
        """Metropolis swaps, which lead to each arrangement by the product of its probabilities."""
        shuffle = scratch(_SHUFFLE)
        sources = shuffle.sources[: len(probabilities)]
        held = shuffle.identities
        for number in range(len(worlds)):
            for item in range(len(probabilities)):
                sources[item] = item
            for item in hidden:
                held[item] = identity(worlds[number], item)
            for attempt in range(_SWAPS * len(hidden)):
                draw = prng.fold_in(prng.fold_in(key, number), attempt)
                one = hidden[prng.randint(draw, len(hidden))]
                two = hidden[prng.randint(draw << 16, len(hidden))]
                before = probabilities[one, held[one]] * probabilities[two, held[two]]
                after = probabilities[one, held[two]] * probabilities[two, held[one]]
                if prng.uniform(draw << 32) * before < after:
                    held[one], held[two] = held[two], held[one]
                    sources[one], sources[two] = sources[two], sources[one]
            rearrange(worlds[number], sources)

    return SecretLoops(describe, truth, identities, sway)
