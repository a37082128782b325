"""Reinforcement learning for two hidden-information games, Republic and Junqi."""

from pathlib import Path
from typing import TYPE_CHECKING

from hiddenranks._common.lazy import lazy_exports as _lazy_exports
from hiddenranks._common.version import __version__ as __version__
from hiddenranks._interrupts import quiet_in_commands as _quiet_in_commands
from hiddenranks._registration import register as _register

if TYPE_CHECKING:
    from hiddenranks import agents, envs, eval, text, train
else:
    __getattr__ = _lazy_exports(
        __name__,
        agents="hiddenranks.agents:",
        envs="hiddenranks.envs:",
        eval="hiddenranks.eval:",
        text="hiddenranks.text:",
        train="hiddenranks.train:",
    )

__all__ = ["agents", "envs", "eval", "text", "train"]

_parent = Path(__file__).resolve().parents[1]
if _parent.name == "src":  # In a checkout, envs/, agents/, ... sit beside src/.
    __path__.insert(0, str(_parent.parent))

_quiet_in_commands()
_register()
