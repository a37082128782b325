"""A benchmark from start to finish."""

import contextlib
import dataclasses
import os
import shlex
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common import folders
from hiddenranks._common.errors import InputError, true_or_false, unknown, user_path, warn_ignored
from hiddenranks._jobs.runner import Backend
from hiddenranks._reports.commands import rule_flags
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.identity import unchanged_by_play
from hiddenranks.agents.networks.agent import TOP_ACTION
from hiddenranks.agents.spec import Name, Parser
from hiddenranks.envs.adapters.protocol import name_of
from hiddenranks.eval import incidents
from hiddenranks.eval.protocols import report, tables
from hiddenranks.eval.protocols.candidates import Candidate, candidates
from hiddenranks.eval.protocols.protocol import Protocol, frozen_protocol, own_protocol
from hiddenranks.eval.protocols.trials import Entry, ExactTrial, Measured, Trial
from hiddenranks.eval.stats.intervals import difference_of
from hiddenranks.eval.tournaments.api import PACKAGES
from hiddenranks.eval.tournaments.entrants import Entrant, backend_for, labelled


@dataclasses.dataclass(frozen=True)
class MeanComparison(Shown):
    """`difference` is the first's mean score less the other's."""

    first: str
    other: str
    difference: float
    low: float | None  # of the 95% interval. A method with one run gives none.
    high: float | None


