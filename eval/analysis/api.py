"""From records to a report of how each agent plays."""

import contextlib
import dataclasses
import itertools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiddenranks._common import folders, outputs
from hiddenranks._common.errors import FaultError, InputError, user_path, whole
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports import page, report_files
from hiddenranks._reports.report_files import Tables
from hiddenranks._reports.shown import Shown
from hiddenranks.envs.records import tables
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.records.replay import Numbered, Replay, numbered, stretches
from hiddenranks.envs.results import results_of
from hiddenranks.eval.analysis import judged, one_game
from hiddenranks.eval.analysis.measures import Measure, Sums
from hiddenranks.eval.analysis.registry import MEASURES
from hiddenranks.eval.analysis.samples import Samples

_Show = Callable[[float, str], None]  # a progress bar


@dataclasses.dataclass(frozen=True)
class Analysis(Shown):
    """What `analyse` returns: how each agent in some records plays.

    Each list of dicts is a tidy table, which `to_frame` gives by its name.

    Attributes:
        game: The game's name.
        games: The number of games analysed.
        measures: A row for each `section`, `measure` and `agent`, with a `share` and its interval.
            This is the main table.
        values: A row for each move of the game that was judged.
        turning_points: That game's mistakes, the costliest first.
        folder: The folder of the report, or None if nothing was written.
        deals: The number of independent samples among the games.
        repeats: The number of games that were recorded again, and are left out.
        luck: The greatest strokes of luck in the game that was judged.
    """

    game: str
    games: int
    measures: list[dict[str, Any]]
    values: list[dict[str, Any]]
    turning_points: list[dict[str, Any]]
    folder: Path | None
    deals: int = 0
    repeats: int = 0
    luck: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    TABLES = "measures", "values", "turning_points", "luck"

    def notes(self) -> list[str]:
        if not self.repeats:
            return []
        return [f"{self.repeats:,} games were recorded again, and count once."]

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of all but the folder.
        """
        return {"format": folders.FORMAT} | {k: v for k, v in vars(self).items() if k != "folder"}


def analyse(
    records: Any,
    *,
    agent: Any = None,
    game: int = 1,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    allow_imports: bool = False,
) -> Analysis:
    """Measure how each agent in some records plays, with 95% intervals.

    A bad line raises an `InputError`, after the report on the games before it has been written.

    Args:
        records: A record file, or `GameRecord`s, all of one game.
        agent: The network that judges one game, by its value over time, its mistakes and its luck.
            By default `champion`.
        game: The number of that game, from 1.
        out: A new or empty folder for the report, or an earlier analysis's. By default
            nothing is written.
        progress: Show progress on stderr.
        allow_imports: Let a weights file import the class that it names.

    Returns:
        The measures of each agent, and the mistakes and luck of the game that was judged.

    Example:
        analyse("games.jsonl").to_frame()
    """
    number = whole("game", game, 1, 2**62)
    folder = None if out is None else user_path(out)
    judge = None if agent is None else one_game.Judge(agent, allow_imports)
    with contextlib.ExitStack() as stack:
        if folder:
            if not report_files.earlier_result(folder, _tables):
                outputs.require_empty(folder)
            stack.enter_context(outputs.locked(folder, "working"))
        reading = _Reading(judge, number)
        try:
            reading.read(records, progress)
        except (InputError, FaultError) as error:
            if folder and reading.games:
                _write(reading.result(folder), records, agent, number)
                error.add_note(f"{folder} has the report on the {reading.games:,} games before it")
            raise
        if number > reading.lines:
            raise InputError(f"there is no game {number}: the records hold {reading.lines:,}")
        result = reading.result(folder)
        if folder:
            _write(result, records, agent, number)
    return result


class _Reading:
    """What the records read so far add up to. The judge values the `chosen` game."""

    def __init__(self, judge: one_game.Judge | None, chosen: int) -> None:
        self._judge = judge
        self._chosen = chosen
        self._samples = Samples()
        self._sums = Sums()
        self._sample_of: dict[int, int] = {}  # by game, until it has been measured
        self._judged = judged.Judged([], [], [])
        self._name = ""
        self.games = 0  # measured
        self.lines = 0  # read
        self._repeats = 0

    def read(self, records: Any, progress: bool) -> None:
        with progress_bar("Analysing", progress) as show:
            for replays in stretches(self._once_each(records, show)):
                for replay in replays:
                    self._measure(replay)
                show(0, f"{self.games:,} games")

    def _once_each(self, records: Any, show: _Show) -> Iterator[Numbered]:
        for number, record in numbered(records):
            self._name = record.game
            self.lines = number
            if number == self._chosen and (judge := self._judge or one_game.usual_judge(record)):
                self._judged = judged.tables(record, _verdicts(judge, record, show))
            sample = self._samples.number(record)
            if sample is None:
                self._repeats += 1
            else:
                self._sample_of[number] = sample
                yield number, record

    def _measure(self, replay: Replay) -> None:
        games = replay.numbers.tolist()
        samples = pd.Series([self._sample_of.pop(game) for game in games], games)
        for measure in _measures(replay):
            self._sums.add(measure, samples)
        self.games += len(games)

    def result(self, folder: Path | None) -> Analysis:
        merged = self._samples.merged()
        return Analysis(
            game=self._name,
            games=self.games,
            measures=self._sums.rows(merged),
            values=self._judged.values,
            turning_points=self._judged.turning_points,
            luck=self._judged.luck,
            folder=folder,
            deals=len(np.unique(merged)),
            repeats=self._repeats,
        )


def _verdicts(judge: one_game.Judge, record: GameRecord, show: _Show) -> Iterator[one_game.Verdict]:
    for count, verdict in enumerate(judge.verdicts(record), 1):
        show(0, f"{count:,} moves judged")
        yield verdict


def _named(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "<an object>"


def _measures(replay: Replay) -> Iterator[Measure]:
    game = replay.game
    events = tables.events(replay, None).to_pandas()
    every = np.arange(len(replay.states))
    results = results_of(game, replay.states, every)
    rules = {name: each for name, each in game.rule_values().items() if not isinstance(each, list)}
    seats = pd.DataFrame(
        {
            "game": replay.numbers.repeat(game.num_seats),
            "seat": np.tile(np.arange(game.num_seats), len(every)),
            "agent": tables.agents_in(replay),
            "share": results.shares.ravel(),
            "ending": results.endings.repeat(game.num_seats),
        }
    ).assign(**rules)
    yield Measure("Results", "score", seats, seats["share"])
    if game.name in MEASURES:
        yield from MEASURES[game.name](events, seats)
    for code, ending in enumerate(game.endings):
        for verb, won in (("won or drew", seats["share"] > 0), ("lost", seats["share"] == 0)):
            name = f"{verb}: {ending.replace('_', ' ')}"
            yield Measure("How its games end", name, seats, won & (seats["ending"] == code))


def _tables(result: Mapping[str, Any]) -> Tables:
    complete: dict[str, Any] = {"luck": []} | dict(
        result
    )  # The format does not require that table.
    return {name: complete[name] for name in Analysis.TABLES}


def _write(result: Analysis, records: Any, agent: Any, number: int) -> None:
    assert result.folder is not None
    words = ["hiddenranks", "analyse", _named(records)]
    if agent is not None:
        words += ["--agent", _named(agent)]
    if agent is not None or number != 1:
        words += ["--game", str(number)]
    about = {"command": shlex.join(words), "versions": folders.versions(["numpy", "pandas"])}
    title = f"How they play {result.game.title()}"
    summary = (
        f"{result.games:,} games on {result.deals:,} deals. All intervals are 95%, and take each "
        f"deal as one sample. {' '.join(result.notes())}"
    )
    report = page.file(title, summary.strip(), list(_blocks(result, number)), about)
    report_files.write_report(result.folder, result.as_dict(), _tables, {"report.html": report})


def _blocks(result: Analysis, number: int) -> Iterator[page.Block]:
    by_section: dict[str, list[page.Interval]] = {}
    for _, group in itertools.groupby(
        result.measures, lambda row: (row["section"], row["measure"])
    ):
        rows = list(group)
        if any(row["share"] for row in rows):
            by_section.setdefault(rows[0]["section"], []).extend(
                page.Interval(
                    row["measure"],
                    row["share"],
                    row["low"],
                    row["high"],
                    {"agent": row["agent"], "of": f"{row['cases']:,}"},
                )
                for row in rows
            )
    yield from (page.Intervals(name, "", rows, reference=0) for name, rows in by_section.items())
    if result.values:
        yield from judged.blocks(
            judged.Judged(result.values, result.turning_points, result.luck), number
        )
