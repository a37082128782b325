"""A game's deals and its length, for exact solvers and OpenSpiel."""

from collections.abc import Sequence
from typing import Any, ClassVar

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.envs.parts.base import GamePart


class Chance(GamePart):
    typical_decisions: ClassVar[int]  # in one game, to size a share of work
    small_presets: ClassVar[tuple[str, ...]] = ()  # that can be solved exactly

    def chance_outcomes(self, drawn: Sequence[int]) -> list[int]:
        """The equally likely outcomes of the deal's next draw, or none once it is complete.

        How many there are must depend only on how many have been drawn.
        """
        raise InputError(f"{self.name} does not list its chance outcomes")

    def start_after(self, drawn: Sequence[int]) -> dict[str, Any]:
        """The reset options for a complete deal from `chance_outcomes`."""
        raise NotImplementedError

    def reshuffle(self, states: Array) -> None:
        """Draw anew, by each game's `stream`, whatever chance has in store and nobody has seen.

        A game in which chance acts only in the deal has nothing to do.
        """

    @property
    def most_decisions(self) -> int:
        """No game has more."""
        return 32 * self.typical_decisions

    @property
    def small(self) -> bool:
        """Whether it has so few information states that they recur from deal to deal."""
        return False
