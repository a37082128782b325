"""Playing and replaying with typed lines."""

import io
import os
import shlex
import sys
import textwrap
from collections.abc import Iterable

from hiddenranks._common.errors import FaultError, InputError, folded, user_path
from hiddenranks._common.words import Words
from hiddenranks._play.review import Review
from hiddenranks._play.table import Frame, Table
from hiddenranks.envs import notation

_COMMANDS = "Also: moves, hint, undo, board, resign, quit."
_ARRANGING = (
    "Swap two pieces with their posts, as in `a1 c3`. Also: undo, redo, new,{}\n"
    "load FILE..., save FILE, board, quit. Type `start` when you are ready."
)
_LETTERS = str.maketrans("♠♥♦♣", "shdc")  # As they are typed, and as any console shows them.


def play(table: Table) -> None:
    """Read commands until the game ends or the person leaves."""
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
        except (InputError, FaultError) as error:
            print(f"No: {error}.")
        except OSError as error:
            print(f"No: {error.filename}: {error.strerror}.")
    print(f"To play this deal again, give --seed {table.seed}")


def _help(table: Table) -> str:
    if table.arranging:
        has_arms = table.deployment.has_arms(table.game)
        return _ARRANGING.format(" sectors (one arm in each)," if has_arms else "")
    return f"{table.game.notation_help()}\n{_COMMANDS}"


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
        _list_moves(table)
    elif words == ["undo"]:
        table.take_back()
        _show(table, [])
    elif words in (["hint"], ["hint", "anyway"]):
        _give_hint(table, anyway=len(words) > 1)
    elif words == ["resign"]:
        _show(table, table.resign())
    else:
        _show(table, table.act(_parsed(table, words)))


def _list_moves(table: Table) -> None:
    moves = [[pick, target] for pick, targets in table.moves().items() for target in targets]
    decisions = moves or [[action] for action in table.legal()]
    # With underscores for its spaces, a move is never broken across two lines.
    names = [_spell(table, each).replace(" ", "_") for each in decisions]
    print(textwrap.fill(", ".join(names), 100).replace("_", " "))


def _give_hint(table: Table, anyway: bool) -> None:
    hint = table.hint(anyway)
    options = ", ".join(
        f"{_spell(table, each['actions'])} ({each['chance']:.0%})" for each in hint["choices"]
    )
    print(f"{hint['agent']} would play {options}; its value is {hint['value']:+z.2f}.")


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
        print("Saved", ", ".join(table.drafts.current.save(_rest_of(line))))
        return
    if words[0] == "load":
        path = _rest_of(line)
        paths = [path] if os.path.isfile(user_path(path)) else _paths(line)
        table.arrange(table.deployment.read(table.game, paths))
    elif words == ["undo"]:
        table.undo()
    elif words == ["redo"]:
        table.redo()
    elif words in (["new"], ["sectors"]):
        table.arrange(table.suggestion(mixed=words == ["new"]))
    else:
        names = words[1:] if words[0] == "swap" else words
        posts = table.deployment.posts(table.view, names)
        if len(posts) != 2:
            raise InputError("name two posts to swap, or type `start`")
        table.swap(*posts)
    _show(table, [])


def _paths(line: str) -> list[str]:
    try:
        return [word.strip("'\"") for word in shlex.split(line, posix=False)[1:]]
    except ValueError:
        raise InputError("a quotation mark is not closed") from None


def _rest_of(line: str) -> str:
    """One path, which may hold spaces."""
    parts = line.split(maxsplit=1)
    if len(parts) < 2:
        raise InputError("name a file too")
    return parts[1].strip().strip("'\"")


def _tell(lines: Iterable[Words]) -> None:
    for line in lines:
        print(f"  {line.en.translate(_LETTERS)}")


def _show(table: Table, frames: list[Frame]) -> None:
    _tell(line for frame in frames for line in frame.lines)
    *lines, status = table.game.describe(table.view).splitlines()
    if table.arranging:
        status = "Arrange your army, then type `start`."
    print("", *lines, status, sep="\n")
    _tell(table.forecast().lines)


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
