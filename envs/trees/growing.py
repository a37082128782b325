"""Going through a game depth first, a batch at a time, and keeping as little as a `Tree` needs."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from hiddenranks._common.arrays import Array
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.starts import start_in
from hiddenranks.envs.trees.sizing import MOST_NODES, require_small, too_large
from hiddenranks.envs.trees.tree import Nodes, Progress, Tree, pieces

_BYTES_AT_ONCE = 1 << 21  # of the states whose children are made together


def grow(game: Game, on_progress: Progress = lambda share: None, whole: bool = False) -> Tree:
    """`on_progress` is told roughly what share of the nodes has been visited."""
    expected = require_small(game)
    deals = _all_deals(game)
    found = _Found(game, whole)
    visited = 0
    zeros = np.zeros((len(deals), game.num_seats), np.int64)
    seats = zeros + np.arange(game.num_seats)
    level = _Level(
        states=deals,
        reached=Nodes(zeros[:, 0], zeros[:, 0]),
        sights=zeros,
        keys=seats.copy(),
        played=seats,
        depths=zeros.copy(),
    )
    stack: list[tuple[_Level, Array, Array, Array]] = []
    with ThreadPoolExecutor(1) as helper:  # It makes the next nodes while these are noted.
        while True:
            visited += len(level.states)
            if visited > MOST_NODES:
                raise too_large(game)
            coming = helper.submit(_children, game, *stack.pop()) if stack else None
            which, numbers, firsts = found.add(level)
            for part in pieces(len(which), _BYTES_AT_ONCE // game.state_dtype.itemsize):
                stack.append((level, which[part], numbers[part], firsts[part]))
            if not (coming or stack):
                return found.tree(deals)
            level = coming.result() if coming else _children(game, *stack.pop())
            on_progress(min(visited / expected, 1))


class _Level(NamedTuple):
    """A batch of nodes. `states` is [nodes], and the last four fields are [nodes, seats]."""

    states: Array
    reached: Nodes
    sights: Array  # a hash of what each seat knows now
    keys: Array  # and of all that it has known and done, which names its information state
    played: Array  # its sequence
    depths: Array  # its choices so far


def _children(game: Game, level: _Level, which: Array, numbers: Array, firsts: Array) -> _Level:
    cells = np.flatnonzero(legal_masks(game, level.states, which))
    rows, actions = np.divmod(cells, game.num_actions)
    parents = which[rows]
    every = np.arange(len(rows))
    states = game.copies(level.states, parents)
    sights, keys, played, depths = (each.take(parents, 0) for each in level[2:])
    acting = every, states["actor"].astype(np.int64)
    keys[acting] += 1 + actions
    played[acting] = firsts[rows] + every - rows.searchsorted(rows)
    game.loops.play(states, every, actions)
    reached = Nodes(numbers[rows], actions)
    return _Level(states, reached, sights=sights, keys=keys, played=played, depths=depths)


class _Column:
    """An array that grows in place, since a copy of the largest would not fit."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.buffer = np.empty(1024, dtype)
        self.size = 0

    def reserve(self, more: int) -> None:
        if self.size + more > len(self.buffer):
            self.buffer.resize((self.size + more) * 9 // 8, refcheck=False)

    def add(self, values: Array) -> None:
        self.reserve(values.size)
        self.buffer[self.size : self.size + values.size] = values.ravel()
        self.size += values.size

    def take(self) -> Array:
        values = self.buffer
        self.buffer = self.buffer[:0].copy()
        values.resize(self.size, refcheck=False)
        return values


class _Found:
    """The tree so far.

    Information states and sequences are numbered as they are met, and by level at the end.
    """

    def __init__(self, game: Game, whole: bool) -> None:
        self._game = game
        self._whole = whole
        self._table = np.zeros(1024, np.int32)
        self._keys = _Column(np.int64)
        self._parent, self._end_parent, self._information, self._played = _columns(4, np.int32)
        self._example, self._earlier, self._first = _columns(3, np.int32)
        self._step, self._end_step, self._action, self._depth = _columns(4, np.int16)
        self._seat, self._winners = _columns(2, np.int8)
        self._action.add(np.zeros(game.num_seats))

    def add(self, level: _Level) -> tuple[Array, Array, Array]:
        """Returns which are decisions, with their numbers and their first sequences."""
        states = level.states
        actors = level.states["actor"]
        which = np.flatnonzero(actors != NOBODY)
        over = np.flatnonzero(actors == NOBODY)
        self._played.add(level.played.take(over, 0))
        self._winners.add(states["public"]["winners"][over])
        numbers = self._parent.size + np.arange(len(which))
        self._parent.add(level.reached.parent[which])
        self._step.add(level.reached.action[which])

        _look(*_records(self._game, states), which, level.sights, level.keys)
        firsts = level.played[which, actors[which]]  # A forced action leaves the sequence as it is.
        real = np.bitwise_count(states["legal"][which].view(np.uint64)).sum(axis=1) > 1
        choices = which[real]
        places, new = self._numbered(level.keys[choices, actors[choices]])
        acting = choices[new], actors[choices[new]]
        cells = np.flatnonzero(legal_masks(self._game, states, acting[0]))
        rows, actions = np.divmod(cells, self._game.num_actions)
        self._first.add(self._action.size + rows.searchsorted(np.arange(len(new))))
        self._action.add(actions)
        self._example.add(numbers[real][new])
        self._seat.add(acting[1])
        self._earlier.add(level.played[acting])
        self._depth.add(level.depths[acting])
        level.depths[choices, actors[choices]] += 1
        firsts[real] = self._first.buffer[places]
        if self._whole:
            information = np.full(len(which), -1)
            information[real] = places
            self._information.add(information)
            self._end_parent.add(level.reached.parent[over])
            self._end_step.add(level.reached.action[over])
        return which, numbers, firsts

    def _numbered(self, keys: Array) -> tuple[Array, Array]:
        """Each key's information state, and which of the keys were the first of theirs."""
        known = self._keys
        known.reserve(len(keys))
        needed = 2 * (known.size + len(keys))
        if needed > len(self._table):
            self._table = np.zeros(1 << needed.bit_length(), np.int32)
            for part in pieces(known.size):
                old = known.buffer[: known.size][part].copy()
                places, new = np.empty((2, len(old)), np.int64)
                _intern(self._table, known.buffer, part.start, old, places, new)
        places, new = np.empty((2, len(keys)), np.int64)
        count = _intern(self._table, known.buffer, known.size, keys, places, new)
        known.size += count
        return places, new[:count]

    def tree(self, deals: Array) -> Tree:
        del self._table, self._keys
        seats = self._game.num_seats
        depths = self._depth.take()
        bounds = np.append(0, np.bincount(depths).cumsum()).tolist()
        bounds = sorted({*bounds, *range(0, len(depths), 1 << 20)})  # to bound temporary arrays
        order = np.argsort(depths, kind="stable").astype(np.int32)
        self._first.add(np.array([self._action.size]))
        old_first = self._first.take()
        old_action = self._action.take()
        counts = np.diff(old_first)[order]
        first = np.cumsum(np.append(np.int32(seats), counts), dtype=np.int32)
        renumbered = np.arange(len(old_action), dtype=np.int32)
        action = old_action.copy()
        for part in pieces(len(order)):
            shifts = (old_first[order[part]] - first[:-1][part]).repeat(counts[part])
            new = first[part.start] + np.arange(len(shifts))
            renumbered[new + shifts] = new
            action[new] = old_action[new + shifts]
        played = self._played.take()
        information = self._information.take()
        for part in pieces(len(played)):
            played[part] = renumbered[played[part]]
        if self._whole:  # A forced decision's -1 picks the last entry, and so stays -1.
            information = np.append(np.argsort(order), -1)[information]
        return Tree(
            game=self._game,
            deals=deals,
            nodes=Nodes(self._parent.take(), self._step.take()),
            seat=self._seat.take()[order],
            example=self._example.take()[order],
            earlier=renumbered[self._earlier.take()[order]],
            first=first,
            levels=[slice(*pair) for pair in itertools.pairwise(bounds)],
            action=action,
            played=played.reshape(-1, seats),
            winners=self._winners.take(),
            information=information,
            ends=Nodes(self._end_parent.take(), self._end_step.take()),
        )


def _columns(count: int, dtype: DTypeLike) -> list[_Column]:
    return [_Column(dtype) for _ in range(count)]


@entry
def _intern(table: Array, known: Array, size: int, keys: Array, places: Array, new: Array) -> int:
    """`table` holds 1 + a place in `known`, by linear probing. Returns how many keys were new."""
    count = 0
    mask = len(table) - 1
    for index in range(len(keys)):
        slot = prng.fold_in(keys[index], 0) & mask
        while table[slot] and known[table[slot] - 1] != keys[index]:
            slot = (slot + 1) & mask
        if not table[slot]:
            known[size + count] = keys[index]
            new[count] = index
            count += 1
            table[slot] = size + count
        places[index] = table[slot] - 1
    return count


def _all_deals(game: Game) -> Array:
    def draws(drawn: list[int]) -> Iterator[list[int]]:
        outcomes = game.chance_outcomes(drawn)
        if not outcomes:
            yield drawn
        for outcome in outcomes:
            yield from draws([*drawn, outcome])

    found = list(draws([]))
    states = game.new_states(len(found))
    for number, drawn in enumerate(found):
        start = start_in(game, game.start_after(drawn))
        assert start is not None
        start(states, np.array([number]))
    return states


def _records(game: Game, states: Array) -> tuple[Array, Array]:
    """The public record and each seat's as rows of integers, the widest that line up with them."""
    fields = game.state_dtype.fields
    assert fields is not None
    public, public_at = fields["public"][:2]
    seats, seats_at = fields["seats"][:2]
    size = game.state_dtype.itemsize
    seat_size = seats.base.itemsize
    word = math.gcd(8, size, public.itemsize, public_at, seat_size, seats_at)
    words = np.frombuffer(states, f"i{word}").reshape(len(states), -1)
    own = words[:, seats_at // word : (seats_at + game.num_seats * seat_size) // word]
    shared = words[:, public_at // word : (public_at + public.itemsize) // word]
    return shared, own.reshape(len(states), game.num_seats, -1)


@entry
def _look(public: Array, seats: Array, which: Array, sights: Array, keys: Array) -> None:
    """A seat's key moves on whenever its own record or the public one has changed."""
    for game in which:
        shared = 0
        for place in range(public.shape[1]):
            shared += prng.fold_in(public[game, place], place)
        for seat in range(seats.shape[1]):
            sight = prng.fold_in(shared, seat)
            for place in range(seats.shape[2]):
                if seats[game, seat, place]:
                    sight += prng.fold_in(seats[game, seat, place], place)
            if sight != sights[game, seat]:
                sights[game, seat] = sight
                keys[game, seat] = prng.fold_in(keys[game, seat], sight)
