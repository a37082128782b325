"""A sweep from start to finish."""

import dataclasses
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files, folders
from hiddenranks._common.errors import InputError, unknown, user_path
from hiddenranks._jobs.runner import Backend
from hiddenranks._reports.commands import rule_flags
from hiddenranks._reports.shown import Drawn, Shown
from hiddenranks.agents.spec import Parser
from hiddenranks.eval.stats.intervals import difference_across_seeds
from hiddenranks.eval.tournaments.api import PACKAGES
from hiddenranks.train.recipe.source import Source
from hiddenranks.train.sweeps import report
from hiddenranks.train.sweeps.changes import set_flags, texts_in
from hiddenranks.train.sweeps.config import load_sweep
from hiddenranks.train.sweeps.played import PlayedCase
from hiddenranks.train.sweeps.trained import TrainedCase


@dataclasses.dataclass(frozen=True)
class CaseComparison(Shown):
    """`difference` is the first case's score less the other's."""

    case: str
    other: str
    difference: float
    low: float | None  # of the 95% interval across seeds. One seed gives none.
    high: float | None
    seeds: int


@dataclasses.dataclass(frozen=True)
class SweepResult(Drawn):
    """What `sweep` returns: the results of each case, which is one combination of settings.

    `to_frame()` gives the table `summary`, with a row for each case. The other tables are `runs`,
    `curve`, `run_curves`, `nash_conv`, `seats`, `endings`, `ratings` and `pairs`.

    Attributes:
        cases: Each case in the order of the file, with its `settings`, its `rules` and its tables.
        kind: `"train"` or `"play"`.
        game: The game's name.
        seeds: The seeds that each case was run with.
        command: The command that repeats the sweep.
        config: The sweep's settings, as TOML text.
        versions: The versions of the software that ran it.
        folder: The folder of the report.
    """

    cases: list[dict[str, Any]]
    kind: str
    game: str
    seeds: list[int]
    command: str
    config: str
    versions: dict[str, str]
    folder: Path

    TABLES = "summary", *report.TABLES

    def _table(self, name: str) -> list[dict[str, Any]]:
        return report.rows_of(self.cases, name)

    def compare(self, case: str, other: str) -> CaseComparison:
        """Measure how much more one case scores than another, with their runs paired by seed.

        Args:
            case: A case's name, as in `cases`.
            other: The name of the case to compare it with.

        Returns:
            A result whose `difference` is the score of `case` less that of `other`. Its `low` and
            `high` are the ends of the 95% interval across its `seeds`, or None if there is only
            one.
        """
        if self.kind != "train":
            raise InputError("a sweep that only plays has no score to compare; use eval.compare")
        by_name = {each["case"]: each["runs"] for each in self.cases}
        for name in (case, other):
            if not isinstance(name, str) or name not in by_name:
                raise InputError(unknown("case", name, by_name))
        both = [by_name[case], by_name[other]]
        scores = np.array([[run["score"] for run in runs] for runs in both])
        widths = np.array([[run["high"] - run["low"] for run in runs] for runs in both])
        found = difference_across_seeds(scores[0], scores[1], widths / 2)
        return CaseComparison(case, other, *found, seeds=len(self.seeds))

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of all but the folder, so that equal sweeps give equal dicts.
        """
        values = dataclasses.asdict(self)
        del values["folder"]
        return {"format": folders.FORMAT, **values}


def sweep(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    workers: int = 1,
    ray: str | bool | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> SweepResult:
    """Train, or just play, under a grid of settings over several seeds, and write a report.

    Args:
        config: A TOML file, a built-in sweep's name, or a dict of the same shape.
        seed: The first seed. By default the file's, or 0.
        rules: Options of the rulebook, laid over the file's `[rules]`.
        workers: The number of processes to work in, which never changes a result.
        ray: True to work on a Ray started here, or the address of a cluster.
        out: A folder for the report. What it holds of this sweep, or of an earlier one with some of
            the same cases, is not done again. By default, a new one under `runs/`.
        progress: Show a progress bar on stderr.
        allow_imports: Let the file and the weights files in it import the classes that they name.
        settings: Changes to any part of the file, as in `{"seeds": 5, "grid.ppo.clip": [0.1]}`.

    Returns:
        The results of each case, and the folder of the report.

    Example:
        sweep({"game": "republic", "steps": 1e6, "grid": {"ppo.entropy": [0.01, 0.1]}})
    """
    backend = Backend(workers, ray)
    given = load_sweep(config, seed, rules, settings)
    parser = Parser(allow_imports)
    trusted = allow_imports or isinstance(config, Mapping)
    source = Source(given.folder, trusted, typed=frozenset(texts_in(given.changes)))
    kind = PlayedCase if given.play else TrainedCase
    cases: list[PlayedCase | TrainedCase] = []
    for case in given.cases:
        with files.blaming(f"{given.source}, case {case.name}" if case.settings else given.source):
            cases.append(kind(case, given, parser, source))
        backend = cases[-1].backend_for(backend)

    folder = folders.unused(f"{given.game}-sweep") if out is None else user_path(out)
    with folders.experiment(folder, {"kind": "sweep", "game": given.game}):
        jobs = [job for case in cases for job in case.jobs_left(folder)]
        context = {name: each for case in cases for name, each in case.context().items()}
        backend.finish(jobs, context, sum(case.size for case in cases), cases[0].unit, progress)

        words = ["hiddenranks", "sweep", given.source]
        words += [] if seed is None else ["--seed", str(seed)]
        words += rule_flags(rules or {})
        words += set_flags(given.changes)
        words += ["--allow-imports"] if allow_imports else []
        result = SweepResult(
            [
                {"case": each.case.name, "settings": each.case.settings}
                | {"rules": each.game.options.model_dump(), **each.summary(folder)}
                for each in cases
            ],
            "play" if given.play else "train",
            given.game,
            given.seeds,
            shlex.join(words),
            given.text,
            folders.versions([*PACKAGES, *([] if given.play else ["torch", "sb3-contrib"])]),
            folder,
        )
        report.write_report(folder, result.as_dict(), given.grid, cases[0].game.turn_name)
    return result
