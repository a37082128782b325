"""Republic behind the table's interface."""

from typing import Any, ClassVar

from hiddenranks._play.presenter import Presenter
from hiddenranks._play.republic import prompts, story
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.options import PRESETS, Options
from hiddenranks.envs.republic.state import SETTLE
from hiddenranks.envs.republic.text import notation, repairs


class RepublicPresenter(Presenter):
    reasons = story.REASONS
    port = 8710
    names: ClassVar = {"offices": notation.OFFICE_WORDS}
    other_rules: ClassVar = {"challenges": True}
    reason_parts = staticmethod(story.reason_parts)
    who = staticmethod(story.who_is)
    story = staticmethod(story.lines)
    forecast = staticmethod(prompts.forecast)

    def aids(self, game: Game, view: View, legal: list[int]) -> dict[str, Any]:
        return repairs.aids(view, legal, bool(game.rule_values()["dismiss_new_card"]))

    def hint_spoils(self, game: Game) -> bool:
        return bool(game.rule_values()["challenges"])

    def may_take_back(self, view: View, action: int) -> bool:
        """Not in a repair, where being allowed to settle tells that the court fits (R14)."""
        return view["phase"] == "dismiss" and action < SETTLE

    def presets(self) -> dict[str, dict[str, Any]]:
        keys = {"preset", *PRESETS["tiny"]}
        return {name: Options.parse({"preset": name}).model_dump(include=keys) for name in PRESETS}
