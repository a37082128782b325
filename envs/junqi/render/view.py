"""What a side knows, as plain data for people: text, pictures and the page all start from it."""

import functools
from typing import Any

import numpy as np

from hiddenranks.envs.junqi import board
from hiddenranks.envs.junqi import state as s
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, RED, SIDE_NAMES
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.results import outcome

ARMS = (None, *ARM_NAMES, None)
KINDS = (None, *KIND_NAMES)
_FIELDS = {number: name for name, number in board.FIELDS.items()}
RESULTS = (None, "won", "lost", "both")
_TERRAIN = ("post", "railway", "camp", "headquarters")


def view(public: Any, me: Any) -> View:
    """J19. Posts are numbered as red numbers them."""
    side, turn = int(me.side), int(public.turn)
    return {
        "game": "junqi",
        "seat": side,
        "width": int(public.rules.width),
        "field": _FIELDS.get(int(public.rules.board), "full"),
        "pieces": _pieces(public, me),
        "deploying": bool(public.deploying),
        "round": turn // 2 + 1,
        "to_move": SIDE_NAMES[turn & 1],
        "moves": int(public.moves),
        "last": [
            {
                "side": SIDE_NAMES[mover],
                "source": as_red(public, mover, move.source),
                "target": as_red(public, mover, move.target),
                "fight": RESULTS[move.outcome],
            }
            for mover in (turn & 1, 1 - (turn & 1))
            if (move := public.last[mover]).source >= 0
        ],
        "idle": public.idle.tolist(),
        "idle_limit": int(public.rules.idle_limit),
        "losses": _losses(me),
        "choice": _choice(public, me),
        **outcome(public, s.ENDINGS, 2),
    }


def referee_view(state: Any) -> View:
    red, blue = (view(state.public, state.seats[side]) for side in range(2))
    own = [
        piece
        for seen, side in zip((red, blue), SIDE_NAMES, strict=True)
        for piece in seen["pieces"]
        if piece["side"] == side
    ]
    pieces = sorted(own, key=lambda piece: piece["post"])
    return red | {
        "seat": None,
        "pieces": pieces,
        "losses": red["losses"] + blue["losses"],
        "choice": None,
    }


def unseen(state: Any, seat: int | None) -> bool:
    """The other side is setting up, has picked a piece up, or is choosing after a fight."""
    return bool(state.actor != seat and state.seats[state.actor].phase != s.PICK)


def has_arms(width: int, field: str) -> bool:
    """Whether there is more than one arm. With one, the board is one or two sectors wide (J1)."""
    return field != "full" or width >= 5 * len(ARM_NAMES)


def as_red(public: Any, side: int, post: int) -> int:
    return int(post if side == RED else public.rules.posts - 1 - post)


def _pieces(public: Any, me: Any) -> list[dict[str, Any]]:
    posts, side = int(public.rules.posts), int(me.side)
    fields = me.kind, me.arm, me.enemy, me.marks
    kinds, arms, enemies, marks = (each[:posts][:: 1 if side == RED else -1] for each in fields)
    at = np.flatnonzero(kinds | enemies)
    columns = (each.tolist() for each in (at, kinds[at], (arms | enemies)[at], marks[at]))
    return [
        {
            "post": post,
            "side": SIDE_NAMES[side if kind else 1 - side],
            "arm": ARMS[arm],
            "kind": "flag" if mark & s.SHOWN else KINDS[kind],
            "revealed": bool(mark & s.REVEALED),
            "moved": bool(mark & s.MOVED),
            "camp_turns": (mark & s.CAMP_TURNS) // s.CAMP_TURN if kind else 0,
        }
        for post, kind, arm, mark in zip(*columns, strict=True)
    ]


def _losses(me: Any) -> list[dict[str, Any]]:
    side, losses = SIDE_NAMES[me.side], me.losses
    return [
        {"side": side, "arm": ARMS[arm], "kind": KINDS[kind], "count": int(losses[arm, kind])}
        for arm, kind in np.argwhere(losses).tolist()
    ]


def _choice(public: Any, me: Any) -> dict[str, Any] | None:
    """The decision that this side is in the middle of."""
    if me.phase == s.PICK:
        return None
    if me.phase == s.MOVE:
        return {"phase": "move", "picked": as_red(public, me.side, me.picked)}
    return {
        "phase": s.PHASES[me.phase],
        "arm": ARMS[me.subject_arm],
        "kind": KINDS[me.subject_kind],
        "becomes": KINDS[me.new_kind],
        "may_decline": bool(me.may_decline),
    }


@functools.cache
def geometry(width: int, field: str) -> dict[str, list[Any]]:
    """J1 and J20: the rows in play, each post's terrain, and the pairs that links join."""
    number = board.FIELDS.get(field, board.SECTORS.index(width // 5))
    posts = range(board.ROWS * width)
    links = [
        [post, there]
        for post in posts
        for there in board.NEIGHBOURS[number, post].tolist()
        if there > post
    ]
    railways = [link for link in links if link[1] in board.RAILS[number, link[0]]]
    return {
        "rows": list(board.rows_in_play(number)),
        "terrain": [_TERRAIN[board.TERRAIN[number, post]] for post in posts],
        "roads": [link for link in links if link not in railways],
        "railways": railways,
    }
