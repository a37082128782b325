"""What the referee's array adds to one seat's planes."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.layout import Layout
from hiddenranks.envs.republic.cards import CARDS
from hiddenranks.envs.republic.state import MOST_PLAYERS


class Secret(Layout):
    HANDS = (MOST_PLAYERS - 1) * CARDS, "the other seats' hands, the next seat's first"
    BALLOTS = MOST_PLAYERS, "on the latest motion, secret or not: 1 for, 2 against", 2
    DRAW_ORDER = CARDS, "each card's place in the deck: 1 is drawn next, 0 is not there", CARDS
    SEAT = 1, "the number of the seat that the others are counted from", MOST_PLAYERS - 1


def write(states: Array, seats: Array, players: int) -> Array:
    out, games = np.zeros((len(states), Secret.width()), np.uint8), np.arange(len(states))[:, None]
    order = (seats[:, None] + np.arange(players)) % players
    hands = states["seats"]["hand"][games, order[:, 1:], None] >> np.arange(CARDS) & 1
    out[:, Secret.HANDS : Secret.HANDS + (players - 1) * CARDS] = hands.reshape(
        len(states), (players - 1) * CARDS
    )
    out[:, Secret.BALLOTS : Secret.BALLOTS + players] = states["seats"]["ballot"][games, order]
    places = np.arange(1, CARDS + 1) - states["public"]["drawn"][:, None]
    out[games, int(Secret.DRAW_ORDER) + states["deck"].astype(np.int64)] = np.maximum(places, 0)
    out[:, Secret.SEAT] = seats
    return out
