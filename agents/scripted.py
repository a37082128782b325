"""A scripted baseline: one style, played by its game's script."""

import functools
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import AgentLoops, CompiledAgent, compile_loops
from hiddenranks.agents.offer import Script
from hiddenranks.agents.registry import agents_of, not_offered
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.protocol import Traits
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import kernel, named
from hiddenranks.envs.jit.structs import dtype_of


class ScriptedAgent(CompiledAgent):
    """Its name is that of its style."""

    traits = Traits("scripted", stateless=True, games_at_once=1 << 13, decisions_per_job=1 << 18)

    def __init__(self, name: str, seed: int) -> None:
        super().__init__(name, seed)
        self.is_pure = name != "random"

    def check_game(self, game: Game) -> None:
        script = agents_of(game.name).script
        if script is None or self.name not in script.styles:
            raise not_offered(self.name, game)

    def _loops(self, game: Game) -> AgentLoops:
        return _loops_of(type(game))

    def _settings(self, game: Game, in_sequence: bool) -> Array:
        # A script may take notes in its style, so no two calls share one.
        dtype, style = _style(game.name, self.name, in_sequence)
        return np.frombuffer(bytearray(style), dtype)

    def _policy(self, games: HoldsGames) -> Array:
        if self.is_pure:
            return super()._policy(games)
        masks = legal_masks(games.game, games.raw_states, slice(None))
        uniform: Array = masks / masks.sum(axis=1, keepdims=True)
        return uniform


def _script_of(game: str) -> Script:
    script = agents_of(game).script
    assert script is not None
    return script


@functools.cache
def _loops_of(game: type[Game]) -> AgentLoops:
    choose = _script_of(game.name).choose

    @named(game.name, kernel)
    def decide(style: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        return int(choose(style[0], public, me, legal, key))

    return compile_loops(game, "script", decide)


@functools.cache
def _style(game: str, name: str, in_sequence: bool) -> tuple[np.dtype[Any], bytes]:
    script = _script_of(game)
    style = np.zeros(1, dtype_of(script.style))
    for field, value in script.styles[name].items():
        style[field] = value
    if "in_sequence" in (style.dtype.names or ()):
        style["in_sequence"] = in_sequence
    return style.dtype, style.tobytes()
