"""From records to a report of how each agent plays."""

import dataclasses
import itertools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiddenranks._common import folders
from hiddenranks._common.errors import InputError, user_path, warn_ignored, whole
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports import csv_files, page
from hiddenranks._reports.report_files import ReportFiles
from hiddenranks._reports.shown import Shown
from hiddenranks.envs.records import tables
from hiddenranks.envs.records.replay import Replay, replays
from hiddenranks.envs.results import results_of
from hiddenranks.eval.analysis import one_game
from hiddenranks.eval.analysis.measures import Measure, Sums
from hiddenranks.eval.analysis.registry import MEASURES


@dataclasses.dataclass(frozen=True)
class Analysis(Shown):
    """Each list of dicts is a tidy table."""

    game: str
    games: int
    measures: list[dict[str, Any]]  # `section`, `measure`, `agent`, `share` and its interval
    values: list[dict[str, Any]]  # with an agent: a row for each move of one game
    turning_points: list[dict[str, Any]]
    folder: Path | None

    _tables = "measures", "values", "turning_points"

    def as_dict(self) -> dict[str, Any]:
        """All but the folder."""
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

    A bad line raises, after the report on the games before it has been written.

    Args:
        records: A record file, or `GameRecord`s, all of one game.
        agent: A network. It adds its value over time in one game, and the turning points.
        game: The number of that game, from 1.
        out: A folder for the report. By default nothing is written.
        progress: Show progress on stderr.
        allow_imports: Let a weights file import the class that it names.

    Example:
        analyse("games.jsonl").to_frame()
    """
    number, folder = whole("game", game, 1, 2**62), None if out is None else user_path(out)
    if agent is None and number != 1:
        warn_ignored("game", "it picks the game that an agent judges, so give one")
    judge = None if agent is None else one_game.judge_of(agent, allow_imports)
    if folder and not (folder / "measures.csv").exists():
        folders.require_empty(folder)
    sums, values, played, name, failure = Sums(), [], 0, "", None
    with progress_bar("Analysing", progress) as show:
        try:
            for replay in replays(records):
                name, played = replay.game.name, played + len(replay.records)
                if judge:
                    judge._check(replay.game)
                    if replay.first <= number <= played:
                        values = one_game.values(replay.records[number - replay.first], judge)
                for measure in _measures(replay):
                    sums.add(measure)
                show(0, f"{played:,} games")
        except InputError as error:
            if not (folder and sums.rows()):
                raise
            failure = error
    if judge and number > played and not failure:
        raise InputError(f"there is no game {number}: the records hold {played:,}")
    result = Analysis(name, played, sums.rows(), values, one_game.turning_points(values), folder)
    if folder:
        words = ["hiddenranks", "analyse", _named(records)]
        words += ["--agent", _named(agent), "--game", str(number)] if judge else []
        _write(folder, result, shlex.join(words), number)
    if failure:
        failure.add_note(f"The report on the {played:,} games before it is in {folder}")
        raise failure
    return result


def _named(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "<an object>"


def _measures(replay: Replay) -> Iterator[Measure]:
    game, events = replay.game, tables.events(replay, None).to_pandas()
    results = results_of(game, replay.states, every := np.arange(len(replay.states)))
    seats = pd.DataFrame(
        {
            "game": replay.first + every.repeat(game.num_seats),
            "seat": np.tile(np.arange(game.num_seats), len(every)),
            "agent": tables.agents_in(replay),
            "share": results.shares.ravel(),
            "ending": results.endings.repeat(game.num_seats),
        }
    ).assign(**game.rule_values())
    yield Measure("Results", "score", seats, seats["share"])
    if game.name in MEASURES:
        yield from MEASURES[game.name](events, seats)
    for code, ending in enumerate(game.endings):
        for verb, won in (("won or drew", seats["share"] > 0), ("lost", seats["share"] == 0)):
            name = f"{verb}: {ending.replace('_', ' ')}"
            yield Measure("How its games end", name, seats, won & (seats["ending"] == code))


def _write(folder: Path, result: Analysis, command: str, number: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    out, blocks = ReportFiles(folder), list(_blocks(result, number))
    for name in result._tables:
        if rows := getattr(result, name):
            out.write(csv_files.write, f"{name}.csv", rows)
        else:  # Of an earlier analysis in this folder.
            out.write(Path.unlink, f"{name}.csv", True)
    out.write(folders.write_json, "results.json", result.as_dict())
    title = f"How they play {result.game.title()}"
    summary = f"{result.games:,} games. All intervals are 95%, and take each game as one sample."
    about = {"command": command, "versions": folders.versions(["numpy", "pandas"])}
    out.write(page.write, "report.html", title, summary, blocks, about)


def _blocks(result: Analysis, number: int) -> Iterator[page.Block]:
    by_section: dict[str, list[page.Interval]] = {}
    for _, group in itertools.groupby(result.measures, lambda x: (x["section"], x["measure"])):
        rows = list(group)
        if any(row["share"] for row in rows):
            by_section.setdefault(rows[0]["section"], []).extend(
                page.Interval(
                    x["measure"],
                    x["share"],
                    x["low"],
                    x["high"],
                    {"agent": x["agent"], "of": f"{x['cases']:,}"},
                )
                for x in rows
            )
    yield from (page.Intervals(name, "", rows, 0) for name, rows in by_section.items())
    if result.values:
        curves: dict[str, list[Any]] = {}
        for x in sorted(result.values, key=lambda x: x["seat"]):
            curves.setdefault(f"seat {x['seat']}: {x['agent']}", []).append(
                (x["move"], x["value"], None, None)
            )
        note = "The network's expected return for the seat to act, from what that seat knew."
        yield page.Curves(f"Game {number}", note, curves, 0, "value", "moves")
        lines = list(map(_told, result.turning_points))
        yield page.Lines("Turning points", "A change may be luck, or another seat's doing.", lines)


def _told(point: dict[str, Any]) -> str:
    played, preferred, value = point["played"], point["preferred"], point["value"]
    advice = (
        "as the network would" if played == preferred else f"where the network prefers {preferred}"
    )
    return (
        f"Move {point['move']}: seat {point['seat']} played {played}, {advice}. "
        f"By move {point['by_move']} its value had gone from {value:+z.2f} "
        f"to {value + point['change']:+z.2f}."
    )
