"""The arithmetic that a person at a Republic table could do from the board, done for them."""

from typing import Any

from hiddenranks.envs.game import View
from hiddenranks.envs.republic.cards import KINGS_FOR, ORDINARY, PAY, ROWS, cards_in


def aids(view: View, legal: list[int]) -> dict[str, Any]:
    """Each appointment's least fine, or the cards of the cheapest repair. Nothing under R12."""
    if view["kings"] is None or view["phase"] not in ("appoint", "dismiss"):
        return {}
    board = [(card, row) for row, cards in enumerate(view["board"]) for card in cards]
    clashes = [
        [(card, row) for card, row in board if not int(KINGS_FOR[card, row]) >> king & 1]
        for king in range(ORDINARY)
    ]
    fines = [sum(int(PAY[row]) for _, row in each) for each in clashes]

    def best_king(card: int, row: int) -> int:
        return min(cards_in(KINGS_FOR[card, row]), key=fines.__getitem__)

    if view["phase"] == "appoint":
        return {"fines": {action: fines[best_king(*divmod(action, ROWS))] for action in legal}}
    repair = [] if view["kings"] else clashes[best_king(view["new_card"], view["new_row"])]
    return {"repair": [card for card, _ in repair]}
