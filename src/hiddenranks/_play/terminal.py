"""Playing and replaying with typed lines."""

import io
import os
import shlex
import sys
import textwrap
from collections.abc import Iterable

from hiddenranks._common.errors import InputError, folded, user_path
from hiddenranks._play.review import Review
from hiddenranks._play.table import Frame, Table
from hiddenranks._play.words import Words
from hiddenranks.envs import notation

_COMMANDS = "Also: moves, hint, undo, board, resign, quit."
_ARRANGING = (
    "Swap two pieces with their posts, as in `a1 c3`. Also: new, sectors (one arm in each),\n"
    "load FILE..., save FILE, board, quit. Type `start` when you are ready."
)
_LETTERS = str.maketrans("♠♥♦♣", "shdc")  # As they are typed, and as any console shows them.


def play(table: Table) -> None:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    print(f"You are player_{table.seat}. At the table: {', '.join(table.names)}.")
    print(_help(table))
    _show(table, table.play_on())
    while not table.over:
        try:
            line = input("> ")
        except EOFError:
            line = "quit"
        words = notation.words_of(line[:200])
        if words in (["quit"], ["exit"], ["q"]):
            print("You left before the end of the game.")
            return
        try:
            if words:
                _obey(table, words, line)
        except InputError as error:
            print(f"No: {error}.")
        except OSError as error:
            print(f"No: {error.filename}: {error.strerror}.")
    print(f"To play this deal again, give --seed {table.seed}")


def _help(table: Table) -> str:
    return _ARRANGING if table.arranging else f"{table.game.notation_help}\n{_COMMANDS}"


def _spell(table: Table, actions: Iterable[int]) -> str:
    return notation.spell(table.game, table.seat, actions)


def _obey(table: Table, words: list[str], line: str) -> None:
    if words in (["help"], ["?"]):
        print(_help(table))
    elif words == ["board"]:
        _show(table, [])
    elif table.arranging:
        _arrange(table, words, line)
    elif words == ["moves"]:
        moves = [[pick, to] for pick, each in table.moves().items() for to in each]
        names = (_spell(table, each) for each in moves or zip(table.legal()))
        print(
            textwrap.fill(", ".join(name.replace(" ", "_") for name in names), 100).replace(
                "_", " "
            )
        )
    elif words == ["undo"]:
        table.take_back()
        _show(table, [])
    elif words in (["hint"], ["hint", "anyway"]):
        hint = table.hint(anyway=len(words) > 1)
        options = (
            f"{_spell(table, each['actions'])} ({each['chance']:.0%})" for each in hint["choices"]
        )
        print(
            f"{hint['agent']} would play {', '.join(options)}; its value is {hint['value']:+z.2f}."
        )
    elif words == ["resign"]:
        _show(table, table.resign())
    else:
        _show(table, table.act(_parsed(table, words)))


def _parsed(table: Table, words: list[str]) -> list[int]:
    try:
        return table.game.parse(table.view, words)
    except InputError as error:
        raise InputError(f"{error}; type `help`") from None


def _arrange(table: Table, words: list[str], line: str) -> None:
    if words == ["start"]:
        frames = table.begin()
        print(_help(table))
        _show(table, frames)
        return
    if words[0] == "save":
        print("Saved", ", ".join(table.current_setup().save(_rest_of(line))))
        return
    if words[0] == "load":
        paths = [_rest_of(line)] if os.path.isfile(user_path(_rest_of(line))) else _paths(line)
        table.arrange(table.deployment.read(table.game, paths))
    elif words in (["new"], ["sectors"]):
        table.arrange(table.suggestion(mixed=words == ["new"]))
    elif len(posts := table.deployment.posts(table.view, words[words[0] == "swap" :])) == 2:
        table.swap(*posts)
    else:
        raise InputError("name two posts to swap, or type `start`")
    _show(table, [])


def _paths(line: str) -> list[str]:
    try:
        paths = [word.strip("'\"") for word in shlex.split(line, posix=False)[1:]]
    except ValueError:
        raise InputError("a quotation mark is not closed") from None
    return paths


def _rest_of(line: str) -> str:
    """One path, which may hold spaces."""
    if len(parts := line.split(maxsplit=1)) < 2:
        raise InputError("name a file too")
    return parts[1].strip().strip("'\"")


def _tell(lines: Iterable[Words]) -> None:
    for line in lines:
        print(f"  {line.en.translate(_LETTERS)}")


def _show(table: Table, frames: list[Frame]) -> None:
    _tell(line for frame in frames for line in frame.lines)
    *lines, status = table.game.describe(table.view).splitlines()
    print(
        "", *lines, "Arrange your army, then type `start`." if table.arranging else status, sep="\n"
    )


def replay(review: Review) -> None:
    """On a terminal, a moment for each Enter. In a pipe, the whole log between first and last."""
    stepping = sys.stdin.isatty() and sys.stdout.isatty()
    for index in range(len(review)):
        _tell(review.lines(index))
        if stepping or index in (0, len(review) - 1):
            print(f"\n{review.game.describe(review.view(index))}\n")
        if stepping and index < len(review) - 1:
            try:
                answer = input(f"{index + 1}/{len(review)}. Enter: next; e: to the end; q: quit > ")
            except EOFError:
                return
            if folded(answer) in ("q", "quit"):
                return
            stepping = folded(answer) not in ("e", "end")
