"""Reinforcement learning for two hidden-information games, Republic and Junqi."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from hiddenranks._interrupts import quiet_in_commands as _quiet_in_commands
from hiddenranks._registration import register as _register

__version__ = "0.2.0"
__all__ = ["agents", "envs", "eval", "train"]

_parent = Path(__file__).resolve().parents[1]
if _parent.name == "src":  # In a checkout, envs/, agents/, ... sit beside src/.
    __path__.insert(0, str(_parent.parent))

_quiet_in_commands()
_register()


def __getattr__(name: str) -> ModuleType:
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
