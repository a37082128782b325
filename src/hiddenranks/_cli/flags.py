"""The flags that commands share, and their values as people type them."""

import contextlib
import itertools
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

from hiddenranks._common.errors import InputError, brief
from hiddenranks._jobs.ray_cluster import RAY_ADDRESS
from hiddenranks.envs.registry import GAMES

# Faulty addresses too, so that they are refused as addresses and not as agents.
_MEANT_AS_ADDRESS = re.compile(rf"{RAY_ADDRESS.pattern}|\w+://.*|localhost|\d+\.\d+\..*")

GameName = Annotated[str, typer.Argument(metavar="GAME", help=f"The game: {' or '.join(GAMES)}.")]
Seed = Annotated[
    int,
    typer.Option(
        metavar="N", help="The seed, which decides the deals and the agents' random choices."
    ),
]
Deterministic = Annotated[
    bool,
    typer.Option(
        "--deterministic",
        help="Make networks take their most probable action. Otherwise they sample, as "
        "they did in training.",
    ),
]
RecordFile = Annotated[
    Path | None,
    typer.Option(
        "--record",
        metavar="FILE",
        help="Add every finished game to this record file, which is never replaced.",
    ),
]
Starts = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Start the games from the decks, positions, records or set-ups in this file "
        "or folder, instead of from random deals.",
    ),
]
OnError = Annotated[
    str,
    typer.Option(
        metavar="raise|forfeit",
        help="Choose whether an exception or an illegal action from your agent stops the "
        "command (raise) or loses that game (forfeit).",
    ),
]
Workers = Annotated[
    int,
    typer.Option(
        metavar="N",
        help="The number of local processes to work in, at most 256. A repeatable result "
        "is the same for any number.",
    ),
]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="[ADDRESS]",
        help="Work on a Ray cluster. The address is HOST:PORT or auto from one of its "
        "nodes, or ray://HOST:PORT from outside it, and --workers then limits how "
        "many jobs run at once. With no address, Ray is started on 127.0.0.1 for this "
        "command.",
    ),
]
ExperimentFolder = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="The folder for the report. Give it again to carry on after an interruption, "
        "or to add to the experiment. Default: a new folder under runs/.",
    ),
]
AllowImports = Annotated[
    bool,
    typer.Option(
        "--allow-imports",
        help="Let a recipe, run folder or weights file import the classes that it names. "
        "Importing runs code, so use this only for files that you trust.",
    ),
]
Json = Annotated[
    bool,
    typer.Option(
        "--json",
        help="Print the result as one JSON object on stdout. Progress always goes to stderr.",
    ),
]
RuleFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--rule",
        metavar="NAME=VALUE",
        help="Set one of the game's rule options. You can repeat this flag.",
    ),
]


def count(text: str | int) -> int:
    """A whole number as people type it: 1000000, 1_000_000 or 1e6."""
    value = _typed(str(text))
    if isinstance(value, bool | str) or not (isinstance(value, int) or value.is_integer()):
        raise typer.BadParameter(f"{brief(text)} is not a whole number")
    return int(value)


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for assignment in assignments or []:
        name, equals, text = unicodedata.normalize("NFKC", assignment).partition("=")
        if not equals:
            raise InputError(
                f"--rule takes NAME=VALUE, as in num_players=5, not {brief(assignment)}"
            )
        values[name.strip().lower().replace("-", "_")] = _value(text.strip().strip("'\""))
    return values


def _value(text: str) -> Any:
    """A list is typed with commas, and with or without brackets."""
    if "," not in text:
        return _typed(text)
    if text[0] + text[-1] in ("[]", "()"):
        text = text[1:-1]
    return [_typed(each.strip()) for each in text.split(",")]


def _typed(text: str) -> bool | int | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text[:100])
    return text


class Command(TyperCommand):
    """A command with a plain usage line, whose `--ray` needs no value."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Typer would add brackets and dots to those in our metavars, as in `[[AGENT]...]...`."""
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        return ["[OPTIONS]", *(str(each.metavar) for each in arguments)]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no flag whose value is optional, and an agent may follow a bare `--ray`."""
        words = [
            "--ray=local" if word == "--ray" and not _MEANT_AS_ADDRESS.fullmatch(after) else word
            for word, after in itertools.pairwise([*args, ""])
        ]
        return super().parse_args(ctx, words)
