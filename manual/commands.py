"""The reference of the command line, from the same texts that `--help` prints."""

import re

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption
from typer.main import get_command

from hiddenranks.__main__ import COMMANDS, top_level
from hiddenranks._cli.app import build_app

# Help is plain text. These are its flags, and its paths, keys and the like, such as `ppo.clip=0.1`.
_CODE = re.compile(r"--[\w-]+|\.?\w+(?:[_/:=.]+\w+)+/?|\w+/|(?<= )\.\w+")


def passages() -> dict[str, str]:
    commands = all_commands()
    sections = [_section(name, command) for name, command in commands.items()]
    return {"commands": "\n\n".join([_overview(commands), *sections])}


def all_commands() -> dict[str, TyperCommand]:
    group = get_command(build_app(top_level, COMMANDS))
    assert isinstance(group, TyperGroup)
    return {name: each for name, each in group.commands.items() if isinstance(each, TyperCommand)}


def _overview(commands: dict[str, TyperCommand]) -> str:
    lines = ["| command | what it does |", "|---|---|"]
    for name, command in commands.items():
        summary = _paragraphs(command)[0]
        lines.append(f"| [`{name}`](#{name}) | {summary} |")
    return "\n".join(lines)


def _section(name: str, command: TyperCommand) -> str:
    context = command.context_class(command)
    usage = " ".join(["hiddenranks", name, *command.collect_usage_pieces(context)])
    entries = [
        _entry(each) for each in command.params if isinstance(each, TyperArgument | TyperOption)
    ]
    parts = [f"### `{name}`", f"```text\n{usage}\n```", *_paragraphs(command), "\n".join(entries)]
    return "\n\n".join(parts)


def _paragraphs(command: TyperCommand) -> list[str]:
    paragraphs = (command.help or "").split("\n\n")
    return [_as_markdown(each) for each in paragraphs]


def _entry(parameter: TyperArgument | TyperOption) -> str:
    flags = parameter.opts if isinstance(parameter, TyperOption) else []
    typed = " ".join([*flags, parameter.metavar or ""]).strip()
    entry = f"- **`{typed}`**: {_as_markdown(parameter.help or '')}"
    # A switch is off unless it is given, and the help itself says what None stands for.
    if parameter.default is None or parameter.default is False:
        return entry
    return f"{entry} Default: `{parameter.default}`."


def _as_markdown(text: str) -> str:
    one_line = " ".join(text.split())
    return _CODE.sub(r"`\g<0>`", one_line)
