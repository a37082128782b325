"""A scripted baseline: one style, played by its game's script."""

import functools
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import CompiledAgent, Player, compile_player
from hiddenranks.agents.registry import agents_of, not_offered
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import kernel, named
from hiddenranks.envs.jit.structs import dtype_of


@functools.cache
def _compile(game: type[Game]) -> tuple[Player, np.dtype[Any], dict[str, bytes]]:
    script = agents_of(game.name).script
    assert script is not None
    choose = script.choose

    @named(game.loops.name, kernel)
    def decide(style: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        return int(choose(style[0], public, me, legal, key))

    dtype, styles = dtype_of(script.style), {}
    for name, values in script.styles.items():
        style = np.zeros(1, dtype)
        for field, value in values.items():
            style[field] = value
        styles[name] = style.tobytes()
    return compile_player(game, "script", decide), dtype, styles


class ScriptedAgent(CompiledAgent):
    mode = "scripted"

    def __init__(self, name: str, seed: int) -> None:
        super().__init__(name, seed)
        self._pure = name != "random"

    def _check(self, game: Game) -> None:
        script = agents_of(game.name).script
        if script is None or self.name not in script.styles:
            raise not_offered(self.name, game)

    def _player(self, game: Game) -> tuple[Player, Any]:
        player, dtype, styles = _compile(type(game))
        # A script may take notes in its style, so no two calls share one.
        return player, np.frombuffer(bytearray(styles[self.name]), dtype)

    def _policy(self, game: Game, states: Array, which: Array) -> Array:
        if self._pure:
            return super()._policy(game, states, which)
        masks = legal_masks(game, states, which)
        uniform: Array = masks / masks.sum(axis=1, keepdims=True)
        return uniform

    def _in_sequence(self, settings: Any) -> Any:
        if "in_sequence" in settings.dtype.names:
            settings["in_sequence"] = True
        return settings
