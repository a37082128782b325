"""The flags that commands share, and their values as people type them."""

import contextlib
import itertools
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from hiddenranks._common.errors import InputError, brief
from hiddenranks._jobs.ray_cluster import RAY_ADDRESS
from hiddenranks.envs.registry import GAMES

# Faulty addresses too, so that they are refused as addresses and not as agents.
_MEANT_AS_ADDRESS = re.compile(rf"{RAY_ADDRESS.pattern}|\w+://.*|localhost|\d+\.\d+\..*")

GameName = Annotated[str, typer.Argument(metavar="GAME", help=f"{' or '.join(GAMES)}.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Decides the deals and the agents' draws.")]
Deterministic = Annotated[
    bool, typer.Option("--deterministic", help="Networks take their top action, not a sample.")
]
RecordFile = Annotated[
    Path | None, typer.Option("--record", metavar="FILE", help="Add every game to this file.")
]
Starts = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A file or folder of decks, positions, records or set-ups."),
]
OnError = Annotated[
    str,
    typer.Option(metavar="raise|forfeit", help="What your agent's error or illegal action does."),
]
Workers = Annotated[int, typer.Option(metavar="N", help="Processes to work in.")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="[ADDRESS]", help="Work on this Ray cluster, or on one started here."),
]
ExperimentFolder = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="For the report; give it again to resume. Default: under runs/.",
    ),
]
AllowImports = Annotated[
    bool, typer.Option("--allow-imports", help="Let a file import the classes that it names.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
RuleFlags = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="NAME=VALUE", help="Set a rulebook option. May be repeated."),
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
    """Typer has no flag whose value is optional, and an agent's name may follow a bare `--ray`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            "--ray=local" if word == "--ray" and not _MEANT_AS_ADDRESS.fullmatch(after) else word
            for word, after in itertools.pairwise([*args, ""])
        ]
        return super().parse_args(ctx, words)
