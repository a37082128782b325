from typing import Literal

import numpy as np

from hiddenranks._common.settings import Settings
from hiddenranks.envs import Env, InputError
from hiddenranks.envs.game import Game, copies_of
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.results import outcome
from kuhn import features, planes, resample, rules
from kuhn.state import ACTIONS, CARDS, ENDINGS, State


class Options(Settings):
    first: Literal[0, 1] = 0


class Kuhn(Game):
    name = "kuhn"
    endings = ENDINGS
    state = State
    kernels = Kernels(rules, {"planes": planes, "features": features}, resample)
    start_options = ("cards",)
    turn_name = "turns"
    typical_decisions = 3

    def parse_options(self, rules):
        return Options.parse(rules)

    def sizes(self):
        return 2, len(ACTIONS)

    def rule_values(self):
        return self.options.model_dump()

    def checked_start(self, option, value):
        if value not in [[one, two] for one in range(3) for two in range(3) if one != two]:
            raise InputError("cards must be two of 0, 1 and 2")
        fixed = self.new_states(1)
        rules.start_from_cards(fixed, *value)
        return copies_of(fixed)

    def start_of(self, state):
        return {"cards": state.seats["card"].tolist()}

    snapshot = start_of

    def view(self, public, me):
        return {
            "game": self.name,
            "seat": int(me.number),
            "cards": [CARDS[me.card]],
            "first": int(public.rules.first),
            "actions": [ACTIONS[public.bets >> turn & 1] for turn in range(public.turns)],
            **outcome(public, ENDINGS, 2),
        }

    def referee_view(self, state):
        cards = [CARDS[card] for card in state.seats["card"]]
        return self.view(state.public, state.seats[0]) | {"seat": None, "cards": cards}

    def describe(self, view):
        return f"{' against '.join(view['cards'])}: {', '.join(view['actions']) or 'to begin'}"

    def action_name(self, seat, action):
        return ACTIONS[action]

    def picture(self, view):
        return np.full((8, 8, 3), 100 * CARDS.index(view["cards"][0]), np.uint8)

    def why_illegal(self, public, me, action):
        return "the game is over"


def env(observation="planes", render_mode=None, **rules):
    return Env(Kuhn(rules), observation, render_mode=render_mode)
