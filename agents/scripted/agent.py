"""The scripted baselines: each is a style, played by its game's compiled `choose`."""

import functools
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.compiled import CompiledAgent, Player, compile_player
from hiddenranks.envs.game import GAMES, Game
from hiddenranks.envs.jit.decorators import kernel, named


class _Script(NamedTuple):
    styles: dict[str, bytes]  # each is one record
    dtype: np.dtype[Any]
    player: Player


@functools.cache
def _script(game: str) -> _Script:
    module: Any = import_module(f"hiddenranks.agents.scripted.{game}")

    @named(game, kernel)
    def decide(style: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        return int(module.choose(style[0], public, me, legal, key))

    styles = {}
    for name, values in module.STYLES.items():
        style = np.zeros(1, module.STYLE)
        for field, value in values.items():
            style[field] = value
        styles[name] = style.tobytes()
    return _Script(styles, module.STYLE, compile_player(game, "script", decide))


def styles_of(game: str) -> list[str]:
    return list(_script(game).styles)


class ScriptedAgent(CompiledAgent):
    mode = "scripted"

    def _check(self, game: Game) -> None:
        if self.name not in _script(game.name).styles:
            plays = " and ".join(other for other in GAMES if self.name in styles_of(other))
            raise InputError(
                f"{self.name!r} plays only {plays}; "
                f"for {game.name} choose from: {', '.join(styles_of(game.name))}"
            )

    def _player(self, game: Game) -> tuple[Player, Any]:
        script = _script(game.name)
        # A script may take notes in its style, so no two calls share one.
        return script.player, np.frombuffer(bytearray(script.styles[self.name]), script.dtype)

    def _in_sequence(self, settings: Any) -> Any:
        if "in_sequence" in settings.dtype.names:
            settings["in_sequence"] = True
        return settings
