from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, kernel
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.structs import NOBODY
from kuhn.state import BET, FOLD, FORFEIT, PASS, SHOWDOWN


@kernel
def start(state, key):
    first = prng.randint(key, 3)
    _deal(state, first, another_card(first, key))


@entry
def start_from_cards(states, first, second):
    _deal(states[0], first, second)


@kernel
def another_card(card, key):
    return (card + 1 + prng.randint(prng.fold_in(key, 0), 2)) % 3


@kernel
def _deal(state, first, second):
    wipe(state.public)
    state.public.rules = state.rules
    state.seats[0].number, state.seats[0].card = 0, first
    state.seats[1].number, state.seats[1].card = 1, second
    list_legal(state)


@kernel
def play(state, action):
    public, facing_a_bet = state.public, state.public.bets != 0
    public.bets |= action << public.turns
    public.turns += 1
    if facing_a_bet and action == PASS:
        public.ending, public.winners = FOLD, 1 << (1 - state.actor)
    elif facing_a_bet or (public.turns == 2 and action == PASS):
        public.ending, public.winners = SHOWDOWN, 1 << (state.seats[1].card > state.seats[0].card)
    list_legal(state)


@kernel
def list_legal(state):
    public = state.public
    bits.clear(state.legal)
    state.actor = NOBODY if public.ending else (public.rules.first + public.turns) % 2
    bits.add_if(state.legal, PASS, not public.ending)
    bits.add_if(state.legal, BET, not public.ending)


@kernel
def branch(state, action):
    return 0


@kernel
def forfeit(state):
    state.public.ending, state.public.winners = FORFEIT, 1 << (1 - state.actor)
    list_legal(state)


@kernel
def lead(public, me):
    return 0


@kernel
def information_hash(public, me):
    return prng.fold_in(me.card, 4 * public.bets + public.turns)


@kernel
def length(public):
    return public.turns
