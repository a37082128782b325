"""A view of Junqi as a picture, with the viewer's side at the bottom."""

import functools
import math
from typing import Any

from hiddenranks.envs.junqi.board import ROWS, column_name
from hiddenranks.envs.junqi.pieces import ARM_NAMES, BLUE, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.junqi.render.view import geometry, has_arms
from hiddenranks.envs.junqi.text import describing
from hiddenranks.envs.junqi.text.describing import status
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.render.canvas import Canvas, Colour, Point, regular

_ACROSS, _DOWN, _RIVER, _TOP, _BOTTOM, _LEAST_WIDTH = 56, 48, 32, 80, 48, 480
_TILE = 44, 36
_PAPER, _INK, _ROAD, _WATER = (240, 229, 203), (48, 42, 36), (170, 151, 117), (176, 208, 214)
_WHITE, _MARK = (255, 255, 255), (255, 176, 0)
_SIDES = {"red": (176, 44, 38), "blue": (32, 76, 146)}
_ARMS = {"rock": (255, 196, 64), "scissors": (126, 232, 150), "paper": _WHITE}
_OFFICERS = ("Lt 1", "Cpt 2", "Maj 3", "Col 4", "Brg 5", "MG 6", "Gen 7", "Mar 8")
_LABELS = dict(zip(KIND_NAMES, ("Eng", *_OFFICERS, "Bomb", "M.flag", "Mine", "Flag"), strict=True))


def draw(view: View) -> Canvas:
    width, field, seat = view["width"], view["field"], view["seat"]
    canvas = _board(width, field, seat == BLUE).copy()
    place = functools.partial(_place, width, field, seat == BLUE)
    last = view["last"][-1] if view["last"] else None
    if last:
        _arrow(canvas, place(last["source"]), place(last["target"]))
    for piece in view["pieces"]:
        _piece(canvas, place(piece["post"]), piece, has_arms(width, field))
    if last:
        canvas.box(place(last["target"]), (_TILE[0] + 7, _TILE[1] + 7), _MARK, 9, 3)
    if "picked" in (view["choice"] or {}):
        canvas.box(place(view["choice"]["picked"]), (_TILE[0] + 7, _TILE[1] + 7), _INK, 9, 3)

    who = "the referee" if seat is None else SIDE_NAMES[seat]
    canvas.text(status(view), (16, 18), 15, _INK, "midleft")
    canvas.text(f"As {who} sees it.  {describing.clocks(view)}", (16, 39), 12, _INK, "midleft")
    if last:
        at = canvas.width - 16, canvas.height - 18
        canvas.text(describing.move_text(last, width), at, 12, _INK, "midright")
    return canvas


def _size(width: int, field: str) -> tuple[int, int]:
    rows = len(geometry(width, field)["rows"])
    return max(_ACROSS * (width + 1), _LEAST_WIDTH), _TOP + rows * _DOWN + _RIVER + _BOTTOM


def _place(width: int, field: str, turned: bool, post: int) -> Point:
    row, column = divmod(ROWS * width - 1 - post if turned else post, width)
    across = _size(width, field)[0] / 2 + _ACROSS * (column - (width - 1) / 2)
    top_row = geometry(width, field)["rows"][0]
    return across, _TOP + _DOWN * (row - top_row + 0.5) + _RIVER * (row >= ROWS // 2)


@functools.lru_cache(8)
def _board(width: int, field: str, turned: bool) -> Canvas:
    canvas, ground = Canvas(*_size(width, field), _PAPER), geometry(width, field)
    place, rows = functools.partial(_place, width, field, turned), ground["rows"]
    middle = canvas.width / 2, _TOP + len(rows) // 2 * _DOWN + _RIVER / 2
    canvas.box(middle, (_ACROSS * width, _RIVER - 8), _WATER, 10)
    for here, there in ground["roads"]:
        canvas.line(place(here), place(there), _ROAD, 1.5)
    for here, there in ground["railways"]:
        _railway(canvas, place(here), place(there))
    for post, terrain in enumerate(ground["terrain"]):
        if post // width in rows:
            _post(canvas, place(post), terrain)
    for column in range(width):
        canvas.text(column_name(column), (place(column)[0], _TOP - 12), 12, _INK)
    for row in rows:
        left = canvas.width / 2 - _ACROSS * width / 2 - 11
        canvas.text(str(ROWS - row), (left, place(row * width)[1]), 12, _INK)
    for index, arm in enumerate(ARM_NAMES if has_arms(width, field) else ()):
        at = 26 + 76 * index, canvas.height - 18
        canvas.box(at, (20, 20), _INK, 4)
        _arm(canvas, at, arm, 7)
        canvas.text(arm, (at[0] + 14, at[1]), 11, _INK, "midleft")
    return canvas


def _railway(canvas: Canvas, start: Point, end: Point) -> None:
    canvas.line(start, end, _INK, 5)
    parts = round(math.dist(start, end) / 6)
    for part in range(0, parts, 2):
        tie = _between(start, end, part / parts), _between(start, end, (part + 1) / parts)
        canvas.line(*tie, _PAPER, 2)


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _post(canvas: Canvas, at: Point, terrain: str) -> None:
    if terrain == "camp":
        canvas.disc(at, 28, (190, 214, 150))
        canvas.disc(at, 28, (104, 132, 76), 2)
    elif terrain == "headquarters":
        x, y = at
        walls = [
            (x - 26, y + 22),
            (x - 26, y - 18),
            (x, y - 28),
            (x + 26, y - 18),
            (x + 26, y + 22),
        ]
        canvas.shape(walls, (112, 88, 60))
        canvas.text("HQ", at, 12, _PAPER)
    else:
        canvas.box(at, (22, 15), _PAPER, 3)
        canvas.box(at, (22, 15), _ROAD, 3, 1.5)


def _arrow(canvas: Canvas, start: Point, end: Point) -> None:
    canvas.line(start, end, _MARK, 4)
    canvas.disc(start, 8, _MARK)


def _arm(canvas: Canvas, at: Point, arm: str, radius: float) -> None:
    colour: Colour = _ARMS[arm]
    if arm == "rock":
        canvas.disc(at, 0.9 * radius, colour)
    elif arm == "scissors":
        canvas.shape(regular((at[0], at[1] + radius / 4), 1.15 * radius, 3), colour)
    else:
        canvas.shape(regular(at, 1.1 * radius, 4, 0.5), colour)


def _piece(canvas: Canvas, at: Point, piece: dict[str, Any], with_arm: bool) -> None:
    x, y = at
    canvas.box((x, y + 1.5), _TILE, _INK, 6)
    canvas.box(at, _TILE, _SIDES[piece["side"]], 6)
    if piece["kind"] and with_arm:
        _arm(canvas, (x, y - 8), piece["arm"], 6.5)
        canvas.text(_LABELS[piece["kind"]], (x, y + 9), 12, _WHITE)
        if piece["revealed"]:
            canvas.disc((x + 15, y - 11), 3.5, _WHITE, 1.5)
    elif piece["kind"]:
        canvas.text(_LABELS[piece["kind"]], at, 12, _WHITE)
    elif piece["arm"] and with_arm:
        _arm(canvas, at, piece["arm"], 10)
    else:
        canvas.text("?", at, 16, (200, 205, 220))
