"""R1 and R2: the cards, and the office that each holds under each possible King."""

import numpy as np

CARDS = 54
ORDINARY = 52
ALL_CARDS = (1 << CARDS) - 1
ALL_KINGS = (1 << ORDINARY) - 1
JOKERS = ALL_CARDS ^ ALL_KINGS

# R16. DECKS[n] is the set of cards with n left out.
_KEPT_LONGEST = (0, 1, 3, 6, 13, 27)
_ORDER = [*_KEPT_LONGEST, *(card for card in range(CARDS) if card not in _KEPT_LONGEST)]
DECKS = np.array([sum(1 << card for card in _ORDER[:size]) for size in range(CARDS, 0, -1)])

ROWS = 6
KING, QUEEN, LORD, BISHOP, KNIGHT, SOLDIER = range(ROWS)
OFFICES = ("King", "Queen", "Lord", "Bishop", "Knight", "Soldier")
USUAL_PAY = (60, 30, 20, 10, 6, 2)  # R17: a game's own is in its `rules`


def office(card: int, king: int) -> int:
    same_suit = card // 13 == king // 13
    gap = (card - king) % 13
    if gap == 0:
        return KING if same_suit else LORD
    if gap in (1, 12):
        return QUEEN if same_suit else BISHOP
    return KNIGHT if same_suit else SOLDIER


def card_name(card: int) -> str:
    if card >= ORDINARY:
        return f"joker{card - ORDINARY + 1}"
    return ("A", *map(str, range(2, 11)), "J", "Q", "K")[card % 13] + "shdc"[card // 13]


def cards_in(cards: int) -> list[int]:
    bits = int(cards)
    return [card for card in range(CARDS) if bits >> card & 1]


def _kings_for() -> list[list[int]]:
    kings = [[0] * ROWS for _ in range(ORDINARY)]
    for card in range(ORDINARY):
        for king in range(ORDINARY):
            kings[card][office(card, king)] |= 1 << king
    return [*kings, [ALL_KINGS] * ROWS, [ALL_KINGS] * ROWS]


# KINGS_FOR[card, row]: the Kings that give this card that office. `office` is symmetric, so
# KINGS_FOR[king, row] is also the ordinary cards that hold that office under this King.
KINGS_FOR = np.array(_kings_for(), np.int64)
