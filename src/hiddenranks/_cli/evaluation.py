"""`hiddenranks eval` and `hiddenranks tournament`."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._cli.flags import count, parse_assignments
from hiddenranks._common.errors import InputError, user_path
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports.text import print_json, printable, table

if TYPE_CHECKING:
    from hiddenranks.eval.results import Evaluation
    from hiddenranks.eval.tournaments.api import TournamentResult

_VERDICTS = {
    "better": "above the fair share",
    "worse": "below the fair share",
    "even": "within {points:g} points of the fair share",
}


def evaluate(
    game: flags.GameName,
    agent: Annotated[
        str,
        typer.Argument(
            metavar="AGENT",
            help="The agent to score: a built-in agent's name, a run folder, a weights file or "
            "my_module:MyAgent.",
        ),
    ],
    rivals: Annotated[
        list[str],
        typer.Argument(
            metavar="RIVAL...",
            help="Name one rival for all the other seats, or one for each of them.",
        ),
    ],
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=count,
            help="The number of games, at most 10 million. It is rounded up to whole deals. "
            "Default: 1,000, or with --until-decided up to a million.",
        ),
    ] = None,
    until_decided: Annotated[
        bool,
        typer.Option(
            "--until-decided",
            help="Stop as soon as AGENT is known to be better than the fair share, worse than "
            "it, or even with it.",
        ),
    ] = False,
    error: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="The largest chance of a wrong verdict from --until-decided. Default: 0.05.",
        ),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="M",
            help="With --until-decided, a score this near the fair share counts as even. "
            "Default: 0.02.",
        ),
    ] = None,
    series: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=count,
            help="Meet the same rivals in the same seats for N games in a row, so that agents "
            "can learn each other's habits.",
        ),
    ] = None,
    aivat: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="Take luck out of the score with AIVAT, using this network's values. It "
            "cannot be combined with --until-decided.",
        ),
    ] = None,
    workers: flags.Workers = 1,
    seed: flags.Seed = 0,
    rule: flags.RuleFlags = None,
    deterministic: flags.Deterministic = False,
    record: flags.RecordFile = None,
    starts: flags.Starts = None,
    on_error: flags.OnError = "raise",
    allow_imports: flags.AllowImports = False,
    json: flags.Json = False,
) -> None:
    """Score an agent against its rivals.

    Each deal is played with AGENT in every seat. The score is its share of the wins, with a 95%
    interval.
    """
    if not until_decided and (error, margin) != (None, None):
        raise InputError("--error and --margin belong to --until-decided")

    from hiddenranks.eval import api

    # What a user's agent prints must not spoil the result on stdout.
    with progress_bar("Playing") as show, contextlib.redirect_stdout(sys.stderr):
        result = api.evaluate(
            game,
            agent,
            rivals[0] if len(rivals) == 1 else None,
            games,
            seed=seed,
            rules=parse_assignments(rule),
            deterministic=deterministic,
            on_progress=lambda played, total: show(played / total, f"{played:,} games"),
            until_decided=until_decided,
            error=0.05 if error is None else error,
            margin=0.02 if margin is None else margin,
            record=record,
            allow_imports=allow_imports,
            starts=starts,
            on_error=on_error,
            table=rivals if len(rivals) > 1 else None,
            series=series,
            aivat=aivat,
            workers=workers,
        )
    if json:
        print_json(result.as_dict())
    else:
        print(report(result))


def tournament(
    game: flags.GameName,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="From 2 to 100 agents: built-in names, run folders, weights files or "
            "my_module:MyAgent. RUN/checkpoints enters every network in that folder.",
        ),
    ],
    games: Annotated[
        int,
        typer.Option(
            metavar="N",
            parser=count,
            help="The total number of games, at most 10 million. It is rounded up to whole rounds.",
        ),
    ] = 2000,
    anchor: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="The agent that is rated 0. Default: greedy if it plays, or else the first.",
        ),
    ] = None,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    out: flags.ExperimentFolder = None,
    seed: flags.Seed = 0,
    rule: flags.RuleFlags = None,
    deterministic: flags.Deterministic = False,
    record: flags.RecordFile = None,
    starts: flags.Starts = None,
    on_error: flags.OnError = "raise",
    allow_mixing: Annotated[
        bool,
        typer.Option(
            "--allow-mixing",
            help="Resume although an agent has changed. Use this for an agent that you know "
            "plays as it did.",
        ),
    ] = False,
    allow_imports: flags.AllowImports = False,
    json: flags.Json = False,
) -> None:
    """Rate agents on duplicate deals, and write a report.

    Give the same --out again to resume or to add games. --record adds the games at the end, except
    any that the file already holds.
    """
    from hiddenranks._common import folders
    from hiddenranks._jobs.runner import Backend
    from hiddenranks.eval.tournaments.api import plan_tournament, run_tournament

    with contextlib.redirect_stdout(sys.stderr):
        rules = parse_assignments(rule)
        backend = Backend(workers, ray)
        plan = plan_tournament(
            game,
            agents,
            games=games,
            seed=seed,
            rules=rules,
            anchor=anchor,
            deterministic=deterministic,
            record=record,
            backend=backend,
            allow_imports=allow_imports,
            starts=starts,
            on_error=on_error,
        )
        folder = (
            user_path(out) if out else folders.unused(f"{plan.round_robin.game.name}-tournament")
        )
        result = run_tournament(plan, folder, progress=True, allow_mixing=allow_mixing)
    if json:
        print_json(result.as_dict() | {"folder": str(folder)})
    else:
        print(f"{standings(result)}\n\nThe report is {folder / 'report.html'}")


def standings(result: "TournamentResult") -> str:
    from hiddenranks.eval.tournaments.report import extremes

    nash = {row["agent"]: row for row in result.nash}
    rows = [["agent", "Elo", "95% interval", "score", "Nash score", "weight"]]
    for row in result.ratings:
        name = row["agent"]
        span = "anchor" if name == result.anchor else f"{row['low']:+z.0f} to {row['high']:+z.0f}"
        shares = row["score"], nash[name]["score"], nash[name]["weight"]
        rows.append([name, f"{row['rating']:+z.0f}", span, *(f"{each:.1%}" for each in shares)])
    cycles = [" > ".join([*cycle, cycle[0]]) for cycle in result.cycles]
    return "\n".join(
        [
            f"{result.game.title()}: {result.games:,} games on {result.deals:,} deals, "
            f"seed {result.seed}",
            table(rows),
            *filter(None, [extremes(result.pairs)]),
            *([f"Cycle: {cycle}" for cycle in cycles] or ["No cycles found."]),
            *map(printable, result.notes()),
        ]
    )


def report(result: "Evaluation") -> str:
    length = result.length
    interval = f"95% interval {result.low:.1%} to {result.high:.1%}"
    lines = {
        "score": f"{result.score:.1%}  ({interval}; fair share {result.fair_share:.1%})",
        "games": f"{result.games:,}: {result.deals:,} deals in every seat, seed {result.seed}",
        "by seat": "  ".join(f"{seat}: {score:.1%}" for seat, score in enumerate(result.by_seat)),
        "endings": "  ".join(
            f"{name}: {n / result.games:.1%}" for name, n in result.endings.items()
        ),
        "length": f"{length['mean']:.1f} turns on average, from {length['min']} to {length['max']}",
        "actions": f"agent: {result.agent_mode}; opponent: {result.opponent_mode}",
    }
    if result.series and result.by_game:
        scores = "  ".join(f"{score:.1%}" for score in result.by_game)
        lines["series"] = f"of {result.series:,} games; game by game: {scores}"
    if luck := result.aivat:
        gain = f", and needs {luck['gain']:.1f} times the games" if luck["gain"] else ""
        lines["aivat"] = f"by {luck['judge']}; the plain score is {luck['plain_score']:.1%}{gain}"
    if test := result.decision:
        verdict = test["verdict"]
        meaning = _VERDICTS.get(verdict, "").format(points=100 * test["margin"])
        risk = f"{meaning}, with at most a {100 * test['error']:g}% chance of error"
        lines = {"verdict": f"{verdict}: {risk if meaning else 'it needs more games'}", **lines}
    title = f"{result.game.title()}: {result.agent} against {result.opponent}"
    return "\n".join(
        [
            title,
            *(f"  {name:<8} {line}" for name, line in lines.items()),
            *map(printable, result.notes()),
        ]
    )
