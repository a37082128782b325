"""Republic positions in the game's own words."""

import numpy as np

from hiddenranks import agents
from hiddenranks.envs.republic.cards import USUAL_PAY, card_name
from playing import legal, over, started

KING, QUEEN, LORD, BISHOP, KNIGHT, SOLDIER = range(6)
SETTLE, IMPEACH, SUPPORT, OPPOSE, CHALLENGE, PASS = range(378, 384)
PAY = np.array(USUAL_PAY)
CARD = {card_name(card): card for card in range(54)}


def appoint(name, row):
    return 6 * CARD[name] + row


def dismiss(name):
    return 324 + CARD[name]


def dealt(cards, num_players=4, **rules):
    """A game whose turns draw these cards, in order."""
    drawn = [CARD[name] for name in cards.split()]
    rest = [card for card in range(54) if card not in drawn]
    deck = rest[: 5 * num_players] + drawn + rest[5 * num_players :]
    return started("republic", options={"deck": deck}, num_players=num_players, **rules)


def chips(env):
    return env.snapshot()["chips"]


def board(env):
    return [[card_name(card) for card in row] for row in env.snapshot()["board"]]


def about_to_impeach(condition, topped_up=False, **rules):
    """The first moment of random play at which the mover may impeach, and `condition` holds."""
    env, random = started("republic", **rules), agents.load("random")
    for _ in range(20_000):
        if over(env):
            env.reset()
        elif IMPEACH in legal(env) and condition(env.snapshot()):
            return env
        else:
            if topped_up:  # So that random players last to the end of the deck.
                env.raw_states["public"]["chips"][:, : len(env.agents)] = 1000
            env.step(random.act(env))
    raise AssertionError("random play never got there")
