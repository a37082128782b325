"""Fixed starts, as `reset(options=...)` gives them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, unknown
from hiddenranks.envs.game import Game, Start
from hiddenranks.envs.registry import GAMES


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
