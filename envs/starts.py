"""Fixed starts, as `reset(options=...)` gives them."""

import os
import zlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, unknown, user_path, whole
from hiddenranks.envs import ids, start_files
from hiddenranks.envs.game import Game, Start
from hiddenranks.envs.registry import GAMES

_MOST_STARTS = 100_000
_SUFFIXES = ".json", ".jsonl", ".jql", ".txt"


def start_in(game: Game, options: object) -> Start | None:
    """The start that these options fix, or None. Other keys are ignored."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, not {brief(options)}")
    given, ours = [], game.start_options
    for key, value in options.items():
        if key in ours:
            given += [] if value is None else [(key, value)]
        elif get_close_matches(str(key).lower()[:80], ours, 1, 0.75) or _starts_any_game(key):
            # PettingZoo requires unknown options to pass, but a typo must not deal at random.
            raise InputError(unknown(f"{game.name} reset option", key, ours))
    if len(given) > 1:
        raise InputError(f"give {' or '.join(ours)}, not both")
    return game.checked_start(*given[0]) if given else None


def _starts_any_game(key: object) -> bool:
    return any(key in listing.load().start_options for listing in GAMES.values())


def starts_in(game: Game, options: Sequence[object]) -> Start | None:
    """The same for a batch, with each game's own options."""
    if all(each is options[0] for each in options):
        return start_in(game, options[0])
    starts = [start_in(game, each) for each in options]

    def start(states: Array, which: Array) -> None:
        for index, number in enumerate(which.tolist()):
            if own := starts[number]:
                own(states, which[index : index + 1])

    return start if any(starts) else None


class FixedStarts:
    """What deals begin from, in turn. Each has been tried, so a bad one stops nothing midway."""

    def __init__(self, game: Game, given: Any) -> None:
        if isinstance(given, str | os.PathLike):
            found = game.starts_in_files(_files_in(user_path(given)))
        elif isinstance(given, Sequence | np.ndarray):
            found = []
            for index, each in enumerate(given[: _MOST_STARTS + 1]):
                with files.blaming(place := f"starts[{index}]"):
                    found.append(start_files.as_options(each, game.start_options))
                found[-1][start_files.PLACE] = place
        else:
            raise InputError(f"starts are a list, a file or a folder, not {brief(given)}")
        whole("the number of starts", len(found), 1, _MOST_STARTS)
        self._game, self._options, states, total = game, found, game.new_states(1), 0
        for number, options in enumerate(found):
            with files.blaming(options.pop(start_files.PLACE, given)):
                self.begin(states, np.array([number]))
            total = zlib.crc32(repr(game.start_of(states[0])).encode(), total)
        self.identity = f"{len(found)} starts, {total:08x}"

    def begin(self, states: Array, deals: Array) -> None:
        """The first games of `states`, which have been seeded, as these deals."""
        for deal in np.unique(deals).tolist():
            if (start := start_in(self._game, self._options[deal % len(self._options)])) is None:
                raise InputError("it fixes nothing")
            start(states, np.flatnonzero(deals == deal))
        self._game.loops.identify(states, ids.new_key())


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(x for x in path.iterdir() if x.suffix.lower() in _SUFFIXES and x.name[0] != ".")
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}")
    return found
