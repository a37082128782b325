"""Every way that a small game can go, in sequence form.

A *sequence* is an information state with one of its actions, and stands for all that its seat has
chosen so far. Each seat also has an empty sequence, whose number is the seat's.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.envs import ids
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.results import results_of
from hiddenranks.envs.starts import start_in

MOST_NODES = 100_000_000
_MOST_DEALS = 100_000
_PROBES = 2048  # random games, which estimate the size
_BYTES_AT_ONCE = 1 << 21  # of states whose children are made together

Progress = Callable[[float], None]  # is told a share, from 0 to 1


class Nodes(NamedTuple):
    """How each was reached. A deal's first node has no parent, and its `slot` is 0."""

    parent: Array
    slot: Array  # its action's place among the parent's legal ones
    action: Array


@dataclasses.dataclass(frozen=True)
class Tree:
    game: Game
    deals: Array  # the first states, all equally likely, which are the first nodes too
    nodes: Nodes  # the decisions; a parent comes before its children
    information: Array  # each node's information state
    # By information state, in order of how many decisions their seats have made before.
    seat: Array
    example: Array  # one of its nodes
    earlier: Array  # the sequence that leads to it
    first: Array  # its first sequence; one more entry ends the last
    levels: list[slice]  # those that follow no decision of their seat, one, and so on
    action: Array  # by sequence
    # By finished game.
    ends: Nodes
    played: Array  # (games, seats): each seat's sequence
    winners: Array

    @property
    def rewards(self) -> Array:
        """(seats, sets of winners)."""
        states = self.game.new_states(sets := 1 << self.game.num_seats)
        states["public"]["winners"] = np.arange(sets).clip(1)
        return results_of(self.game, states, np.arange(sets)).rewards.T

    def options(self, place: int) -> slice:
        """The sequences of one information state."""
        return slice(self.first[place], self.first[place + 1])

    def sequences(self, level: slice) -> slice:
        return slice(self.first[level.start], self.first[level.stop])

    def choices(self, level: slice) -> Array:
        return np.diff(self.first[level.start : level.stop + 1])

    def paths(self, nodes: Array) -> tuple[Array, Array]:
        """Each node's deal, and (steps, nodes): the actions to it, after any number of -1."""
        steps = []
        while (inner := nodes >= len(self.deals)).any():
            steps.append(np.where(inner, self.nodes.action[nodes], -1))
            nodes = np.where(inner, self.nodes.parent[nodes], nodes)
        return nodes.astype(np.int64), np.array(steps[::-1], np.int64).reshape(-1, len(nodes))

    def replay(self, nodes: Array, watch: Callable[[Array, Array], None] | None = None) -> Array:
        """Their states, with new ids. `watch` is told the states, and which are about to move."""
        deals, steps = self.paths(nodes)
        states = self.game.copies(self.deals, deals)
        self.game.loops.identify(states, ids.new_key())
        for actions in steps:
            which = np.flatnonzero(actions >= 0)
            if watch:
                watch(states, which)
            self.game.loops.play(states, which, actions[which])
        return states

    def visit(self, env: Env, places: Array) -> Iterator[int]:
        """Put `env` into each of these information states, with its history, and yield which."""
        for part in pieces(len(places), 1024):
            some = places[part][np.lexsort([self.example[places[part]], self.seat[places[part]]])]
            states, (deals, steps) = self.replay(self.example[some]), self.paths(self.example[some])
            for index, actions in enumerate(steps.T):
                start = self.deals[deals[index] :][:1].data.tobytes()
                history = History(start, True, actions[actions >= 0].tolist())
                env._adopt(self.game.copies(states, np.array([index])), history)
                yield int(some[index])


def require_small(game: Game) -> float:
    """Knuth's estimate of its nodes, from random games. It refuses a game that is too large."""
    drawn: list[int] = []
    size = 1.0
    while size <= _MOST_DEALS and (outcomes := game.chance_outcomes(drawn)):
        drawn, size = [*drawn, outcomes[0]], size * len(outcomes)
    if size > _MOST_DEALS:
        raise _too_large(game)
    states, every = game.new_states(_PROBES), np.arange(_PROBES)
    game.loops.seed(states, 0, every)
    game.loops.deal(states, every)
    widths, actions = np.full(_PROBES, size), np.empty(_PROBES, np.int64)
    while widths.any():
        widths *= legal_masks(game, states, every).sum(axis=1)
        if (size := size + widths.mean()) > 1.5 * MOST_NODES:  # The count itself has the last word.
            raise _too_large(game)
        game.loops.random_all(states, actions)
        game.loops.play(states, every, actions)
    return size


def fits(game: Game) -> bool:
    try:
        return require_small(game) <= MOST_NODES
    except InputError:
        return False


def _too_large(game: Game) -> InputError:
    presets = " or ".join(f"preset={name}" for name in game.small_presets)
    return InputError(
        f"under these rules {game.name} is too large to solve exactly: the limits are "
        f"{_MOST_DEALS:,} deals and {MOST_NODES:,} positions; {presets or 'no preset'} fits"
    )


