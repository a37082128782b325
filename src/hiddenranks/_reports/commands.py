"""The command line that a report gives for repeating its experiment."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def rule_flags(rules: Mapping[str, Any]) -> list[str]:
    """The `--rule` flags that set these options."""
    return [word for name in rules for word in ("--rule", f"{name}={_typed(rules[name])}")]


def _typed(value: object) -> str:
    """A list has no brackets, which some shells would take for a pattern."""
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(_typed, value))
    return str(value).lower()
