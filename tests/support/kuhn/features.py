from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.layout import Layout, put


class Feature(Layout):
    ACTION = 2, "pass or bet"


class Summary(Layout):
    CARD = 3, "the observer's card"
    FACING_A_BET = 1, "someone has bet"


def boxes(num_actions):
    return {"observation": Feature.features_space(num_actions), "summary": Summary.features_space()}


@kernel
def write(public, me, actions, rows, summary):
    for slot in range(len(actions)):
        put(rows[slot], Feature.ACTION + actions[slot], 1.0)
    put(summary, Summary.CARD + me.card, 1.0)
    put(summary, Summary.FACING_A_BET, 1.0 * (public.bets != 0))
