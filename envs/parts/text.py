"""A game in words, for people and language models."""

from abc import abstractmethod
from typing import Any, ClassVar

from hiddenranks._common.errors import one_of
from hiddenranks.envs.parts.base import GamePart, View
from hiddenranks.envs.parts.narrator import Narrator


class Text(GamePart):
    seat_names: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def describe(self, view: View) -> str:
        """A view, as text."""

    @abstractmethod
    def why_illegal(self, public: Any, me: Any, action: int) -> str:
        """The rule that an action within range breaks."""

    def action_name(self, seat: int, action: int) -> str:
        return str(action)

    def parse(self, view: View, words: list[str]) -> list[int]:
        """The actions that some words name, legal or not."""
        names = [self.action_name(view["seat"], each) for each in range(self.num_actions)]
        return [names.index(one_of("action", " ".join(words), names))]

    def notation_help(self) -> str:
        """How a person types the actions that these rules have."""
        return "An action is typed as its number."

    def narrator(self, language: str) -> Narrator:
        """For prompts. `language` is one of `LANGUAGES`."""
        return Narrator(language, self.describe)

    def seat_name(self, seat: int) -> str:
        return self.seat_names[seat] if self.seat_names else f"seat {seat}"
