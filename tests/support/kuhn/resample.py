from hiddenranks.envs.jit.decorators import kernel
from kuhn.rules import another_card, list_legal


@kernel
def resample(out, public, me, acting, key):
    out.rules, out.public = public.rules, public
    for number in range(2):
        card = me.card if number == me.number else another_card(me.card, key)
        out.seats[number].number, out.seats[number].card = number, card
    list_legal(out)
