"""Fixed starts, as `reset(options=...)` gives them."""

import functools
import hashlib
import itertools
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, unknown, user_path
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs import ids, start_files
from hiddenranks.envs.game import Game, Start
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.registry import GAMES

_SUFFIXES = ".json", ".jsonl", ".jql", ".txt"
_DRAWN_START = -7  # Other uses of a state's stream fold other numbers in.
_MOST_PARSED = 4096  # starts that are kept ready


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
            listed = game.starts_in_files(_files_in(user_path(given)))
        elif isinstance(given, Sequence | np.ndarray):
            start_files.require_few(len(given))
            listed = _in_list(given, game)
        else:
            raise InputError(f"starts are a list, a file or a folder, not {brief(given)}")
        self._game = game
        self._options = list(itertools.islice(listed, start_files.MOST_STARTS + 1))
        start_files.require_few(len(self._options))
        if not self._options:
            raise InputError("the number of starts must be 1 or more, not 0")

        self._labels = []
        self.written_out: list[dict[str, Any]] = []  # the same starts, as JSON data
        states = game.new_states(2)
        total = 0
        for options in self._options:
            # A start may leave a side to chance. The label's draw is the same for every start.
            game.loops.seed(states[1:], 0, np.zeros(1, np.int64))
            with files.blaming(options.pop(start_files.PLACE, given)):
                _required_start(game, options)(states, np.arange(2))
            total = zlib.crc32(repr(game.start_of(states[0])).encode(), total)
            whole = game.start_of(states[1])
            self._labels.append(label_of(whole))
            self.written_out.append(_given_part(whole, options))
        self.identity = f"{len(self)} starts, {total:08x}"
        _, firsts, which = np.unique(self._labels, return_index=True, return_inverse=True)
        self._first_uses = firsts[which]

    def __len__(self) -> int:
        return len(self._options)

    def label(self, deal: int) -> str:
        """What records call this deal. It is the same for every use of its start."""
        return self._labels[deal % len(self)]

    def first_uses(self, deals: Array) -> Array:
        """For each deal, the number of the first deal with the same start."""
        found: Array = self._first_uses[deals % len(self)]
        return found

    def begin(self, states: Array, deals: Array) -> None:
        """The first games of `states`, which have been seeded, as these deals."""
        for deal in np.unique(deals).tolist():
            start = _required_start(self._game, self._options[deal % len(self)])
            start(states, np.flatnonzero(deals == deal))
        self._game.loops.identify(states, ids.new_key())


def _given_part(whole: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Of a start that is written out in full: without any side that the options leave to chance."""
    part = dict(whole)
    for option, value in whole.items():
        if isinstance(value, dict) and isinstance(options.get(option), Mapping):
            given = lower_keys(options[option])
            part[option] = {key: each for key, each in value.items() if key in given}
    return part


@entry
def _draw_starts(streams: Array, episodes: Array, count: int, out: Array) -> None:
    for game in range(len(streams)):
        key = prng.fold_in(prng.fold_in(streams[game], _DRAWN_START), episodes[game])
        out[game] = int(prng.uniform(key) * count)


def drawn_from(game: Game, starts: Sequence[Mapping[str, Any]]) -> Start:
    """A start that draws one of these for each game, by its deal."""

    @functools.lru_cache(_MOST_PARSED)
    def parsed(index: int) -> Start:
        return _required_start(game, starts[index])

    def start(states: Array, which: Array) -> None:
        drawn = np.empty(len(which), np.int64)
        _draw_starts(states["stream"][which], states["episode"][which], len(starts), drawn)
        for index in np.unique(drawn).tolist():
            parsed(index)(states, which[drawn == index])

    return start


def label_of(start: Mapping[str, Any]) -> str:
    """A short name for a start that is written out in full."""
    return hashlib.blake2b(json.dumps(start, sort_keys=True).encode(), digest_size=8).hexdigest()


def _required_start(game: Game, options: Mapping[str, Any]) -> Start:
    if (start := start_in(game, options)) is None:
        raise InputError("it fixes nothing")
    return start


def _in_list(given: Iterable[Any], game: Game) -> Iterator[dict[str, Any]]:
    for index, each in enumerate(given):
        with files.blaming(place := f"starts[{index}]"):
            options = start_files.as_options(each, game.start_options)
        yield options | {start_files.PLACE: place}


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(x for x in path.iterdir() if x.suffix.lower() in _SUFFIXES and x.name[0] != ".")
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}")
    return found
