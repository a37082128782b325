"""Republic behind the table's interface."""

from typing import Any, ClassVar

from hiddenranks._play.presenter import Presenter
from hiddenranks._play.republic import repairs, story
from hiddenranks.envs.republic.options import PRESETS, Options


class RepublicPresenter(Presenter):
    reasons = story.REASONS
    names: ClassVar = {"offices": story.OFFICE_WORDS}
    other_rules: ClassVar = {"challenges": True}
    events = staticmethod(story.events)
    reason_parts = staticmethod(story.reason_parts)
    who = staticmethod(story.who_is)
    aids = staticmethod(repairs.aids)

    def presets(self) -> dict[str, dict[str, Any]]:
        keys = {"preset", *PRESETS["tiny"]}
        return {name: Options.parse({"preset": name}).model_dump(include=keys) for name in PRESETS}
