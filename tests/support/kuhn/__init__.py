"""Kuhn poker: a third game that the package knows nothing of. Importing this registers it.

Each of two players antes 1 and gets one of three cards. They pass or bet 1 in turn. A bet that is
not called wins, and otherwise the higher card does. Here only winning counts, and not the pot.
"""

from hiddenranks._play.registry import PRESENTERS
from hiddenranks.agents.registry import AGENTS
from hiddenranks.envs.registry import GAMES, Listing
from kuhn.agents import KUHN_AGENTS
from kuhn.game import Kuhn
from kuhn.presenter import KuhnPresenter


def register():
    GAMES["kuhn"] = Listing(lambda: Kuhn, "kuhn.game:env")
    AGENTS["kuhn"] = KUHN_AGENTS
    PRESENTERS["kuhn"] = KuhnPresenter()


register()
