"""`hiddenranks benchmark`."""

import contextlib
import sys
from typing import Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._cli.flags import count, parse_assignments
from hiddenranks._common.errors import user_path
from hiddenranks._reports.text import print_json


def benchmark(
    protocol: Annotated[
        str,
        typer.Argument(
            metavar="PROTOCOL",
            help="The protocol: republic-v1, junqi-v1, junqi-classic-v1 or junqi-tiny-v1. With "
            "--population, name a game instead.",
        ),
    ],
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="The agents to score: built-in names, run folders, weights files, a sweep's "
            "folder or my_module:MyAgent.",
        ),
    ],
    quick: Annotated[
        bool,
        typer.Option(
            "--quick",
            help="Play a twentieth of the games, on other deals, so that you can tune by the "
            "result. That is not the protocol, and every file and table marks it as "
            "quick.",
        ),
    ] = False,
    out: flags.ExperimentFolder = None,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    population: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RIVAL",
            help="Add a scenario of your own, in which this rival takes every other seat. You "
            "can repeat this flag, and `varied` adds a scenario for each of its members.",
        ),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=count,
            help="The number of games in each scenario. It needs --population. Default: 1,000.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The seed, which decides the deals. It needs --population. Default: 0.",
        ),
    ] = None,
    rule: flags.RuleFlags = None,
    deterministic: flags.Deterministic = False,
    on_error: flags.OnError = "raise",
    allow_imports: flags.AllowImports = False,
    json: flags.Json = False,
) -> None:
    """Score agents in a frozen protocol's scenarios.

    The scores go into a report. Give the same --out again to add agents. Games are kept under an
    agent's content, so an agent that has changed plays afresh, as does one that holds something
    which cannot be compared, such as a lock.

    --deterministic applies only to your networks, and the rivals still sample. A protocol fixes its
    games, seed and rules, so --games, --seed and --rule need --population.
    """
    from hiddenranks._common import folders
    from hiddenranks._jobs.runner import Backend
    from hiddenranks.eval.protocols.api import plan_benchmark, run_benchmark
    from hiddenranks.eval.protocols.report import summary

    with contextlib.redirect_stdout(sys.stderr):
        plan = plan_benchmark(
            protocol,
            agents,
            quick=quick,
            population=population or None,
            games=games,
            seed=seed,
            rules=parse_assignments(rule),
            deterministic=deterministic,
            backend=Backend(workers, ray),
            allow_imports=allow_imports,
            on_error=on_error,
        )
        folder = user_path(out) if out else folders.unused(f"{plan.protocol.game.name}-benchmark")
        result = run_benchmark(plan, folder, progress=True).as_dict()
    if json:
        print_json(result | {"folder": str(folder)})
    else:
        print(f"{summary(result)}\n\nThe report is {folder / 'report.html'}")
