"""Both games in OpenSpiel, as `hiddenranks_republic` and `hiddenranks_junqi`.

Importing this registers them. It needs the `openspiel` extra.
"""

import importlib.util

if importlib.util.find_spec("pyspiel") is None:
    raise ImportError("hiddenranks.openspiel needs OpenSpiel: pip install 'hiddenranks[openspiel]'")

from hiddenranks.openspiel.games import register
from hiddenranks.openspiel.players import as_agent, as_policy
from hiddenranks.openspiel.solving import solve

__all__ = ["as_agent", "as_policy", "solve"]

register()
