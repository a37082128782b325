"""The package's own recipes and hyperparameters, which are files under `configs/`."""

import sys
import tomllib
from pathlib import Path
from typing import Any

CONFIGS = Path(sys.modules["hiddenranks"].__path__[0], "configs")


def shipped_defaults(name: str) -> dict[str, Any]:
    """The values in `configs/defaults/NAME.toml`."""
    return tomllib.loads((CONFIGS / "defaults" / f"{name}.toml").read_text("utf-8"))
