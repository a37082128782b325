"""`hiddenranks train`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from hiddenranks.envs._errors import InputError
from hiddenranks.eval._command import report
from hiddenranks.eval._console import Json, Rules, count, parse_assignments, print_json


def train(
    recipe: Annotated[
        str | None,
        typer.Argument(
            metavar="GAME|CONFIG.toml", help="republic, junqi or a recipe.", show_default=False
        ),
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="Train for this long.")] = None,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", parser=count, help="Train for this many decisions, repeatably."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new run folder. Default: under runs/.")
    ] = None,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Carry on this run.")] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Default: the recipe's, or 0.")
    ] = None,
    rule: Rules = None,
    allow_imports: Annotated[
        bool,
        typer.Option("--allow-imports", help="Let a recipe or run import the agents it names."),
    ] = False,
    json: Json = False,
) -> None:
    """Train a PPO agent against scripted baselines, then evaluate it."""
    rules = parse_assignments(rule)
    if resume is None and recipe is None:
        raise InputError("name a game (republic, junqi) or a recipe file, or pass --resume DIR")
    if resume is not None and (recipe is not None or out is not None or seed is not None or rules):
        raise InputError(
            "--resume keeps the run's game, folder, seed and rules; pass only --minutes or --steps"
        )

    from hiddenranks.train import _api

    with contextlib.redirect_stdout(sys.stderr):  # A user's agent may print.
        if recipe is not None:
            result = _api.train(
                recipe,
                minutes=minutes,
                steps=steps,
                out=out,
                seed=seed,
                rules=rules,
                allow_imports=allow_imports,
            )
        elif resume is not None:
            result = _api.resume(resume, minutes=minutes, steps=steps, allow_imports=allow_imports)
    if json:
        evaluation = result.evaluation and result.evaluation.as_dict()
        print_json(
            {
                "folder": str(result.folder),
                "steps": result.steps,
                "seconds": result.seconds,
                "evaluation": evaluation,
            }
        )
        return
    print(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s, into {result.folder}")
    if result.evaluation:
        print(f"\n{report(result.evaluation)}")