def grow(game: Game, on_progress: Progress = lambda share: None) -> Tree:
    """`on_progress` is told roughly what share of the nodes has been visited."""
    expected, deals = require_small(game), _all_deals(game)
    inner: list[tuple[Array, ...]] = []
    final: list[tuple[Array, ...]] = []
    visited = 0
    for decisions, ends in _walk(game, deals):
        inner.append(decisions)
        final.append(ends)
        if (visited := visited + len(decisions[0]) + len(ends[0])) > MOST_NODES:
            raise _too_large(game)
        on_progress(min(visited / expected, 1))
    batches = np.cumsum([0, *(len(each[0]) for each in inner)])
    *nodes, keys, seats, depths, counts = _joined(inner)
    *ends_found, winners = _joined(final)

    example, information = np.unique(keys, return_index=True, return_inverse=True)[1:]
    del keys
    order = np.argsort(depths[example], kind="stable")
    example, information = example[order], np.argsort(order).astype(np.int32)[information]
    first = np.cumsum(np.append(game.num_seats, counts[example]), dtype=np.int32)
    bounds = np.searchsorted(depths[example], np.arange(depths.max() + 2)).tolist()
    so_far = np.empty((len(seats), game.num_seats), np.int32)
    so_far[: len(deals)] = np.arange(game.num_seats)
    action = np.zeros(first[-1], np.int16)

    def follow(steps: Nodes, part: slice, out: Array) -> None:
        parents = steps.parent[part]
        chosen, found = first[information[parents]] + steps.slot[part], so_far[parents]
        found[np.arange(len(parents)), seats[parents]] = chosen
        out[part], action[chosen] = found, steps.action[part]

    reached, finished = Nodes(*nodes), Nodes(*ends_found)
    for start, stop in itertools.pairwise(batches[1:]):
        follow(reached, slice(start, stop), so_far)
    played = np.empty((len(winners), game.num_seats), np.int32)
    for part in pieces(len(winners)):
        follow(finished, part, played)
    return Tree(
        game,
        deals,
        reached,
        information,
        seats[example],
        example,
        so_far[example, seats[example]],
        first,
        [slice(*pair) for pair in itertools.pairwise(bounds)],
        action,
        finished,
        played,
        winners,
    )


def pieces(count: int, size: int = 1 << 22) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def _joined(rows: list[tuple[Array, ...]]) -> list[Array]:
    columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
    rows.clear()
    return columns


def _all_deals(game: Game) -> Array:
    def draws(drawn: list[int]) -> Iterator[list[int]]:
        if not (outcomes := game.chance_outcomes(drawn)):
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


class _Open(NamedTuple):
    """Decisions whose children are still to be made. The last three are (decisions, seats)."""

    states: Array
    which: Array
    numbers: Array
    sights: Array  # a hash of what each seat knows now
    keys: Array  # and of all that it has known and done, which names its information state
    depths: Array


def _walk(game: Game, deals: Array) -> Iterator[tuple[tuple[Array, ...], tuple[Array, ...]]]:
    """Depth first, a batch at a time: the decisions found, and the finished games."""
    at_once, seats = _BYTES_AT_ONCE // game.state_dtype.itemsize // 4, game.num_seats
    stack: list[_Open] = []
    states, numbered = deals, 0
    steps = Nodes(*(np.zeros(len(deals), kind) for kind in (np.int32, np.int16, np.int16)))
    sights = np.zeros((len(deals), seats), np.int64)
    keys, depths = sights + np.arange(seats), np.zeros(sights.shape, np.int16)
    while True:
        actors = states["actor"]
        which, over = np.flatnonzero(actors != NOBODY), np.flatnonzero(actors == NOBODY)
        _look(*_records(game, states), which, sights, keys)
        acting = which, actors[which]
        counts = np.bitwise_count(states["legal"][which].view(np.uint64)).sum(1, dtype=np.int16)
        yield (
            (*(each[which] for each in steps), keys[acting], acting[1], depths[acting], counts),
            (*(each[over] for each in steps), states["public"]["winners"][over]),
        )
        numbers = np.arange(numbered, numbered := numbered + len(which), dtype=np.int32)
        for part in pieces(len(which), at_once):
            some = which[part]
            stack.append(_Open(states, some, numbers[part], sights[some], keys[some], depths[some]))
        if not stack:
            return

        last = stack.pop()
        rows, actions = map(
            np.ascontiguousarray, legal_masks(game, last.states, last.which).nonzero()
        )
        every = np.arange(len(rows))
        slots = every - np.searchsorted(rows, rows)
        steps = Nodes(last.numbers[rows], slots.astype(np.int16), actions.astype(np.int16))
        states = game.copies(last.states, last.which[rows])
        sights, keys, depths = last.sights[rows], last.keys[rows], last.depths[rows]
        depths[every, states["actor"]] += 1
        keys[every, states["actor"]] += 1 + actions
        game.loops.play(states, every, actions)


def _records(game: Game, states: Array) -> tuple[Array, Array]:
    """The public record and each seat's as rows of integers, the widest that line up with them."""
    fields = game.state_dtype.fields
    assert fields is not None
    (public, public_at, *_), (seats, seats_at, *_) = fields["public"], fields["seats"]
    size, seat_size = game.state_dtype.itemsize, seats.base.itemsize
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
                sights[game, seat], keys[game, seat] = sight, prng.fold_in(keys[game, seat], sight)
