"""Junqi in words, from what one side knows."""

from typing import Any

from hiddenranks.envs.junqi import _state as s
from hiddenranks.envs.junqi._board import (
    CAMP,
    HEADQUARTERS,
    ROWS,
    TERRAIN,
    column_name,
    post_name,
)
from hiddenranks.envs.junqi._pieces import (
    ARM_NAMES,
    FLAG,
    KIND_NAMES,
    MINE,
    MOBILE_FLAG,
    RED,
    SIDE_NAMES,
)

_SYMBOLS = " E12345678BMXF"
_GROUND = (" .", " +", "()", "[]")
_OUTCOMES = ("", ", and won", ", and lost", ", and both died")
_LEGEND = (
    "Yours: R, S or P for the arm, then 1 lieutenant ... 8 marshal, E engineer, B bomb, X mine,\n"
    "F flag, M mobile flag; * its arm is public. Theirs: r?, s?, p? or ??.\n"
    "Empty: . post, + railway, () camp, [] headquarters."
)


def _name(table: Any, side: int, post: int) -> str:
    """A post's name, which is the same for both sides."""
    as_red = post if side == RED else table.rules.posts - 1 - post
    return post_name(int(as_red), int(table.rules.width))


def _cell(table: Any, me: Any, post: int) -> str:
    if me.kind[post]:
        public = "*" if me.marks[post] & s.REVEALED else " "
        return " RSP"[me.arm[post]] + _SYMBOLS[me.kind[post]] + public
    if me.enemy[post]:
        return " rsp?"[me.enemy[post]] + ("f " if me.marks[post] & s.SHOWN else "? ")
    return _GROUND[TERRAIN[table.rules.board, post]] + " "


def _task(table: Any, me: Any) -> str:
    subject = f"{ARM_NAMES[me.subject_arm - 1]} {KIND_NAMES[me.subject_kind - 1]}"
    return {
        s.PICK: "pick a piece to move",
        s.MOVE: f"name a destination for the piece on {_name(table, me.side, me.picked)}",
        s.PLACE: f"place a {subject} (J4)",
        s.PROMOTE: f"promote a {subject}{', or decline' if me.may_decline else ''} (J10)",
        s.OFFER: f"choose what a {subject} becomes, or decline (J12)",
        s.CONVERT: f"choose the {subject} that becomes a {KIND_NAMES[me.new_kind - 1]} (J12)",
        s.DEMOTE: f"demote a {subject} (J14)",
        s.LAST_STAND: f"choose the {subject} that becomes a bomb (J15)",
    }[me.phase]


def describe(table: Any, me: Any) -> str:
    width, side = int(table.rules.width), int(me.side)
    columns = range(width) if side == RED else reversed(range(width))
    lines = [
        f"Junqi, as {SIDE_NAMES[side]} sees it.",
        "",
        "    " + "".join(f"{column_name(column):>2}  " for column in columns).rstrip(),
    ]
    for row in range(ROWS):
        cells = " ".join(_cell(table, me, row * width + column) for column in range(width))
        lines.append(f"{ROWS - row if side == RED else row + 1:>2}  {cells}".rstrip())
        if row == ROWS // 2 - 1:
            lines.append(
                "    " + "".join(" ~  " if c % 5 % 2 else " |  " for c in range(width))[:-2]
            )
    lines += ["", _LEGEND, ""]
    for mover in (table.turn & 1, 1 - (table.turn & 1)):
        move = table.last[mover]
        if move.source >= 0:
            path = f"{_name(table, mover, move.source)} to {_name(table, mover, move.target)}"
            lines.append(f"{SIDE_NAMES[mover].title()} moved {path}{_OUTCOMES[move.outcome]}.")
    red, blue = table.idle
    lines.append(f"Idle moves: red {red}, blue {blue}, of {table.rules.idle_limit}.")
    return "\n".join([*lines, _status(table, me)])


def _status(table: Any, me: Any) -> str:
    if table.ending:
        result = "Drawn" if table.winners == s.DRAW else f"Won by {SIDE_NAMES[table.winners >> 1]}"
        return f"{result} ({s.ENDINGS[table.ending - 1]})."
    if me.phase != s.PICK:
        return f"You are to {_task(table, me)}."
    if table.deploying:
        return "The other side is setting up."
    return f"Round {table.turn // 2 + 1}: {SIDE_NAMES[table.turn & 1]} moves next."


def why_illegal(table: Any, me: Any, action: int) -> str:
    if action >= table.rules.posts or me.phase not in (s.PICK, s.MOVE, s.PLACE):
        return f"the decision now is to {_task(table, me)}"
    post, kind = _name(table, me.side, action), me.kind[action]
    terrain = TERRAIN[table.rules.board, action]
    if me.phase == s.PLACE:
        return f"{post} is taken, or no post for a {KIND_NAMES[me.subject_kind - 1]} (J4)"
    if me.phase == s.MOVE:
        if me.enemy[action] and terrain == CAMP:
            return f"the piece on {post} is in a camp, and cannot be attacked (J6)"
        return f"the piece on {_name(table, me.side, me.picked)} cannot reach {post} (J5)"
    if not kind:
        return f"it has no piece on {post} (J5)"
    if kind in (MINE, FLAG):
        return f"the {KIND_NAMES[kind - 1]} on {post} never moves (J6)"
    if terrain == HEADQUARTERS:
        return f"the piece on {post} is in a headquarters, and never moves (J6)"
    if kind == MOBILE_FLAG and table.turn & 2:
        return "a mobile flag moves only in odd rounds (J13)"
    return f"the piece on {post} has nowhere to go (J5)"
