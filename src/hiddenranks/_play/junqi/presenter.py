"""Junqi behind the table's interface."""

from typing import Any, ClassVar

from hiddenranks._common.words import Words
from hiddenranks._play.junqi import deployment, guesses, prompts, story
from hiddenranks._play.presenter import Presenter, State
from hiddenranks.envs.junqi.options import PRESETS, Options
from hiddenranks.envs.junqi.render.view import geometry, has_arms
from hiddenranks.envs.junqi.state import MOVE, PLACE
from hiddenranks.envs.junqi.text.notation import ARM_WORDS, KIND_WORDS
from hiddenranks.envs.parts.base import View


class JunqiPresenter(Presenter):
    reasons = story.REASONS
    shared_win = Words("The game is drawn.", "和棋。")
    deployment: ClassVar = deployment
    port = 8720
    names: ClassVar = {"arms": ARM_WORDS, "kinds": KIND_WORDS}
    page_rules: ClassVar = {"deployment": "players"}  # as at a real table (J4)
    other_rules: ClassVar = page_rules | {"idle_result": "draw"}
    reason_parts = staticmethod(story.reason_parts)
    follow = staticmethod(guesses.follow)
    checked_guess = staticmethod(guesses.checked_guess)
    proof = staticmethod(guesses.proof)
    who = staticmethod(story.who_is)
    story = staticmethod(story.lines)
    forecast = staticmethod(prompts.forecast)

    def is_picking(self, view: View) -> bool:
        return view["choice"] is None

    def is_halfway(self, state: State, seat: int | None) -> bool:
        return seat is not None and state.seats[seat].phase in (MOVE, PLACE)

    def clock(self, state: State, moments: int) -> int:
        return int(state.public.moves)

    def may_hide_a_choice(self, before: View, after: View) -> bool:
        """Choices follow a death, and the opponent's may come after the person's own."""
        if before["deploying"]:
            return True
        return before["choice"] is not None or len(after["pieces"]) < len(before["pieces"])

    def board(self, view: View) -> dict[str, Any]:
        shape = view["width"], view["field"]
        return geometry(*shape) | {"has_arms": has_arms(*shape)}

    def presets(self) -> dict[str, dict[str, Any]]:
        options = {name: Options.parse({"preset": name}) for name in PRESETS}
        return {name: each.model_dump(exclude={*self.page_rules}) for name, each in options.items()}
