"""A scripted baseline: one style, played by its game's script."""

import functools
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import AgentLoops, CompiledAgent
from hiddenranks.agents.offer import Script
from hiddenranks.agents.registry import agents_of, not_offered
from hiddenranks.agents.styles import SCRIPT_TRAITS, loops_of, style_record
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game


class ScriptedAgent(CompiledAgent):
    """Its name is that of its style."""

    traits = SCRIPT_TRAITS

    def __init__(self, name: str, seed: int) -> None:
        super().__init__(name, seed)
        self.is_pure = name != "random"

    def check_game(self, game: Game) -> None:
        script = agents_of(game.name).script
        if script is None or self.name not in script.styles:
            raise not_offered(self.name, game)

    def _loops(self, game: Game) -> AgentLoops:
        return loops_of(type(game), "script", _script_of(game.name).choose)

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
def _style(game: str, name: str, in_sequence: bool) -> tuple[np.dtype[Any], bytes]:
    script = _script_of(game)
    style = style_record(script.style, script.styles[name])
    if "in_sequence" in (style.dtype.names or ()):
        style["in_sequence"] = in_sequence
    return style.dtype, style.tobytes()
