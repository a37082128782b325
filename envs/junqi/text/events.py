"""What a side sees of each decision (J19). Posts are numbered as red numbers them.

A fight's consequences may take one decision or several. They give the same events in the same order
either way, so that nothing shows whether the other side had a choice.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import Fields
from hiddenranks.envs.junqi import state as s
from hiddenranks.envs.junqi.pieces import ATTACKER_WINS, DEFENDER_WINS, NO_FIGHT, RED, SIDE_NAMES
from hiddenranks.envs.junqi.render.view import ARMS, KINDS, RESULTS, as_red
from hiddenranks.envs.parts.base import Event

OPENING_KEYS = "seat", "pieces", "deploying", "round", "to_move", "last", "idle", "losses", "choice"
_OFFERS = "bomb", "mine", "mobile_flag", None


def events(before: Any, action: int, after: Any, seat: int | None) -> Iterator[Event]:
    before, after = Fields(before), Fields(after)
    public, actor = after.public, before.actor
    phase = before.seats[actor].phase
    move = public.last[actor] if phase == s.MOVE else None
    if move is not None:
        yield _move(public, after.seats, actor, move)
    elif seat in (actor, None):
        yield _choice(public, before.seats[actor], action)
    if phase == s.PLACE and not public.deploying:
        yield {"event": "battle"}
    if phase in (s.PICK, s.PLACE):
        return
    sides = (actor, 1 - actor) if seat is None else (seat,)
    if move is not None and move.outcome and public.rules.marshal_shows_flag:
        yield from _shown(public, before.seats[sides[0]], after.seats[sides[0]])
    for side in sides:
        was, now = before.seats[side], after.seats[side]
        kinds = _moved(public, was.kind, move, side == actor, side == actor)
        for post in ((kinds != now.kind) & (now.kind != 0)).nonzero()[0]:
            yield _at("change", public, side, side, post) | {"kind": KINDS[now.kind[post]]}
        for post in ((kinds != 0) & (now.kind == 0)).nonzero()[0]:
            yield _at("removal", public, side, side, post)
        if seat is not None:
            enemies = _moved(public, was.enemy, move, side == actor, side != actor)
            for post in ((enemies != 0) & (now.enemy == 0)).nonzero()[0]:
                yield _at("removal", public, side, 1 - side, post)


def _at(event: str, public: Any, viewer: int, owner: int, post: Any) -> Event:
    return {"event": event, "side": SIDE_NAMES[owner], "post": as_red(public, viewer, post)}


def _move(public: Any, seats: Any, side: int, move: Any) -> Event:
    """A fight shows its survivor's arm (J8)."""
    survivor = {ATTACKER_WINS: side, DEFENDER_WINS: 1 - side}.get(move.outcome)
    return {
        "event": "move",
        "side": SIDE_NAMES[side],
        "source": as_red(public, side, move.source),
        "target": as_red(public, side, move.target),
        "fight": RESULTS[move.outcome],
        "arm": None if survivor is None else ARMS[seats[survivor].fighter.arm],
    }


def _choice(public: Any, me: Any, action: int) -> Event:
    side, option = int(me.side), action - int(public.rules.posts)
    event = _at(s.PHASES[me.phase], public, side, side, action)
    if me.phase == s.PLACE:
        return event | {"arm": ARMS[me.subject_arm], "kind": KINDS[me.subject_kind]}
    if me.phase == s.OFFER:
        return {"event": "offer", "side": SIDE_NAMES[side], "kind": _OFFERS[option]}
    return event | {"post": None} if option == s.DECLINE else event


def _shown(public: Any, was: Any, now: Any) -> Iterator[Event]:
    flags = np.flatnonzero(now.marks & ~was.marks & s.SHOWN)
    for post in flags if now.side == RED else flags[::-1]:
        owner = now.side if now.kind[post] else 1 - now.side
        arm = ARMS[now.arm[post] | now.enemy[post]]
        yield _at("flag_shown", public, now.side, owner, post) | {"arm": arm}


def _moved(public: Any, army: Array, move: Any, viewer_moved: bool, its_move: bool) -> Array:
    """One army's entries in a seat's record, after the move alone."""
    if move is None:
        return army
    army, posts = army.copy(), np.array([move.source, move.target])
    source, target = posts if viewer_moved else public.rules.posts - 1 - posts
    if its_move:
        army[source], army[target] = 0, army[source] * (move.outcome in (NO_FIGHT, ATTACKER_WINS))
    elif move.outcome != DEFENDER_WINS:
        army[target] = 0
    return army
