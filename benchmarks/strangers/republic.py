"""A careful player of Republic under the default rules, which never trusts a vote."""

from typing import Any

import numpy as np

from hiddenranks.envs.republic.cards import CARDS, ORDINARY, ROWS, office
from hiddenranks.envs.republic.state import FIRST_DISMISSAL, OPPOSE, SETTLE

_JOKER_WORTH = 19  # It keeps a joker for a row that pays more, until its last turn.
_RUIN = 1000

# By card, row and King. A joker fits everywhere.
_CLASHES = np.zeros((CARDS, ROWS, ORDINARY), bool)
for _card in range(ORDINARY):
    _offices = np.array([office(_card, king) for king in range(ORDINARY)])
    _CLASHES[_card] = _offices != np.arange(ROWS)[:, None]


def _fines(view: dict[str, Any]) -> Any:
    """For each King, what it would cost to dismiss the cards that contradict it."""
    fines = np.zeros(ORDINARY)
    for row, cards in enumerate(view["board"]):
        fines += view["pay"][row] * _CLASHES[cards, row].sum(axis=0)
    return fines


def _worth(view: dict[str, Any], fines: Any, card: int, row: int) -> float:
    net: float = view["pay"][row] - fines[~_CLASHES[card, row]].min()
    if view["chips"][view["seat"]] + net < 0:
        return net - _RUIN
    plays_again = view["cards_left"] >= len(view["chips"])
    return net - _JOKER_WORTH * (card >= ORDINARY and plays_again)


def _dismissal(view: dict[str, Any]) -> int:
    """A card that contradicts the cheapest of the Kings that fit the new card."""
    fines = _fines(view)
    fines[_CLASHES[view["new_card"], view["new_row"]]] = np.inf
    king = fines.argmin()
    board = enumerate(view["board"])
    return next(int(card) for row, cards in board for card in cards if _CLASHES[card, row, king])


class Careful:
    """It takes the most pay after fines, always settles, and opposes every motion."""

    def act(self, env: Any) -> int:
        view = env.view(env.agent_selection)
        legal = np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()
        if OPPOSE in legal:
            return OPPOSE
        if SETTLE in legal:
            return SETTLE
        if view["phase"] == "dismiss":
            return FIRST_DISMISSAL + _dismissal(view)
        fines = _fines(view)
        return int(max(legal, key=lambda action: _worth(view, fines, *divmod(action, ROWS))))
