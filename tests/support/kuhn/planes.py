from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.layout import Layout


class Plane(Layout):
    CARD = 3, "the observer's card"
    BETS = 3, "the turns in which someone bet"
    TURNS = 1, "turns played", 3


def boxes(num_actions):
    return {"observation": Plane.planes_space()}


@kernel
def write(public, me, out):
    for index in range(3):
        out[Plane.CARD + index] = me.card == index
        out[Plane.BETS + index] = bits.has(public.bets, index)
    out[Plane.TURNS] = public.turns


@kernel
def prefetch(public, me):
    pass
