"""`hiddenranks eval`."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hiddenranks.eval._console import (
    Json,
    Rules,
    count,
    parse_assignments,
    print_json,
    progress_bar,
)

if TYPE_CHECKING:
    from hiddenranks.eval._match import Evaluation


def evaluate(
    game: Annotated[str, typer.Argument(metavar="GAME", help="republic or junqi.")],
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="A name, a run folder or my_module:MyAgent.")
    ],
    opponent: Annotated[
        str, typer.Argument(metavar="OPPONENT", help="The same; it takes every other seat.")
    ],
    games: Annotated[
        int, typer.Option(metavar="N", parser=count, help="Rounded up to whole deals.")
    ] = 1000,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Decides the deals and the agents' dice.")
    ] = 0,
    rule: Rules = None,
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="Networks take their top action, not a sample.")
    ] = False,
    json: Json = False,
) -> None:
    """Score AGENT against OPPONENT, playing each deal in every seat."""
    from hiddenranks.eval import _match

    # What a user's agent prints must not spoil the result on stdout.
    with progress_bar("Playing") as show, contextlib.redirect_stdout(sys.stderr):
        result = _match.evaluate(
            game,
            agent,
            opponent,
            games,
            seed=seed,
            rules=parse_assignments(rule),
            deterministic=deterministic,
            on_progress=lambda played, total: show(played / total, f"{played:,} games"),
        )
    if json:
        print_json(result.as_dict())
    else:
        print(report(result))


def report(result: "Evaluation") -> str:
    length, interval = result.length, f"95% interval {result.low:.1%} to {result.high:.1%}"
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
    title = f"{result.game.title()}: {result.agent} against {result.opponent}"
    return "\n".join([title, *(f"  {name:<8} {line}" for name, line in lines.items())])
