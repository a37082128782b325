"""A typed line as words, whatever its letter case, width and separators."""

import re
import unicodedata

_SIGNS = str.maketrans("♠♥♦♣、。", "shdc  ", "\ufe0f\ufeff")


def words_of(line: str) -> list[str]:
    text = unicodedata.normalize("NFKC", line).lower().translate(_SIGNS)
    words = re.findall(r"[^\s,_>-]+", text)
    # Only between two words: `as` is also the ace of spades.
    joined = len(words) > 2 and words[-2] in ("to", "as") and words[-3] != "appoint"
    return [*words[:-2], words[-1]] if joined else words