@dataclasses.dataclass(frozen=True)
class BenchmarkResult(Shown):
    """What `benchmark` returns: each agent's scores in a protocol.

    Each list of dicts is a tidy table, which `to_frame` gives by its name.

    Attributes:
        protocol: What was played. It is a frozen protocol's bare name only if that protocol was
            played in full.
        agents: A row for each agent, in the order given, with its `mean` and `worst` scores and
            their intervals. This is the main table.
        scenarios: A row for each agent and scenario.
        methods: A row for each set of runs, with its scores across their seeds.
        quick: Whether only the quick version was played.
        fair_share: The score of an agent among its equals.
        games: The number of games played.
        game: The game's name.
        rules: The options of the rulebook, apart from what a scenario changes.
        command: The command that repeats the benchmark.
        versions: The versions of the software that played it.
        folder: The folder of the report, or None if nothing was written.
        forfeits: A row for each agent, scenario and cause of a forfeit.
        replies: A row for each `TextAgent` and scenario, which counts its replies.
    """

    protocol: str
    agents: list[dict[str, Any]]
    scenarios: list[dict[str, Any]]
    methods: list[dict[str, Any]]
    quick: bool
    fair_share: float
    games: int
    game: str
    rules: dict[str, Any]
    command: str
    versions: dict[str, str]
    folder: Path | None
    forfeits: list[dict[str, Any]]
    replies: list[dict[str, Any]]

    TABLES = report.TABLES

    def notes(self) -> list[str]:
        return report.notes(vars(self))

    def compare(self, first: str, other: str) -> MeanComparison:
        """Measure how much higher one method's or agent's mean score is than another's.

        Args:
            first: The name of a method or of an agent, as in `methods` or `agents`.
            other: The name of the one to compare it with.

        Returns:
            A result whose `difference` is the mean of `first` less that of `other`. Its `low` and
            `high` are the ends of a 95% interval, or None if a method has only one run.
        """
        rows = {row["agent"]: row for row in self.agents}
        rows |= {row["method"]: row for row in self.methods}
        for name in (first, other):
            if not isinstance(name, str) or name not in rows:
                raise InputError(unknown("method or agent", name, rows))
        both = rows[first], rows[other]
        means = [[row["mean"], row["mean_low"], row["mean_high"]] for row in both]
        if any(None in each for each in means):
            return MeanComparison(first, other, both[0]["mean"] - both[1]["mean"], None, None)
        return MeanComparison(first, other, *difference_of(*means))

    def latex(self) -> str:
        """Typeset the main table for a paper.

        Returns:
            LaTeX that needs the package `booktabs`.
        """
        return report.as_latex(vars(self))

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of all but the folder, so that equal benchmarks give equal dicts.
        """
        values = dataclasses.asdict(self)
        del values["folder"]
        return {"format": folders.FORMAT, **values}


def benchmark(
    protocol: str,
    agents: Sequence[Any] | Mapping[str, Any],
    *,
    quick: bool = False,
    population: Any = None,
    games: int | None = None,
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    deterministic: bool = False,
    workers: int = 1,
    ray: str | bool | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    allow_imports: bool = False,
    on_error: str = "raise",
) -> BenchmarkResult:
    """Score agents in every scenario of a protocol: on average, and at their worst.

    Args:
        protocol: `"republic-v1"`, `"junqi-v1"`, `"junqi-classic-v1"` or `"junqi-tiny-v1"`. With
            `population`, the game's name.
        agents: What `agents.load` takes, or the folder of a sweep, in a list or in a dict that
            names them. In a dict, a list stands for several runs of one method.
        quick: Play a twentieth of the games, on other deals. The result is not the protocol's.
        population: Your own rivals, a scenario for each, in a list or in a dict that names them.
            Each is any `opponent` that `evaluate` takes.
        games: With `population`, the number of games in each scenario. By default 1,000.
        seed: With `population`, it decides the deals and the agents' draws. By default 0.
        rules: With `population`, options of the rulebook.
        deterministic: The agents' networks take their top action. The rivals' still sample.
        workers: The number of processes to work in, which never changes a result.
        ray: True to work on a Ray started here, or the address of a cluster.
        out: A folder for the report. The games that it holds are not played again, also when
            agents have been added. By default nothing is written.
        progress: Show a progress bar on stderr.
        allow_imports: Let a weights file import the class that it names.
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game.

    Returns:
        The scores of each agent, in each scenario and over all of them.

    Example:
        result = benchmark("republic-v1", ["heuristic", "expert"], workers=2)
        print(result.agents[1]["mean"], result.agents[1]["worst_scenario"])
    """
    plan = plan_benchmark(
        protocol,
        agents,
        quick=quick,
        population=population,
        games=games,
        seed=seed,
        rules=rules,
        deterministic=deterministic,
        backend=Backend(workers, ray),
        allow_imports=allow_imports,
        on_error=on_error,
    )
    return run_benchmark(plan, None if out is None else user_path(out), progress)


class Plan(NamedTuple):
    """A benchmark with its input checked, and nothing yet written."""

    protocol: Protocol
    candidates: list[Candidate]
    quick: bool
    deterministic: bool
    forfeiting: bool
    backend: Backend
    command: str

    @property
    def entrants(self) -> list[Entrant]:
        """The agents, and then all the rivals."""
        rivals = [rival for scenario in self.protocol.scenarios for rival in scenario.rivals]
        return [*(each.entrant for each in self.candidates), *rivals]


def plan_benchmark(
    name: str,
    agents: Any,
    *,
    quick: bool,
    population: Any,
    games: int | None,
    seed: int | None,
    rules: Mapping[str, Any] | None,
    deterministic: bool,
    backend: Backend,
    allow_imports: bool,
    on_error: str,
) -> Plan:
    quick = true_or_false("quick", quick)
    forfeiting = incidents.forfeiting(on_error)
    parser = Parser(allow_imports)
    if population is None:
        protocol = frozen_protocol(name)
        for key, value in {"games": games, "seed": seed, "rules": rules or None}.items():
            if value is not None:
                raise InputError(f"{protocol.name} fixes its {key}; only a population can differ")
        words = [protocol.name]
        own_flags = []
    else:
        seed = 0 if seed is None else seed
        protocol = own_protocol(name, population, parser, games=games, seed=seed, rules=rules)
        words = [protocol.game.name]
        own_flags = _flags_for(protocol) + rule_flags(rules or {})
    field = candidates(protocol.game, agents, parser, deterministic)
    if deterministic and not any(x.entrant.traits.mode in (TOP_ACTION, "search") for x in field):
        warn_ignored("deterministic", "it is for networks that are not yet loaded")

    for _, given in labelled(agents):
        words += map(_typed, given if isinstance(given, list | tuple) else [given])
    words += own_flags
    flags = {"--quick": quick, "--deterministic": deterministic, "--allow-imports": allow_imports}
    words += [flag for flag, is_set in flags.items() if is_set]
    words += ["--on-error", "forfeit"] * forfeiting
    command = shlex.join(["hiddenranks", "benchmark", *words])
    protocol = protocol.quick() if quick else protocol
    plan = Plan(protocol, field, quick, bool(deterministic), forfeiting, backend, command)
    return plan._replace(backend=backend_for(plan.entrants, backend))


def _typed(agent: Any) -> str:
    """As on a command line. What was given as an object stands in <>."""
    typed = str(Name.of(agent)) if isinstance(agent, str | os.PathLike) else f"<{name_of(agent)}>"
    return f"./{typed}" if typed.startswith("-") else typed


def _flags_for(own: Protocol) -> list[str]:
    words = ["--games", str(own.games), "--seed", str(own.seed)]
    for scenario in own.scenarios:
        typed = scenario.rivals[0].typed if len(scenario.rivals) == 1 else None
        words += ["--population", typed or f"<{scenario.name}>"]
    return words


def run_benchmark(plan: Plan, out: Path | None, progress: bool) -> BenchmarkResult:
    def finish(trials: Sequence[Trial | ExactTrial]) -> None:
        by_folder = {trial.folder: trial for trial in trials}  # Equal agents play once.
        jobs = [job for trial in by_folder.values() for job in trial.jobs_left()]
        total = sum(trial.games for trial in by_folder.values())
        plan.backend.finish(jobs, by_folder, total, "games", progress)

    about = {"kind": "benchmark", **plan.protocol.identity()}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(folders.experiment(out, about))
        passing = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hiddenranks-")))
        for entrant in plan.entrants if out else ():
            stack.enter_context(unchanged_by_play(entrant.spec))
        entries = [_entry(plan, each.entrant, folder / "jobs", passing) for each in plan.candidates]
        result = _measure(plan, entries, finish, out)
        if out is not None:
            report.write_report(out, result.as_dict())
        return result


def _entry(plan: Plan, entrant: Entrant, jobs: Path, passing: Path) -> Entry:
    """Games are kept under the agent's content, so those of another version are never mixed in.

    Where a player cannot be looked into, they are not kept at all.
    """
    rivals = plan.entrants[len(plan.candidates) :]
    if any(each.identity is None for each in (entrant, *rivals)):
        folder = passing / folders.folder_name("agent", entrant.label)
    else:
        content = [entrant.identity, plan.deterministic, plan.forfeiting]
        folder = jobs / folders.folder_name("agent", content)
    return Entry(entrant, plan.deterministic, plan.forfeiting, folder)


def _measure(
    plan: Plan,
    entries: Sequence[Entry],
    finish: Callable[[Sequence[Trial | ExactTrial]], None],
    out: Path | None,
) -> BenchmarkResult:
    protocol = plan.protocol
    scenarios = protocol.scenarios
    trials = [[Trial(protocol, scenario, entry) for scenario in scenarios] for entry in entries]
    exact = [ExactTrial(protocol.game, entry) for entry in entries if protocol.exact]
    finish([*exact, *(trial for own in trials for trial in own)])
    measured = [[trial.measured() for trial in own] for own in trials]

    # The lowest of many scores is partly bad luck, so that scenario is played again.
    worst = [scenarios[int(np.argmin([x.score for x in own]))] for own in measured]
    again = [Trial(protocol, *pair, again=True) for pair in zip(worst, entries, strict=True)]
    finish(again)

    agent_rows = []
    played: list[tuple[str, Measured]] = []
    for at, candidate in enumerate(plan.candidates):
        lowest = again[at].measured()
        row = tables.agent_row(candidate, protocol, measured[at], (worst[at], lowest))
        agent_rows.append(row | ({"nash_conv": exact[at].nash_conv()} if exact else {}))
        played += zip([x.name for x in scenarios], measured[at], strict=True)
        played.append((f"{worst[at].name}, again", lowest))
    return BenchmarkResult(
        protocol=protocol.name,
        agents=agent_rows,
        scenarios=[
            tables.scenario_row(candidate, scenario, each)
            for candidate, own in zip(plan.candidates, measured, strict=True)
            for scenario, each in zip(scenarios, own, strict=True)
        ],
        methods=tables.method_rows(agent_rows),
        quick=plan.quick,
        fair_share=1 / protocol.game.num_seats,
        games=sum(each.evaluation.games for _, each in played),
        game=protocol.game.name,
        rules=protocol.game.options.model_dump(),
        command=plan.command,
        versions=folders.versions(PACKAGES),
        folder=out,
        forfeits=[{"scenario": at} | row for at, x in played for row in x.evaluation.forfeits],
        replies=[{"scenario": at} | row for at, x in played for row in x.evaluation.replies],
    )
