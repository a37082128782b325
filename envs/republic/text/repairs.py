"""The arithmetic that a person at a Republic table could do from the board, done for them."""

from typing import Any

from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.cards import KINGS_FOR, ORDINARY, ROWS, cards_in

_KINGS_FOR: list[list[int]] = KINGS_FOR.tolist()


def aids(view: View, legal: list[int], dismiss_new_card: bool) -> dict[str, Any]:
    """The appointments' least fines and those that fit, or the cheapest repair. None under R12."""
    if view["kings"] is None or view["phase"] not in ("appoint", "dismiss"):
        return {}
    board = [(card, row) for row, cards in enumerate(view["board"]) for card in cards]
    clashes = [
        [(card, row) for card, row in board if not _KINGS_FOR[card][row] >> king & 1]
        for king in range(ORDINARY)
    ]
    pay = view["pay"]
    fines = [sum(pay[row] for _, row in each) for each in clashes]

    def least_fine(card: int, row: int) -> int:
        """The board fits some King before a card joins it, so to dismiss that card is a repair."""
        kept = min(fines[king] for king in cards_in(_KINGS_FOR[card][row]))
        return min(kept, pay[row]) if dismiss_new_card else kept

    if view["phase"] == "appoint":
        kings_now = sum(1 << king for king in view["kings"])
        return {
            "fines": {action: least_fine(*divmod(action, ROWS)) for action in legal},
            "fitting": [action for action in legal if kings_now & KINGS_FOR[divmod(action, ROWS)]],
        }
    fitting = cards_in(_KINGS_FOR[view["new_card"]][view["new_row"]])
    kings = range(ORDINARY) if dismiss_new_card else fitting
    # A card that pays nothing (R17) should stay if it can.
    free = [sum(not pay[row] for _, row in each) for each in clashes]
    cheapest = min(kings, key=lambda king: (fines[king], free[king]))
    return {"repair": [card for card, _ in clashes[cheapest]]}
