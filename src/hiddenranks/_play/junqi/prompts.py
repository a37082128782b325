"""What hangs on a person's move in Junqi."""

from typing import Any

from hiddenranks._play.presenter import Forecast
from hiddenranks.envs.game import Game
from hiddenranks.envs.junqi.text import idleness
from hiddenranks.envs.parts.base import View

_WARNING_MOVES = 3


def forecast(game: Game, public: Any, view: View, legal: list[int]) -> Forecast:
    """A warning when the idle clocks are about to end the game."""
    due = idleness.deadline(view)
    if view["choice"] or due.moves > _WARNING_MOVES:
        return Forecast([], {})
    idle_result = game.options.model_dump()["idle_result"]
    wins_by_waiting = idle_result == "loss" and not due.is_own
    return Forecast([idleness.warning(due, idle_result)], {"must_attack": not wins_by_waiting})
