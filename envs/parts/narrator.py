"""A game in plain sentences, from which prompts are built."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hiddenranks._common.words import Words
from hiddenranks.envs.parts.base import Event, View

_COMMA = Words(", ", "，")
_GAP = Words(" ", "")


class Narrator:
    """For one game's rules, in one language. It is handed only what one seat knows.

    This one serves any game, with its `describe` and the fields of its events.
    """

    def __init__(self, language: str, describe: Callable[[View], str]) -> None:
        self.language = language
        self._describe = describe

    def rules(self, typed: bool = True) -> str:
        """Those in force, which are the same for every seat.

        If moves are `typed`, they also give the notation, and spell out what a picture would show.
        """
        return ""

    def tell(self, event: Event, seat: int) -> str:
        """An event of that seat's history, or nothing if it is not worth a sentence."""
        _, *facts = (f"{key}={value}" for key, value in event.items() if value is not None)
        return " ".join([event["event"], *facts])

    def position(self, view: View, public: Any, me: Any) -> str:
        """Where the game stands. `view` is made of the two records."""
        return self._describe(view)

    def task(self, view: View, public: Any) -> str:
        """What the seat is to decide now, and what hangs on it."""
        return ""

    def aids(self, view: View, me: Any, moves: list[list[int]]) -> str:
        """What a careful player would work out about these legal moves."""
        return ""

    def say(self, words: Words, **parts: object) -> str:
        """With its blanks filled."""
        return words.in_language(self.language).format_map(parts)

    def listed(self, items: Iterable[str]) -> str:
        return self.say(_COMMA).join(items)

    def paragraph(self, sentences: Iterable[str]) -> str:
        return self.say(_GAP).join(filter(None, sentences))

    def rulebook(self, folder: Path, **facts: object) -> str:
        """The folder's Jinja template `rules.LANGUAGE.txt`, filled in."""
        import jinja2  # Importing the environments must stay quick.

        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folder),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        return environment.get_template(f"rules.{self.language}.txt").render(facts).strip()
