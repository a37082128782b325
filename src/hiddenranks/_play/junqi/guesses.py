"""A person's notes on enemy pieces, and what the rules alone prove about those."""

from typing import Any

from hiddenranks._common.errors import InputError, one_of
from hiddenranks._play.presenter import Guess, Guesses, SeatRecord
from hiddenranks.envs.junqi.beliefs.knowledge import possible_kinds
from hiddenranks.envs.junqi.board import ROWS
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.parts.base import View

_CHOICES = {"arm": ARM_NAMES, "kind": KIND_NAMES}


def _enemies(view: View) -> dict[int, dict[str, Any]]:
    """By post."""
    own = SIDE_NAMES[view["seat"]]
    return {piece["post"]: piece for piece in view["pieces"] if piece["side"] != own}


def _still_open(guess: Guess, piece: dict[str, Any]) -> Guess:
    """Without what has been shown of the piece."""
    return {key: value for key, value in guess.items() if not piece[key]}


def _enemy_on(view: View, post: int) -> dict[str, Any]:
    piece = _enemies(view).get(post)
    if piece is None:
        raise InputError("there is no enemy piece on that post")
    return piece


def follow(guesses: Guesses, before: View, after: View) -> Guesses:
    if not guesses:
        return guesses
    moved = dict(guesses)
    if after["moves"] > before["moves"]:
        move = after["last"][-1]
        if move["source"] in moved:
            moved[move["target"]] = moved.pop(move["source"])
    enemies = _enemies(after)
    kept = {post: _still_open(moved[post], enemies[post]) for post in enemies if post in moved}
    return {post: guess for post, guess in kept.items() if guess}


def checked_guess(view: View, post: int, guess: Guess) -> Guess:
    piece = _enemy_on(view, post)
    given = [key for key in _CHOICES if guess.get(key)]
    checked: Guess = {key: one_of(key, guess[key], _CHOICES[key]) for key in given}
    return _still_open(checked, piece)


def proof(me: SeatRecord, view: View, post: int) -> list[str]:
    _enemy_on(view, post)  # It refuses any other post.
    own = ROWS * view["width"] - 1 - post if view["seat"] else post
    kinds = possible_kinds(int(me["suspects"][own]))
    return [name for kind, name in enumerate(KIND_NAMES, 1) if kinds >> kind & 1]
