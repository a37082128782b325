"""The flags that change a recipe or a sweep."""

import contextlib
from typing import Annotated, Any

import typer

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief

Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change any setting by its dotted key, as in ppo.clip=0.1. The value is "
        "written as in TOML, but text needs no quotes. You can repeat this flag.",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(
        metavar="D",
        help="The device to learn on: auto, cpu, cuda, cuda:N, mps or another accelerator "
        "that torch has a module for. Default: the recipe's, or auto.",
    ),
]
Algorithm = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS",
        help="The learning rule: ppo, mmd, or your own as my_module:MyAlgorithm. Default: "
        "the recipe's, or ppo.",
    ),
]


def settings_of(assignments: list[str] | None, device: str | None) -> dict[str, Any]:
    """By dotted key. Of two values for one key, the later counts."""
    settings: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not (equals and key.strip() and text.strip()):
            raise InputError(f"--set takes KEY=VALUE, as in ppo.clip=0.1, not {brief(assignment)}")
        with files.blaming(f"--set {key.strip()}"):
            settings[key.strip()] = _value(text.strip())
    return settings if device is None else settings | {"device": device}


def _value(text: str) -> Any:
    """As in a TOML file, but text needs no quotes, which a shell would take away."""
    try:
        parsed = files.parse_toml(f"value = {text}")
    except InputError:
        is_flat_list = text[0] + text[-1] == "[]" and not {*"[{"} & {*text[1:]}
        if is_flat_list:
            return [_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
        if text[0] in "[{":
            raise
        return _word(text)
    if len(parsed) > 1:
        raise InputError("give one value; repeat --set for another")
    return parsed["value"]


def _word(text: str) -> bool | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with contextlib.suppress(ValueError):
        return float(text)  # TOML has no .5
    return text
