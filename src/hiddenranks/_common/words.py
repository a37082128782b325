"""Text in English and Chinese at once."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Words(NamedTuple):
    """A phrase in both languages. It may have `{blanks}` to fill."""

    en: str
    zh: str

    def in_language(self, language: str) -> str:
        """`language` is one of `LANGUAGES`."""
        return self.en if language == "en" else self.zh

    def fill(self, **parts: "Words | int | str") -> "Words":
        english = {key: each.en if isinstance(each, Words) else each for key, each in parts.items()}
        chinese = {key: each.zh if isinstance(each, Words) else each for key, each in parts.items()}
        return Words(self.en.format_map(english), self.zh.format_map(chinese))

    def fill_some(self, **parts: "Words | int | str") -> "Words":
        """With the other blanks left to be filled later."""
        blanks = {name: f"{{{name}}}" for name in re.findall(r"\{(\w+)\}", self.en + self.zh)}
        return self.fill(**blanks | parts)

    def sentence(self, **parts: "Words | int | str") -> "Words":
        """Filled in, and with a capital letter."""
        en, zh = self.fill(**parts)
        return Words(en[0].upper() + en[1:], zh)


def named(english: Sequence[str], chinese: str) -> dict[str, Words]:
    """Terms by their English names. `chinese` has a word for each, with spaces between."""
    pairs = zip(english, chinese.split(), strict=True)
    return {name: Words(name.replace("_", " "), zh) for name, zh in pairs}


def joined(names: Sequence[Words]) -> Words:
    """A list in prose: "a, b and c"."""
    *first, last = (name.en for name in names)
    english = f"{', '.join(first)} and {last}" if first else last
    return Words(english, "、".join(name.zh for name in names))


LANGUAGES = Words._fields
YOU = Words("you", "你")
