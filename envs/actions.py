"""Users' actions: checking their form, and saying why one is refused."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import IllegalActionError, InputError, as_integer, brief
from hiddenranks.envs.game import Game
from hiddenranks.envs.results import deny_forfeiter

INT64 = np.dtype(np.int64)
ILLEGAL = ("raise", "forfeit")  # what an illegal action may do


def action_number(action: Any) -> int | None:
    """A whole number, or an array of just one, as a model gives for a batch of one. Else None."""
    if isinstance(action, np.ndarray) and action.size == 1:
        action = action.reshape(())[()]
    return as_integer(action)


def action_array(actions: Any, count: int) -> Array:
    """A user's actions as `count` int64s that a kernel can take. They may yet be illegal."""
    if type(actions) is not np.ndarray:
        try:
            actions = np.asarray(actions)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"actions must be an array, not {brief(actions)}") from None
    given: Array = actions
    if given.shape != (count,):
        if given.shape != (count, 1):
            raise InputError(f"actions must have shape ({count},), not {given.shape}")
        given = given[:, 0]
    if given.dtype is INT64 and given.flags.carray:
        return given
    if given.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be whole numbers, not {given.dtype}")
    return given.astype(np.int64)


def whole_numbers(values: Any) -> Array | None:
    """As int64s, in any shape. None if they are something else."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):
        return None
    return array.astype(np.int64) if array.dtype.kind in "iu" or not array.size else None


def chosen_games(choice: Any, count: int, what: str, by_number: bool) -> Array:
    """The numbers of the games that a user picks with booleans or, if allowed, with numbers."""
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        if (flags := np.asarray(choice)).dtype == np.bool_ and flags.shape == (count,):
            return np.flatnonzero(flags)
    numbers = whole_numbers(choice) if by_number else None
    if numbers is None or numbers.ndim != 1 or ((numbers < 0) | (numbers >= count)).any():
        other = f"a list of numbers from 0 to {count - 1}, or " * by_number
        raise InputError(f"{what} must be {other}{count} booleans, not {brief(choice)}")
    return numbers


def legal_actions(state: Any) -> list[int]:
    flags = np.unpackbits(state["legal"].astype("<i8").view(np.uint8), bitorder="little")
    return np.flatnonzero(flags).tolist()


def legal_masks(game: Game, states: Array, which: Array | slice) -> Array:
    words = states["legal"][which].astype("<i8").view(np.uint8)
    return np.unpackbits(words, axis=1, count=game.num_actions, bitorder="little").view(np.bool_)


def why_not(game: Game, state: Any, action: object) -> str:
    if (number := action_number(action)) is None:
        return "an action is a whole number"
    if not 0 <= number < game.num_actions:
        return f"actions run from 0 to {game.num_actions - 1}"
    return game.why_illegal(state["public"], state["seats"][state["actor"]], number)


def refusal(game: Game, state: Any, action: object, where: str = "") -> IllegalActionError:
    """The error for an action that the actor of `state` may not play."""
    number, seat = action_number(action), int(state["actor"])
    known = number is not None and 0 <= number < game.num_actions
    name = f" That action is `{game.action_name(seat, number or 0)}`." if known else ""
    return IllegalActionError(
        f"{where}player_{seat} cannot play {brief(action)}: "
        f"{why_not(game, state, action)}.{name} Legal actions: {legal_actions(state)}"
    )


def forfeit(game: Game, states: Array, agents: Sequence[str] = ()) -> None:
    """End the first game as its actor's loss. With a name for each seat, as that agent's loss."""
    seat = int(states["actor"][0])
    game.loops.play(states, np.zeros(1, np.int64), np.full(1, -1, np.int64))
    deny_forfeiter(states, seat, agents)
