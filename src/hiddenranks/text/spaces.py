"""The space of prompts and replies."""

import string
from typing import Any

from gymnasium import spaces

_SAMPLED = list(string.ascii_lowercase + string.digits + " ")
_SAMPLE_LENGTH = 8


class AnyText(spaces.Space[str]):
    """Every string. Gymnasium's `Text` has a fixed alphabet, and a reply may use any character."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(self.np_random.choice(_SAMPLED, _SAMPLE_LENGTH))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"
