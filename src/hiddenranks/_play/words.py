"""Text in English and Chinese at once."""

from collections.abc import Sequence
from typing import NamedTuple


class Words(NamedTuple):
    en: str
    zh: str

    def fill(self, **parts: "Words | int | str") -> "Words":
        return Words(
            *(
                text.format_map({k: v[at] if isinstance(v, Words) else v for k, v in parts.items()})
                for at, text in enumerate(self)
            )
        )

    def sentence(self, **parts: "Words | int | str") -> "Words":
        en, zh = self.fill(**parts)
        return Words(en[0].upper() + en[1:], zh)


def named(english: Sequence[str], chinese: str) -> dict[str, Words]:
    pairs = zip(english, chinese.split(), strict=True)
    return {name: Words(name.replace("_", " "), zh) for name, zh in pairs}


def joined(names: Sequence[Words]) -> Words:
    *first, last = (name.en for name in names)
    english = f"{', '.join(first)} and {last}" if first else last
    return Words(english, "、".join(name.zh for name in names))


YOU = Words("you", "你")
