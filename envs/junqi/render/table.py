"""Junqi's table of events, from many games at once. A seat's rows come from its own record."""

from collections.abc import Iterator

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.junqi import board
from hiddenranks.envs.junqi import pieces as p
from hiddenranks.envs.junqi import state as s
from hiddenranks.envs.junqi.render.view import ARMS, KINDS, RESULTS
from hiddenranks.envs.parts.tables import Columns, Rows

_EVENTS = "place", "move", "fight", "promotion", "demotion", "conversion", "removal"
_PLACE, _MOVE, _FIGHT, _PROMOTION, _DEMOTION, _CONVERSION, _REMOVAL = range(len(_EVENTS))
COLUMNS: Columns = {
    "event": _EVENTS,
    "post": int,
    "depth": int,
    "arm": ARMS,
    "kind": KINDS,
    "target": int,
    "result": RESULTS,
    "enemy_arm": ARMS,
    "enemy_kind": KINDS,
    "becomes": KINDS,
    "undoes": bool,
    "bluff": bool,
}


class _Boards:
    """Both armies of each game, as (games, sides, posts), numbered as red numbers them."""

    def __init__(self, states: Array, seat: int | None) -> None:
        rules, seats = states["rules"][0], states["seats"]
        self.board, self.posts, self.width = (int(rules[x]) for x in ("board", "posts", "width"))
        self.kind, self.arm = (self._as_red(seats[name]) for name in ("kind", "arm"))
        self.stands, self.marks = self.kind != 0, self._as_red(seats["marks"])
        if seat is not None:
            self.arm[:, 1 - seat] = self._as_red(seats["enemy"])[:, seat]
            self.kind[:, 1 - seat] = p.FLAG * (self.marks[:, seat] & s.SHOWN != 0)

    def _as_red(self, values: Array) -> Array:
        return np.stack([values[:, 0, : self.posts], values[:, 1, self.posts - 1 :: -1]], axis=1)

    def rows(self, event: Array | int, games: Array, sides: Array, posts: Array) -> Rows:
        row = posts // self.width
        return games, {
            "event": event,
            "seat": sides,
            "post": posts,
            "depth": np.where(sides, row, board.ROWS - 1 - row),
            "arm": self.arm[games, sides, posts],
            "kind": self.kind[games, sides, posts],
        }


def opening_rows(states: Array, seat: int | None) -> Iterator[Rows]:
    return _placed(states, np.flatnonzero(~states["public"]["deploying"]), seat)


def _placed(states: Array, which: Array, seat: int | None) -> Iterator[Rows]:
    """By post, since the order of placing would tell the enemy each piece's kind."""
    if len(which):
        boards = _Boards(states[which], seat)
        games, values = boards.rows(_PLACE, *boards.stands.nonzero())
        yield which[games], values


def rows(before: Array, actions: Array, after: Array, seat: int | None) -> Iterator[Rows]:
    every, actors = np.arange(len(actions)), before["actor"].astype(np.int64)
    phases = before["seats"]["phase"][every, actors]
    yield from _placed(after, every[(phases == s.PLACE) & ~after["public"]["deploying"]], seat)
    if not (acting := (phases != s.PICK) & (phases != s.PLACE)).any():
        return
    was, now, games = _Boards(before, seat), _Boards(after, seat), every[phases == s.MOVE]
    sides = actors[games]
    move, last = (each["public"]["last"][games, sides] for each in (after, before))
    source, target = (
        np.where(sides, was.posts - 1 - move[x], move[x]) for x in ("source", "target")
    )
    result, own, enemy = move["outcome"], (games, sides, target), (games, 1 - sides, target)

    values = was.rows(np.where(result, _FIGHT, _MOVE), games, sides, source)[1]
    fighters = after["seats"]["fighter"]["arm"]  # A survivor shows its arm (J8).
    values["arm"] = np.where(result == p.ATTACKER_WINS, fighters[games, sides], values["arm"])
    held = np.where(result == p.DEFENDER_WINS, fighters[games, 1 - sides], was.arm[enemy])
    values |= {
        "target": target,
        "result": result,
        "enemy_arm": held * (result != p.NO_FIGHT),
        "enemy_kind": was.kind[enemy] * (result != p.NO_FIGHT),
        "undoes": (move["source"] == last["target"]) & (move["target"] == last["source"]),
    }
    if seat is None:
        bluff = _bluffs(was, games, sides, target, values["arm"], values["kind"])
        values["bluff"] = np.where(result, -1, bluff)
    yield games, values

    # With the move itself made on `was`, what still differs is the fight's consequences.
    arrived = (result == p.NO_FIGHT) | (result == p.ATTACKER_WINS)
    for cells in was.kind, was.arm, was.stands:
        cells[own], cells[games, sides, source] = cells[games, sides, source] * arrived, 0
        cells[enemy] *= result == p.DEFENDER_WINS
    was.arm[own], was.arm[enemy] = values["arm"], held
    changed = (was.kind != now.kind) & now.stands & acting[:, None, None]
    if seat is not None:
        changed[:, 1 - seat] = False
    old, new = was.kind[at := changed.nonzero()], now.kind[at]
    kind = np.select([new > p.MARSHAL, new > old], [_CONVERSION, _PROMOTION], _DEMOTION)
    yield at[0], was.rows(kind, *at)[1] | {"becomes": new, "turn": after["public"]["moves"][at[0]]}
    at = (was.stands & ~now.stands).nonzero()
    yield at[0], was.rows(_REMOVAL, *at)[1] | {"turn": after["public"]["moves"][at[0]]}


def _bluffs(
    was: _Boards, games: Array, sides: Array, posts: Array, arm: Array, kind: Array
) -> Array:
    """For an officer that steps beside revealed enemy officers: whether all of them beat it."""
    links = board.NEIGHBOURS[was.board, posts]
    beside = games[:, None], 1 - sides[:, None], links.clip(0)
    theirs, arms = was.kind[beside], (was.arm[beside] - arm[:, None]) % 3
    faced = (links >= 0) & (was.marks[beside] & s.REVEALED != 0) & _officer(theirs)
    beaten = p.OUTCOMES[0, arms, kind[:, None], theirs] == p.DEFENDER_WINS
    return np.where(faced.any(axis=1) & _officer(kind), (beaten | ~faced).all(axis=1), -1)


def _officer(kinds: Array) -> Array:
    return (kinds >= p.LIEUTENANT) & (kinds <= p.MARSHAL)
