"""The scripted members of the populations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.compiled import AgentLoops, CompiledAgent
from hiddenranks.agents.styles import SCRIPT_TRAITS, loops_of, style_record
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import Record


class Rival(CompiledAgent):
    """One style of a game's rival script. Each game has a subclass that names the script."""

    traits = SCRIPT_TRAITS
    policy: Any = None  # It draws among its actions, and does not work out their probabilities.

    game_name: str
    style_type: type[Record]
    script: Any  # a kernel, as `Script.choose`

    def __init__(self, name: str, style: Mapping[str, Any], seed: int) -> None:
        super().__init__(name, seed)
        self._fields = style
        self.style = style_record(self.style_type, style)  # (1,)

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on.

        Args:
            seed: As for `load`.
        """
        super().reseed(seed)
        self.style = style_record(self.style_type, self._fields)

    def check_game(self, game: Game) -> None:
        if game.name != self.game_name:
            raise InputError(f"{self.name!r} plays only {self.game_name}")

    def _loops(self, game: Game) -> AgentLoops:
        return loops_of(type(game), "rival", type(self).script)

    def _settings(self, game: Game, in_sequence: bool) -> Array:
        # A script may take notes in its style, so no two calls share one.
        return np.frombuffer(bytearray(self.style.data), self.style.dtype)
