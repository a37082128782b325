"""A game that cannot be won without memory, on Kuhn poker's state.

Each seat sees its card, a jack or a queen, only at its first decision. At its third it must name
it. A seat that is right beats one that is wrong, and otherwise they draw.
"""

import sys

import numpy as np

from hiddenranks.agents.registry import AGENTS
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.registry import GAMES, Listing
from kuhn import features, planes, resample, rules
from kuhn.agents import KUHN_AGENTS
from kuhn.game import Kuhn
from kuhn.rules import list_legal
from kuhn.state import SHOWDOWN


@kernel
def start(state, key):
    wipe(state.public)
    for number in range(2):
        state.seats[number].number = number
        state.seats[number].card = prng.randint(prng.fold_in(key, number), 2)
    list_legal(state)


@kernel
def play(state, action):
    public = state.public
    public.bets |= np.int64(action == state.seats[state.actor].card) << public.turns
    public.turns += 1
    if public.turns == 6:
        public.ending, public.winners = SHOWDOWN, (public.bets >> 4) or 3
    list_legal(state)


@kernel
def write(public, me, out):
    out[:] = 0
    out[public.turns // 2] = 1
    out[4 + me.card] = public.turns < 2


@kernel
def prefetch(public, me):
    pass


branch, forfeit, lead, information_hash, length = (
    rules.branch,
    rules.forfeit,
    rules.lead,
    rules.information_hash,
    rules.length,
)


boxes = planes.boxes
_HERE = sys.modules[__name__]  # This module has both the rules and the planes.


class Recall(Kuhn):
    name = "recall"
    kernels = Kernels(_HERE, {"planes": _HERE, "features": features}, resample)


def register():
    GAMES["recall"], AGENTS["recall"] = Listing(lambda: Recall, ""), KUHN_AGENTS
