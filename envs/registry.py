"""The list of games. A game's code loads when it is first made, so this needs no Numba."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from hiddenranks._common.errors import InputError, brief, one_of

if TYPE_CHECKING:
    from hiddenranks.envs.game import Game


class Listing(NamedTuple):
    load: Callable[[], type["Game"]]
    pettingzoo_entry_point: str


def _republic() -> type["Game"]:
    from hiddenranks.envs.republic.game import Republic

    return Republic


def _junqi() -> type["Game"]:
    from hiddenranks.envs.junqi.game import Junqi

    return Junqi


GAMES = {
    "republic": Listing(_republic, "hiddenranks.envs.republic_v0:env"),
    "junqi": Listing(_junqi, "hiddenranks.envs.junqi_v0:env"),
}


def game_name(name: object) -> str:
    """A game's name as a user typed it, checked."""
    return one_of("game", name, GAMES)


def make_game(name: object, rules: Mapping[str, Any] | None = None) -> "Game":
    if not isinstance(rules, Mapping | None):
        raise InputError(f"rules must be a table of options and values, not {brief(rules)}")
    return GAMES[game_name(name)].load()(rules or {})


def observation_names() -> list[str]:
    """Those that any game has."""
    games = (listing.load() for listing in GAMES.values())
    return list(dict.fromkeys(name for game in games for name in game.kernels.observations))
