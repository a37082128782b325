"""Junqi in words, from what one side knows."""

from typing import Any

from hiddenranks.envs.junqi import state as s
from hiddenranks.envs.junqi.board import (
    CAMP,
    HEADQUARTERS,
    ROWS,
    TERRAIN,
    column_name,
    post_name,
)
from hiddenranks.envs.junqi.pieces import (
    BLUE,
    FLAG,
    KIND_NAMES,
    MINE,
    MOBILE_FLAG,
    RED,
    SIDE_NAMES,
    SYMBOLS,
)
from hiddenranks.envs.junqi.render import view as sight
from hiddenranks.envs.parts.base import View

_GROUND = {"post": " . ", "railway": " + ", "camp": "() ", "headquarters": "[] "}
_FIGHTS = {None: "", "won": ", and won", "lost": ", and lost", "both": ", and both died"}
_TASKS = {
    "move": "name a destination for the piece on {picked}",
    "place": "place a {piece} (J4)",
    "promote": "promote a {piece}{or_decline} (J10)",
    "offer": "choose what a {piece} becomes, or decline (J12)",
    "convert": "choose the {piece} that becomes a {becomes} (J12)",
    "demote": "demote a {piece} (J14)",
    "last_stand": "choose the {piece} that becomes a bomb (J15)",
}
_LEGEND = (
    "{}: R, S or P for the arm, then 1 lieutenant ... 8 marshal, E engineer, B bomb, X mine,\n"
    "F flag, M mobile flag; * its arm is public. {}."
)
_ONE_ARM_LEGEND = (
    "R is red and B is blue, then 1 lieutenant ... 8 marshal, E engineer, B bomb, X mine,\n"
    "F flag{}. The far side is in lower case."
)
_GROUND_LEGEND = "Empty: . post, + railway, () camp, [] headquarters."


def _name(public: Any, side: int, post: int) -> str:
    """A post's name, which is the same for both sides."""
    as_red = post if side == RED else public.rules.posts - 1 - post
    return post_name(int(as_red), int(public.rules.width))


def _has_arms(view: View) -> bool:
    return sight.has_arms(view["width"], view["field"])


def _cell(piece: dict[str, Any], view: View) -> str:
    viewer = view["seat"]
    near = piece["side"] == SIDE_NAMES[viewer or RED]
    symbol = SYMBOLS[KIND_NAMES.index(piece["kind"])] if piece["kind"] else "?"
    if _has_arms(view):
        public = "*" if piece["revealed"] and (near or viewer is None) else " "
        cell = (piece["arm"] or "?")[0] + symbol + public
    else:
        cell = f"{piece['side'][0]}{symbol} "
    return cell.upper() if near else cell.lower()


def _legend(view: View) -> str:
    if not _has_arms(view):
        has_mobile_flag = any(piece["kind"] == "mobile_flag" for piece in view["pieces"])
        return _ONE_ARM_LEGEND.format(", M mobile flag" if has_mobile_flag else "")
    if view["seat"] is None:
        return _LEGEND.format("Red", "Blue: the same in lower case")
    return _LEGEND.format("Yours", "Theirs: r?, s?, p? or ??")


def task(view: View) -> str:
    if not (choice := view["choice"]):
        return "pick a piece to move"
    arm = f"{choice.get('arm')} " if _has_arms(view) else ""
    words = {
        "piece": f"{arm}{choice.get('kind')}",
        "picked": post_name(choice.get("picked", 0), view["width"]),
        "or_decline": ", or decline" if choice.get("may_decline") else "",
    }
    return _TASKS[choice["phase"]].format_map(choice | words)


def move_text(move: dict[str, Any], width: int) -> str:
    path = f"{post_name(move['source'], width)} to {post_name(move['target'], width)}"
    return f"{move['side'].title()} moved {path}{_FIGHTS[move['fight']]}."


def describe(view: View) -> str:
    width, viewer = view["width"], view["seat"]
    ground = sight.geometry(width, view["field"])
    cells = [_GROUND[terrain] for terrain in ground["terrain"]]
    for piece in view["pieces"]:
        cells[piece["post"]] = _cell(piece, view)
    order = -1 if viewer == BLUE else 1
    cells, columns = cells[::order], range(width)[::order]
    lines = [
        f"Junqi, as {'the referee' if viewer is None else SIDE_NAMES[viewer]} sees it.",
        "",
        "    " + "".join(f"{column_name(column):>2}  " for column in columns).rstrip(),
    ]
    for row in ground["rows"]:
        number = range(ROWS, 0, -1)[::order][row]
        lines.append(f"{number:>2}  {' '.join(cells[row * width : (row + 1) * width])}".rstrip())
        if row == ROWS // 2 - 1:
            lines.append(
                "    " + "".join(" ~  " if c % 5 % 2 else " |  " for c in range(width))[:-2]
            )
    lines += ["", _legend(view), _GROUND_LEGEND, ""]
    lines += [move_text(move, width) for move in view["last"]]
    return "\n".join([*lines, clocks(view), status(view)])


def clocks(view: View) -> str:
    red, blue = view["idle"]
    return f"Idle moves: red {red}, blue {blue}, of {view['idle_limit']}."


def status(view: View) -> str:
    if view["ending"]:
        winners = view["winners"]
        result = "Drawn" if len(winners) > 1 else f"Won by {SIDE_NAMES[winners[0]]}"
        return f"{result} ({view['ending']})."
    if view["choice"]:
        return f"You are to {task(view)}."
    if view["deploying"]:
        return (
            "The sides are setting up." if view["seat"] is None else "The other side is setting up."
        )
    return f"Round {view['round']}: {view['to_move']} moves next."


def why_illegal(public: Any, me: Any, action: int) -> str:
    if action >= public.rules.posts or me.phase not in (s.PICK, s.MOVE, s.PLACE):
        return f"the decision now is to {task(sight.view(public, me))}"
    post, kind = _name(public, me.side, action), me.kind[action]
    terrain = TERRAIN[public.rules.board, action]
    if me.phase == s.PLACE:
        return f"{post} is taken, or no post for a {KIND_NAMES[me.subject_kind - 1]} (J4)"
    if me.phase == s.MOVE:
        if me.enemy[action] and terrain == CAMP:
            return f"the piece on {post} is in a camp, and cannot be attacked (J6)"
        return f"the piece on {_name(public, me.side, me.picked)} cannot reach {post} (J5)"
    if not kind:
        return f"it has no piece on {post} (J5)"
    if kind in (MINE, FLAG):
        return f"the {KIND_NAMES[kind - 1]} on {post} never moves (J6)"
    if terrain == HEADQUARTERS:
        return f"the piece on {post} is in a headquarters, and never moves (J6)"
    if kind == MOBILE_FLAG and public.turn & 2:
        return "a mobile flag moves only in odd rounds (J13)"
    return f"the piece on {post} has nowhere to go (J5)"
