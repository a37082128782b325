"""The command line that a report gives for repeating its experiment."""

from collections.abc import Mapping
from typing import Any


def rule_flags(rules: Mapping[str, Any]) -> list[str]:
    """The `--rule` flags that set these options."""
    return [word for name in rules for word in ("--rule", f"{name}={str(rules[name]).lower()}")]
