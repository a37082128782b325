"""Actions as words: one notation for the terminal, tables, errors and agents."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import IllegalActionError, InputError, brief
from hiddenranks.envs.actions import legal_actions, legal_masks, why_not
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import NOBODY

_LONGEST = 200  # characters
_FIRST = np.zeros(1, np.int64)

_SIGNS = str.maketrans("♠♥♦♣、。", "shdc  ", "\ufe0f\ufeff")


def words_of(line: str) -> list[str]:
    """Whatever its letter case, width and separators."""
    text = unicodedata.normalize("NFKC", line).lower().translate(_SIGNS)
    words = re.findall(r"[^\s,_>-]+", text)
    # Only between two words: `as` is also the ace of spades.
    joined = len(words) > 2 and words[-2] in ("to", "as") and words[-3] != "appoint"
    return [*words[:-2], words[-1]] if joined else words


def spell(game: Game, seat: int, actions: Iterable[int]) -> str:
    return " ".join([game.action_name(seat, action) for action in actions])


def near(text: str, choices: Iterable[str]) -> str:
    """The end of a refusal, which names the choices most like `text`."""
    spelled = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(text, spelled, 3, 0.55)
    return f"; the nearest: {', '.join(spelled[each] for each in close)}" if close else ""


def in_english(words: list[str], glossary: Mapping[str, str]) -> list[str]:
    """With the glossary's Chinese terms translated. They need no spaces round them."""
    text = " ".join(words)
    for chinese, english in glossary.items():
        text = text.replace(chinese, f" {english} ")
    return text.split() or words


def legal_moves(game: Game, states: Array) -> list[list[int]]:
    """In the first game: each legal action, with the next one if the two make a move."""
    firsts = legal_actions(states[0])
    if not (firsts and game.begins_move(states[0])):
        return [[action] for action in firsts]
    begun = game.copies(states, np.zeros(len(firsts), np.int64))
    game.loops.play(begun, np.arange(len(firsts)), np.array(firsts))
    rows, seconds = legal_masks(game, begun, slice(None)).nonzero()
    moves: list[list[int]] = np.column_stack([np.take(firsts, rows), seconds]).tolist()
    return moves


def move_names(game: Game, states: Array, moves: Iterable[list[int]]) -> list[str]:
    """Of the first game's `legal_moves`. A move that has been begun is named whole."""
    (first_half,) = game.return_to_start_of_move(game.copies(states, _FIRST)).tolist()
    begun = [] if first_half == NOBODY else [first_half]
    seat = int(states["actor"][0])
    return [spell(game, seat, begun + move) for move in moves]


def _after(game: Game, states: Array, action: int) -> Array:
    after = game.copies(states, _FIRST)
    game.loops.play_one(after, action)
    return after


def actions_named(game: Game, states: Array, text: object) -> list[int]:
    """They are legal in the first game. A refusal tells its actor nothing that it does not know."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise InputError(f"an action is text of at most {_LONGEST} characters, not {brief(text)}")
    seat, words = int(states["actor"][0]), words_of(text)
    try:
        if not words:
            raise InputError("it is empty")
        actions = game.parse(game.view_from(states[0], seat), words)
        if len(actions) > 1 + game.begins_move(states[0]):
            raise InputError("give one decision at a time")
        for index, action in enumerate(actions):
            state = (_after(game, states, actions[0]) if index else states)[0]
            if action not in legal_actions(state):
                raise InputError(why_not(game, state, action))
    except InputError as error:
        names = [spell(game, seat, each) for each in legal_moves(game, states)]
        cause = re.split("; the nearest|; did you mean", str(error))[0]
        hint = near(" ".join(words), names) or f"; for example: {', '.join(names[:3])}"
        raise IllegalActionError(
            f"player_{seat} cannot play {brief(text)}: {cause}{hint}"
        ) from None
    return actions
