"""`hiddenranks train`, `imitate`, `beliefs`, `exploit` and `sweep`."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._cli.evaluation import report
from hiddenranks._cli.flags import Json, RuleFlags, count, parse_assignments
from hiddenranks._cli.recipe_flags import Algorithm, Device, Set, settings_of
from hiddenranks._common.errors import InputError
from hiddenranks._reports.text import print_json
from hiddenranks.envs.registry import GAMES

_Minutes = Annotated[
    float | None,
    typer.Option(
        metavar="M",
        help="Train for this many minutes, not counting start-up. Default: the recipe's "
        "budget, or 2.",
    ),
]
_Steps = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        parser=count,
        help="Train for this many decisions instead. Unlike a budget in minutes, this "
        "makes the run repeatable.",
    ),
]
_Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The run folder, which must be new or empty. Default: a new folder under runs/.",
    ),
]
_Network = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS",
        help="The network to train: scorer, scorer_v1, scorer_v2, relational, conv, cards, "
        "recurrent, or your own as my_module:MyNet. Default: the recipe's, or "
        "scorer.",
    ),
]
_Init = Annotated[
    str | None,
    typer.Option(
        metavar="AGENT", help="Start from this network's weights, with its class and sizes."
    ),
]
_Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The number of processes that share the training. Default: the recipe's, or 1.",
    ),
]
_GAMES = ", ".join(GAMES)
_CURVE_LINES = 8


def train(
    recipe: Annotated[
        str | None,
        typer.Argument(
            metavar="[GAME|CONFIG.toml]",
            help=f"A game ({_GAMES}) for its default recipe, the name of a built-in recipe, "
            "or a recipe file. Leave it out with --resume.",
            show_default=False,
        ),
    ] = None,
    minutes: _Minutes = None,
    steps: _Steps = None,
    out: _Out = None,
    resume: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Carry on the run in this folder, for the rest of its budget. With --minutes "
            "or --steps, set a larger total.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The seed, which decides the deals, the initial weights and all sampling. "
            "Default: the recipe's, or 0.",
        ),
    ] = None,
    rule: RuleFlags = None,
    network: _Network = None,
    init: _Init = None,
    workers: _Workers = None,
    algorithm: Algorithm = None,
    starts: flags.Starts = None,
    changes: Set = None,
    device: Device = None,
    allow_imports: flags.AllowImports = False,
    json: Json = False,
) -> None:
    """Train an agent, and then evaluate it.

    The agent trains against a mix of baselines or a league of its own, as its recipe says. Flags
    override the recipe. With --json the result has folder, steps, seconds, evaluation, anchors,
    nash_conv and test.
    """
    rules = parse_assignments(rule)
    settings = settings_of(changes, device)
    if resume is None and recipe is None:
        raise InputError(f"name a game ({_GAMES}) or a recipe file, or pass --resume DIR")
    if resume is not None and (
        rules or {recipe, out, seed, network, init, algorithm, starts} != {None}
    ):
        raise InputError(
            "--resume keeps the run's game, folder, seed, rules, network and algorithm; pass only "
            "--minutes or --steps, --workers, --set and --device"
        )

    from hiddenranks.train.runs import api as runs

    with contextlib.redirect_stdout(sys.stderr):  # A user's agent may print.
        if recipe is not None:
            result = runs.train(
                recipe,
                minutes=minutes,
                steps=steps,
                out=out,
                seed=seed,
                rules=rules,
                network=network,
                init=init,
                workers=workers,
                algorithm=algorithm,
                starts=starts,
                settings=settings,
                allow_imports=allow_imports,
            )
        elif resume is not None:
            result = runs.resume(
                resume,
                minutes=minutes,
                steps=steps,
                workers=workers,
                settings=settings,
                allow_imports=allow_imports,
            )
    if json:
        evaluation = result.evaluation and result.evaluation.as_dict()
        print_json(
            {
                "folder": str(result.folder),
                "steps": result.steps,
                "seconds": result.seconds,
                "evaluation": evaluation,
                "anchors": result.anchors,
                "nash_conv": result.nash_conv,
                "test": result.test,
            }
        )
        return
    print(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s, into {result.folder}")
    _print_test(result.test)
    if result.evaluation:
        print(f"\n{report(result.evaluation)}")


def _print_test(test: Mapping[str, float]) -> None:
    if "agreement" in test:
        print(
            f"Held-out agreement: {test['agreement']:.1%} of {test['held_out']:,} decisions, where "
            f"guessing would get {test['chance']:.1%}."
        )
    if "log_loss" in test:
        print(
            f"Held-out log-loss: {test['log_loss']:.3f} nats for each hidden item, where counting "
            f"gets {test['counting_log_loss']:.3f}."
        )


def imitate(
    game: flags.GameName,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="The agent or the record file to learn from.")
    ],
    network: _Network = None,
    init: _Init = None,
    minutes: _Minutes = None,
    steps: _Steps = None,
    out: _Out = None,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Learn only from this agent's seats in a record file. Default: every seat.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="The seed, which decides all randomness. Default: 0."),
    ] = None,
    rule: RuleFlags = None,
    workers: _Workers = None,
    changes: Set = None,
    device: Device = None,
    allow_imports: flags.AllowImports = False,
    json: Json = False,
) -> None:
    """Clone an agent, or recorded games, into a network.

    The result is a run folder like any other. A step is one decision that the network learns from.
    """
    from hiddenranks.train.algorithms.imitation import api as imitation

    with contextlib.redirect_stdout(sys.stderr):
        result = imitation.imitate(
            game,
            source,
            network=network,
            init=init,
            minutes=minutes,
            steps=steps,
            out=out,
            seed=seed,
            rules=parse_assignments(rule),
            player=player,
            workers=workers,
            settings=settings_of(changes, device),
            allow_imports=allow_imports,
        )
    if json:
        print_json(result.as_dict())
        return
    print(f"Trained on {result.steps:,} decisions in {result.seconds:.0f} s, into {result.folder}")
    _print_test(result.as_dict())


def beliefs(
    game: flags.GameName,
    agent: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="The agent that plays every seat. If you name several, or a population, one "
            "is drawn for each seat.",
        ),
    ],
    games: Annotated[
        int, typer.Option(metavar="N", parser=count, help="The number of games to learn from.")
    ] = 6000,
    out: _Out = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed, which decides all randomness.")
    ] = 0,
    rule: RuleFlags = None,
    workers: _Workers = None,
    changes: Set = None,
    device: Device = None,
    allow_imports: flags.AllowImports = False,
    json: Json = False,
) -> None:
    """Learn to predict an agent's hidden cards or pieces.

    The belief network learns from AGENT's games, and sees only what a rival would know.
    """
    from hiddenranks.train.algorithms.beliefs.api import learn_beliefs

    with contextlib.redirect_stdout(sys.stderr):
        result = learn_beliefs(
            game,
            agent,
            games=games,
            folder=out,
            seed=seed,
            rules=parse_assignments(rule) or None,
            workers=workers,
            settings=settings_of(changes, device),
            allow_imports=allow_imports,
        )
    test = {"log_loss": result.log_loss, "counting_log_loss": result.counting_log_loss}
    if json:
        print_json({"folder": str(result.folder), "path": str(result.path), **test})
        return
    print(f"The beliefs are {result.path}")
    _print_test(test)


def exploit(
    game: flags.GameName,
    agent: Annotated[
        str,
        typer.Argument(
            metavar="AGENT",
            help="The agent to exploit, which takes every other seat: a built-in agent's name, "
            "a run folder, a weights file or my_module:MyAgent.",
        ),
    ],
    method: Annotated[
        str,
        typer.Option(
            metavar="all|train|search|exact",
            help="The exploiter to use: train a network against AGENT, search with such a "
            "network, or work out the exact best response in a small game. The method all "
            "is exact wherever that can run, and elsewhere reports the strongest of the "
            "other two.",
        ),
    ] = "all",
    minutes: Annotated[
        float | None,
        typer.Option(
            metavar="M",
            help="The budget in minutes. Under --method all, the exploiters share it. "
            "Otherwise the training gets the whole of it. Default: 30 for all, 10 for "
            "train, 2 for search.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=count,
            help="Give the budget in decisions instead, which makes the result repeatable.",
        ),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=count,
            help="The number of games in the closing evaluation. If you set it, all are "
            "played, however long they take. Default: 20,000 in Republic and 2,000 in "
            "Junqi, or for a search up to 2,000 and 100.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A new or empty folder. With the method all or search, give it again to carry "
            "on after an interruption. With the method train it is a run folder, which "
            "hiddenranks train --resume carries on. Default: a new folder under runs/, or "
            "none for search.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed, which decides all randomness.")
    ] = 0,
    rule: RuleFlags = None,
    network: _Network = None,
    init: _Init = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number of processes that share the training and the search's games. "
            "Default: 1.",
        ),
    ] = None,
    algorithm: Algorithm = None,
    changes: Set = None,
    device: Device = None,
    allow_imports: flags.AllowImports = False,
    json: Json = False,
) -> None:
    """Measure how far an agent can be exploited.

    This looks for the strongest response to AGENT, and reports how much it wins beyond the fair
    share. Unless the method is exact, that is a lower bound. The flags --network, --init,
    --algorithm and --set apply to the exploiter that is trained, and cannot change whom it plays.
    """
    from hiddenranks.train.exploiters import api

    with contextlib.redirect_stdout(sys.stderr):
        result = api.exploit(
            game,
            agent,
            method=method,
            minutes=minutes,
            steps=steps,
            games=games,
            out=out,
            seed=seed,
            rules=parse_assignments(rule),
            network=network,
            init=init,
            workers=workers,
            algorithm=algorithm,
            settings=settings_of(changes, device),
            allow_imports=allow_imports,
        )
    final = result.evaluation
    if json:
        print_json(
            {
                "score": final.score,
                "low": final.low,
                "high": final.high,
                "lower_bound": result.lower_bound,
                "method": result.method,
                "nash_conv": result.nash_conv,
                "gains": result.gains,
                "values": result.values,
                "folder": result.folder and str(result.folder),
                "steps": result.steps,
                "seconds": result.seconds,
                "curve": result.curve,
                "trials": {name: each.as_dict() for name, each in result.trials.items()},
                "evaluation": final.as_dict(),
            }
        )
        return
    if result.gains and result.values:
        print(f"{report(final)}\n\n{'seat':>4} {'value':>10} {'gain':>10}")
        for seat, (value, gain) in enumerate(zip(result.values, result.gains, strict=True)):
            print(f"{seat:>4} {value:>+z10.6f} {gain:>10.6f}")
        print(
            f"\n{agent} has a nash_conv of {result.nash_conv:.6f}, and can be exploited by exactly "
            f"{100 * result.lower_bound:.2f} points over the fair share.\n"
            f"The best response is the agent {result.folder}"
        )
        return
    for name, trial in result.trials.items():
        print(f"{name:<24} {trial.score:>6.1%} in {trial.games:,} games")
    if result.trials:
        print("\nThe strongest of those then played on new deals.\n")
    if result.folder:
        print(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s, into {result.folder}")
        print(f"\n{'steps':>14} {'seconds':>8} {'score':>7}")
        stride = 1 + len(result.curve) // _CURVE_LINES
        for row in reversed(result.curve[::-stride]):  # Counted from the end, to show the last.
            print(f"{row['steps']:>14,} {row['seconds']:>8.0f} {row['score']:>7.1%}")
        print()
    print(f"{report(final)}\n")
    print(
        f"{agent} can be exploited by at least {100 * result.lower_bound:.1f} points over the fair "
        "share.\nThat is a lower bound: a longer or different search may find more."
    )


def sweep(
    config: Annotated[
        str,
        typer.Argument(
            metavar="CONFIG.toml", help="A sweep's file, or the name of a built-in sweep."
        ),
    ],
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    out: flags.ExperimentFolder = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The first of the consecutive seeds. Default: the file's, or 0."
        ),
    ] = None,
    rule: RuleFlags = None,
    changes: Set = None,
    device: Device = None,
    allow_imports: flags.AllowImports = False,
    json: Json = False,
) -> None:
    """Repeat training or play over a grid of settings and seeds.

    Every case is checked before anything runs, and the results go into a report. If you add values
    or seeds and give the same --out, only the new runs are trained. --rule can set only a rule that
    the file does not vary.
    """
    from hiddenranks.train.sweeps import api as sweeps
    from hiddenranks.train.sweeps.report import summary

    with contextlib.redirect_stdout(sys.stderr):
        result = sweeps.sweep(
            config,
            seed=seed,
            rules=parse_assignments(rule),
            workers=workers,
            ray=ray,
            out=out,
            settings=settings_of(changes, device),
            allow_imports=allow_imports,
        )
    if json:
        print_json(result.as_dict() | {"folder": str(result.folder)})
    else:
        print(f"{result.game.title()}, seeds {', '.join(map(str, result.seeds))}")
        print(summary(result.cases))
        print(f"\nThe report is {result.folder / 'report.html'}")
