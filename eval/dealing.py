"""The deals of an evaluation or a tournament: who meets which, and playing them.

A deal is played once in each rotation of the seats, so that its luck cancels out. An agent that
met it twice could remember its rivals' hands, so each starts afresh for every rotation. If one
cannot, every game gets a deal of its own.
"""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import notify
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.results import Result, deny_forfeiter, results_of
from hiddenranks.envs.starts import FixedStarts, label_of
from hiddenranks.eval.stats.replays import NO_TRACE

Numbers = TypeVar("Numbers", int, Array)

_TRIAL_DEALS = 16
_STATE_BYTES_AT_ONCE = 1 << 23  # More games than fit in a processor's cache would play slower.


class Played(NamedTuple):
    """How some games came out."""

    shares: Array  # (games, seats), of the win
    endings: Array  # (games,): indices into `Game.endings`
    lengths: Array  # (games,), in turns
    forfeiters: Array  # (games,): the seat that gave the game up, or NOBODY
    traces: Array  # (games,): a checksum of the whole game if nothing was dealt, or else NO_TRACE
    luck: Array  # (games,): the part of the first agent's share that `Field.luck` found, or 0


def joined(parts: Sequence[Played]) -> Played:
    return Played(*map(np.concatenate, zip(*parts, strict=True)))


def job_file(folder: Path, deals: range) -> Path:
    """Where the results of these deals are kept."""
    return folder / f"{deals.start:08}-{deals.stop:08}.safetensors"


class Field(NamedTuple):
    """The agents that some deals are played by. Each list is by agent."""

    players: Sequence[Player]
    names: Sequence[str]
    seeds: Sequence[int]  # from which each gets a new one whenever it starts afresh
    fingerprints: Sequence[str] | None = None  # if the games are to be recorded
    luck: Callable[[Array, Lineup, Array], Array] | None = None  # as `Aivat.luck`


@functools.lru_cache(64)
def undealt_start(game: Game) -> dict[str, Any] | None:
    """The start of every game, if these rules leave nothing to deal."""
    states = game.new_states(_TRIAL_DEALS)
    every = np.arange(_TRIAL_DEALS)
    game.loops.seed(states, 0, every)
    game.loops.deal(states, every)
    first = game.start_of(states[0])
    return first if all(game.start_of(state) == first for state in states[1:]) else None


def start_tells_deal(game: Game) -> bool:
    """Whether two games with one start must share a deal, since chance would never repeat it."""
    return not game.small and undealt_start(game) is None


