"""A tournament's files: JSON, tidy CSV and one page."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.errors import InputError, user_path
from hiddenranks._reports import csv_files, page, report_files
from hiddenranks._reports.report_files import ReportFile, Tables
from hiddenranks._reports.run_tables import training_curve
from hiddenranks.agents.networks.milestones import steps_of
from hiddenranks.eval import incidents
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.tournaments.round_robin import RoundRobin

_GAME_COLUMNS = ("game", "deal", "seat", "agent", "share", "ending", "length")
_RATING_COLUMNS = ("agent", "rating", "low", "high", "score", "games", "mode")


def write_report(
    folder: Path, result: Mapping[str, Any], round_robin: RoundRobin, kept: Path
) -> None:
    def write_games(path: Path) -> None:
        is_ascii = all(each.label.isascii() for each in round_robin.field)
        csv_files.write_ready(path, _GAME_COLUMNS, _game_rows(round_robin, kept), is_ascii)

    others = {
        "games.csv": ReportFile(csv_files.kind(_GAME_COLUMNS), write_games),
        "report.html": _page(result, round_robin),
    }
    report_files.write_report(folder, result, _tables, others)


def _tables(result: Mapping[str, Any]) -> Tables:
    ratings = [{key: row[key] for key in _RATING_COLUMNS} for row in result["ratings"]]
    others = {name: result[name] for name in ("pairs", "nash", "seats", "endings")}
    return {"ratings": ratings, **others}


def _page(result: Mapping[str, Any], round_robin: RoundRobin) -> ReportFile:
    odd = incidents.notes(result, round_robin.game.num_seats)
    game = round_robin.game
    length = result["length"]
    names = [row["agent"] for row in result["ratings"]]
    summary = (
        f"{len(names)} agents, {result['games']:,} games on {result['deals']:,} deals. "
        f"A game lasts {length['mean']:.1f} {game.turn_name} on average, from {length['min']} to "
        f"{length['max']}. All intervals are 95%."
    )
    blocks: list[page.Block] = [_ratings(result, game.num_seats)]
    if odd:
        blocks.append(page.Lines("Forfeits, bad replies and repeats", "", odd))
    blocks.append(_pairs(result, names))
    blocks += _beyond_ratings(result)
    blocks += _curves(round_robin.field, result["ratings"], game.num_seats)
    blocks += _seats(result, names, fair_share=1 / game.num_seats)
    blocks.append(_endings(result))
    return page.file(f"{result['game'].title()} tournament", summary, blocks, result)


def _seats(result: Mapping[str, Any], names: list[str], fair_share: float) -> Iterator[page.Block]:
    seats = result["seats"]
    yield page.Intervals(
        "Seat effects",
        "Each seat's share of the wins, whoever sat in it. The line is the fair share.",
        rows=[page.Interval(row["name"], row["share"], row["low"], row["high"]) for row in seats],
        reference=fair_share,
    )
    yield page.HeatMap(
        "Each agent in each seat",
        "Its share of the wins there.",
        rows=names,
        columns=[row["name"] for row in seats],
        values=[row["by_seat"] for row in result["ratings"]],
        centre=fair_share,
    )


def _endings(result: Mapping[str, Any]) -> page.Shares:
    shares = {row["ending"]: row["share"] for row in result["endings"]}
    note = f"{result['draws']['share']:.1%} were drawn or shared."
    return page.Shares("How games ended", note, rows={"all games": shares})


def _game_rows(round_robin: RoundRobin, kept: Path) -> Iterator[str]:
    """A job's rows at a time, from ready-made pieces: no worker can help with this."""
    labels = [each.label for each in round_robin.field]
    seats = range(round_robin.schedule.seats)
    shares = [0.0, *(1 / (1 + seat) for seat in seats)]
    middles = np.array(
        [
            [[csv_files.line([seat, label, share])[:-1] for share in shares] for label in labels]
            for seat in seats
        ],
        object,
    )
    endings = round_robin.game.endings
    for games in round_robin.results(kept):
        rotations = games.owners.shape[1]
        numbers = range(games.deals[0] * rotations, (games.deals[-1] + 1) * rotations)
        ends = zip(games.endings.ravel().tolist(), games.lengths.ravel().tolist(), strict=True)
        sharing = games.winners * games.winners.sum(axis=2, keepdims=True)
        parts = np.empty((len(numbers), len(seats), 3), object)
        parts[:, :, 0] = np.array([f"{at},{at // rotations}," for at in numbers], object)[:, None]
        parts[:, :, 1] = middles[seats, games.owners, sharing].reshape(len(numbers), -1)
        parts[:, :, 2] = np.array([f",{endings[at]},{n}\n" for at, n in ends], object)[:, None]
        yield "".join(parts.ravel().tolist())


