"""Records as tidy tables, with a row for each game, decision or event."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import one_of
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.game import REFEREE, Game
from hiddenranks.envs.parts.tables import Columns, Rows
from hiddenranks.envs.records.replay import Replay, numbered, stretches
from hiddenranks.envs.registry import GAMES
from hiddenranks.envs.results import results_of

if TYPE_CHECKING:
    import pyarrow as pa


def table(records: Any, rows: str = "events", view: str | int = REFEREE) -> "pa.RecordBatchReader":
    """Turn records into a tidy table.

    A bad line raises an `InputError`, after the rows of the games before it have been given.

    Args:
        records: A record file, or `GameRecord`s, all of one game.
        rows: What a row is: `"games"`, `"decisions"` or `"events"`.
        view: `"referee"`, or a seat, as in `0` or `"player_0"`, for only what that seat knew.

    Returns:
        A stream of Arrow batches. Its `read_pandas()` gives the whole table as a data frame.

    Example:
        events = table("games.jsonl").read_pandas()
    """
    import pyarrow as pa

    make = _MAKERS[one_of("kind of rows", rows, _MAKERS)]

    def in_order(replays: list[Replay]) -> "pa.RecordBatch":
        parts = [make(replay, seat_named(replay.game, view)) for replay in replays]
        parts = [each for each in parts if len(each)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        return pa.Table.from_batches(parts).sort_by("game").combine_chunks().to_batches()[0]

    batches = map(in_order, stretches(numbered(records)))
    first = next(batches)
    return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))


def seat_named(game: Game, view: object) -> int | None:
    seats = range(game.num_seats)
    names: dict[str, int | None] = {f"player_{seat}": seat for seat in seats}
    names |= {REFEREE: None, **{x: seat for seat, x in enumerate(game.seat_names)}}
    return names[one_of("view", f"player_{view}" if str(view).isdecimal() else view, names)]


def games(replay: Replay, seat: int | None) -> "pa.RecordBatch":
    """All of it is public. It has columns for as many seats as any rules allow."""
    import pyarrow as pa

    game = replay.game
    records = replay.records
    for _ in replay.moments():  # to the end of every game
        pass
    results = results_of(game, replay.states, np.arange(len(records)))
    rules = json.dumps(game.options.chosen())
    columns = {
        "game": pa.array(replay.numbers),
        "rules": pa.repeat(rules, len(records)),
        "ending": _column(results.endings, game.endings),
        "turns": pa.array(results.lengths),
    }
    for each in range(game.state_dtype["seats"].shape[0]):
        agents = pa.nulls(len(records), pa.string())
        rewards = pa.nulls(len(records), pa.float64())
        if each < game.num_seats:
            agents = pa.array([_text(record.agents[each]) for record in records])
            rewards = pa.array(results.rewards[:, each])
        columns |= {f"agent_{each}": agents, f"reward_{each}": rewards}
    return pa.record_batch(columns)


def decisions(replay: Replay, seat: int | None) -> "pa.RecordBatch":
    """A seat gets only its own: in Junqi even the number of the enemy's is secret."""
    game = replay.game
    parts: list[Rows] = []
    for which, before, actions, _ in replay.moments():
        actors = before["actor"].astype(np.int64)
        values = {
            "turn": replay.turns(before),
            "seat": actors,
            "phase": game.phases(before),
            "action": actions,
            "name": actors * game.num_actions + actions,
            "choices": legal_masks(game, before, slice(None)).sum(axis=1),
        }
        own = slice(None) if seat is None else actors == seat
        parts.append((which[own], {name: each[own] for name, each in values.items()}))
    seats = range(game.num_seats)
    numbers = range(game.num_actions)
    names = [game.action_name(each, action) for each in seats for action in numbers]
    columns: Columns = {"phase": game.phase_names, "action": int, "name": names, "choices": int}
    return _batch(replay, parts, columns)


def events(replay: Replay, seat: int | None) -> "pa.RecordBatch":
    game = replay.game
    parts: list[Rows] = []

    def add(found: Iterator[Rows], which: Array, turns: Array) -> None:
        parts.extend((which[at], {"turn": turns[at]} | values) for at, values in found if len(at))

    every = np.arange(len(replay.states))
    add(game.opening_rows(replay.states, seat), every, replay.turns(replay.states))
    for which, before, actions, after in replay.moments():
        add(game.event_rows(before, actions, after, seat), which, replay.turns(before))
    return _batch(replay, parts, game.event_columns)


_MAKERS = {"games": games, "decisions": decisions, "events": events}


def all_columns() -> Iterator[list[str]]:
    """Those of each table that `table` can give."""
    of_a_row = ["game", "order", "turn", "seat", "agent", "reward"]
    yield [*of_a_row, "phase", "action", "name", "choices"]
    for listing in GAMES.values():
        game = listing.load()
        seats = range(game.state_dtype["seats"].shape[0])
        by_seat = [f"{key}_{seat}" for seat in seats for key in ("agent", "reward")]
        yield ["game", "rules", "ending", "turns", *by_seat]
        yield [*of_a_row, *game.event_columns]


def _batch(replay: Replay, parts: list[Rows], columns: Columns) -> "pa.RecordBatch":
    """By game, and within a game in the order of the parts."""
    import pyarrow as pa

    bounds = np.cumsum([0, *(len(which) for which, _ in parts)]).tolist()
    cells = {name: np.full(bounds[-1], -1, np.int32) for name in ("game", "turn", "seat", *columns)}
    for (which, values), span in zip(parts, itertools.pairwise(bounds), strict=True):
        for name, value in (values | {"game": which}).items():
            cells[name][slice(*span)] = value
    order = np.argsort(cells["game"], kind="stable")
    cells = {name: each[order] for name, each in cells.items()}
    game = cells["game"]
    sitting = game * replay.game.num_seats + cells["seat"]
    rewards = np.array([record.rewards for record in replay.records], np.float64).ravel()
    return pa.record_batch(
        {
            "game": pa.array(replay.numbers[game]),
            "order": _column(np.arange(len(game)) - game.searchsorted(game), int),
            "turn": _column(cells["turn"], int),
            "seat": _column(cells["seat"], int),
            "agent": _column(sitting, agents_in(replay)),
            "reward": pa.array(rewards[sitting]),
            **{name: _column(cells[name], kind) for name, kind in columns.items()},
        }
    )


def agents_in(replay: Replay) -> list[str]:
    """By game, and then by seat."""
    return [_text(name) for record in replay.records for name in record.agents]


def _column(cells: Array, kind: type | Sequence[str | None]) -> "pa.Array":
    import pyarrow as pa

    numbers = pa.array(cells.astype(np.bool_ if kind is bool else np.int32), mask=cells < 0)
    return numbers if isinstance(kind, type) else pa.array(kind, pa.string()).take(numbers)


def _text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()  # JSON allows half a character.