class Dealer:
    """A deal depends on the key and on its number alone. Game n is in deal n // rotations."""

    def __init__(
        self,
        game: Game,
        key: int,
        rotations: int,
        starts: FixedStarts | None,
        *,
        never_forget: Sequence[str],
        rotations_share_keys: bool,
        series: int | None = None,
    ) -> None:
        """`never_forget` names the agents that cannot start afresh.

        If `rotations_share_keys`, a seat has one private key in all of a deal's games, so the luck
        of the agents' draws cancels out too. Two rotations that seat alike would then be one game.
        With `series`, so many deals in a row are played in order before anyone starts afresh.
        """
        self.game = game
        self.rotations = rotations
        self.starts = starts
        self._key = key
        self._series = series
        self._rotations_share_keys = rotations_share_keys
        # With no luck of the deal, players that draw nothing will replay the same games.
        self.may_replay = starts is None and undealt_start(game) is not None
        self.duplicates = not never_forget or starts is not None or self.may_replay
        if starts is not None and never_forget:
            notify(
                f"warning: {never_forget[0]} meets each fixed start in every seat, and may "
                "remember it; give it a reseed(seed) method that makes it forget."
            )

    def count_deals(self, samples: int) -> int:
        """How many were dealt for so many independent rounds of rotations."""
        return samples if self.duplicates else samples * self.rotations

    def play(
        self, field: Field, deals: range, owners: Array, report: Callable[[int, bytes], None]
    ) -> Played:
        """Play these deals. `owners` is (deals, rotations, seats), and has each seat's agent.

        `report` is told of each group of games as it ends: how many, and any records of them.
        """
        first = deals.start * self.rotations
        by_game = owners.reshape(-1, self.game.num_seats)
        at_once = min(player.traits.games_at_once for player in field.players)
        at_once = min(at_once, _STATE_BYTES_AT_ONCE // self.game.state_dtype.itemsize)
        if self._in_order(field):
            at_once = 1
        order = []
        parts = []
        for numbers in self._stretches(field, deals):
            for player, seed in zip(field.players, field.seeds, strict=True):
                player.restart(derive_key(seed, f"from game {numbers[0]}") % 2**31)
            for together in np.split(numbers, range(at_once, len(numbers), at_once)):
                played, records = self._play_together(field, together, by_game[together - first])
                report(len(together), "".join(record.to_line() for record in records).encode())
                order.append(together)
                parts.append(played)
        places = np.concatenate(order).argsort()
        return Played(*(column[places] for column in joined(parts)))

    def _in_order(self, field: Field) -> bool:
        """Whether a game must end before the next begins, since someone may learn from it."""
        return bool(self._series) and not all(player.traits.stateless for player in field.players)

    def _stretches(self, field: Field, deals: range) -> Iterator[Array]:
        """The games' numbers, in groups within which no agent that remembers meets a deal twice."""
        numbers = np.arange(deals.start * self.rotations, deals.stop * self.rotations)
        remembering = (x.can_restart and not x.traits.stateless for x in field.players)
        if not (self._in_order(field) or (self.duplicates and any(remembering))):
            yield numbers
            return
        by_deal = numbers.reshape(len(deals), self.rotations)
        unrepeated = self._series or len(self.starts or deals)
        for first in range(0, len(deals), unrepeated):
            yield from np.ascontiguousarray(by_deal[first : first + unrepeated].T)

    def _deal_of(self, numbers: Numbers) -> Numbers:
        return numbers // self.rotations if self.duplicates else numbers

    def _dealt(self, numbers: Array) -> Array:
        """The states with which these games begin."""
        loops = self.game.loops
        states = self.game.new_states(len(numbers))
        loops.seed(states, self._key, numbers)
        keys_by_game = states["keys"].copy()
        loops.seed(states, self._key, self._deal_of(numbers))
        if self.starts:
            self.starts.begin(states, self._deal_of(numbers))
        else:
            loops.deal(states, np.arange(len(numbers)))
        if not self._rotations_share_keys:
            states["keys"] = keys_by_game
        return states

    def _play_together(
        self, field: Field, numbers: Array, owners: Array
    ) -> tuple[Played, list[GameRecord]]:
        game = self.game
        every = np.arange(len(numbers))
        states = self._dealt(numbers)
        recorded = field.fingerprints is not None
        starts = [game.start_of(state) for state in states] if recorded else []
        first_states = game.copies(states, every if field.luck else every[:0])

        lineup = Lineup(game, field.players, states, logged=recorded or bool(field.luck))
        lineup.owners[:] = owners
        lineup.begin(every)
        lineup.play_on()
        for at in np.flatnonzero(lineup.forfeiters != NOBODY).tolist():
            names = [field.names[owner] for owner in owners[at]]
            deny_forfeiter(states[at:], int(lineup.forfeiters[at]), names)
        lineup.tell_endings(every)

        results = results_of(game, states, every)
        traces = _traces(states) if self.may_replay else np.full(len(states), NO_TRACE)
        luck = np.zeros(len(states))
        if field.luck:
            luck = field.luck(first_states, lineup, results.shares[owners == 0])
        played = Played(
            shares=results.shares,
            endings=results.endings,
            lengths=results.lengths,
            forfeiters=lineup.forfeiters,
            traces=traces,
            luck=luck,
        )
        records = [
            self._record(field, lineup, at, int(numbers[at]), start, results.of_game(at))
            for at, start in enumerate(starts)
        ]
        return played, records

    def _record(
        self,
        field: Field,
        lineup: Lineup,
        at: int,
        number: int,
        start: dict[str, Any],
        result: Result,
    ) -> GameRecord:
        assert field.fingerprints is not None
        stream = f"{self._key % 2**64:016x}"
        deal = self._deal_of(number)
        if self.starts:
            label = self.starts.label(deal)
        elif self._series:  # Its games hang together, so an analysis must take them as one.
            label = f"{stream}-series-{number // self.rotations // self._series}"
        elif start_tells_deal(self.game):
            label = label_of(start)
        else:
            label = f"{stream}-{deal}"
        owners = lineup.owners[at].tolist()
        return GameRecord.played(
            self.game,
            start,
            result,
            agents=[field.names[owner] for owner in owners],
            actions=lineup.log.of(at),
            id=f"{stream}-{number}",
            deal=label,
            fingerprints={field.names[x]: field.fingerprints[x] for x in sorted(set(owners))},
        )


def _traces(states: Array) -> Array:
    """Of what the seats know at the end, which leaves out the games' ids and random keys."""
    rows = states.view(np.uint8).reshape(len(states), -1)
    known = np.hstack([rows[:, _bytes_of(states.dtype, name)] for name in ("public", "seats")])
    return np.array([zlib.crc32(row) for row in known])


def _bytes_of(dtype: np.dtype[Any], field: str) -> slice:
    assert dtype.fields is not None
    kind, offset = dtype.fields[field][:2]
    return slice(offset, offset + kind.itemsize)