def _ratings(result: Mapping[str, Any], seats: int) -> page.Intervals:
    meaning = "wins ten times as often at the same table" if seats > 2 else "scores ten to one"
    note = f"Elo, with {result['anchor']} at 0: an agent 400 points higher {meaning}."
    if extreme := extremes(result["pairs"]):
        note += f" {extreme}"
    rows = [
        page.Interval(
            row["agent"],
            row["rating"],
            row["low"],
            row["high"],
            {"score": f"{row['score']:.1%}", "games": f"{row['games']:,}", "actions": row["mode"]},
        )
        for row in result["ratings"]
    ]
    return page.Intervals("Ratings", note, rows, reference=0, form="{:+z,.0f}")


def extremes(pairs: Sequence[Mapping[str, Any]]) -> str:
    """A warning for ratings that only the prior keeps finite."""
    scores = collections.defaultdict(set)
    for pair in pairs:
        scores[pair["agent"]].add(pair["score"])
    found = [
        f"{agent} never {'lost' if 1 in seen else 'won'}"
        for agent, seen in scores.items()
        if seen - {None} in ({0}, {1})
    ]
    return f"The true gap may be any size, since {' and '.join(found)}." if found else ""


def _pairs(result: Mapping[str, Any], names: list[str]) -> page.HeatMap:
    tips = {
        (pair["agent"], pair["opponent"]): f"{pair['low']:.1%} to {pair['high']:.1%}, "
        f"{pair['games']:,} games"
        for pair in result["pairs"]
        if pair["score"] is not None
    }
    return page.HeatMap(
        "Head to head",
        "Of the wins that either took at a shared table, seat for seat, the row's share. "
        "Point at a cell for its interval.",
        rows=[f"{place}. {name}" for place, name in enumerate(names, 1)],
        columns=[str(place) for place in range(1, len(names) + 1)],
        values=[[result["matrix"][agent].get(other) for other in names] for agent in names],
        centre=0.5,
        tips=[[tips.get((agent, other), "") for other in names] for agent in names],
    )


def _beyond_ratings(result: Mapping[str, Any]) -> Iterator[page.Block]:
    found = [" beats ".join([*cycle, cycle[0]]) for cycle in result["cycles"]]
    yield page.Lines(
        "Cycles",
        "Each of these wins is clear, allowing for the number of pairs. No rating describes them."
        if found
        else "None, among the wins that are clear, allowing for the number of pairs.",
        found,
    )
    yield page.Intervals(
        "Nash average",
        "The score against the mixture of these agents that none of them beats, and each one's "
        "weight in it. Adding copies of an agent, or weak agents, does not change it.",
        rows=[
            page.Interval(
                row["agent"], row["score"], None, None, {"weight": f"{row['weight']:.1%}"}
            )
            for row in result["nash"]
        ],
        reference=0.5,
    )


def _curves(
    field: Sequence[Entrant], ratings: Sequence[Mapping[str, Any]], seats: int
) -> Iterator[page.Curves]:
    rated = {row["agent"]: (row["rating"], row["low"], row["high"]) for row in ratings}
    by_run: dict[str, list[Any]] = collections.defaultdict(list)
    trained = {}
    for each in field:
        if each.typed is None:
            continue
        path = user_path(each.typed)
        steps = steps_of(path)
        if steps is not None:
            by_run[str(path.parents[1])].append((steps, *rated[each.label]))
        elif each.traits.mode != "scripted":
            curve = _training_curve(path)
            if curve:
                trained[each.label] = curve
    if by_run:
        curves = {run: sorted(points) for run, points in by_run.items()}
        yield page.Curves(
            "Learning curves", "Each checkpoint's rating.", curves, reference=0, axis="Elo"
        )
    if trained:
        note = "The share of wins against each run's own training opponents, which may differ."
        yield page.Curves("Training curves", note, trained, reference=1 / seats)


def _training_curve(run: Path) -> list[tuple[float, float, None, None]]:
    """From a run folder's metrics. A report does without them if they cannot be read."""
    try:
        return [(x["steps"], x["score"], None, None) for x in training_curve(run)]
    except (InputError, OSError):
        return []
