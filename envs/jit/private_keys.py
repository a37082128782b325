"""Each seat's private key, which makes an agent's draws differ from one game to the next.

A key is half of a hash, so the run of deals cannot be worked back from it.
"""

from typing import Any

from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.structs import MOST_SEATS

_DEALT, _RENEWED = -4, -5  # Other uses of a state's stream fold other numbers in.


@kernel
def deal(state: Any) -> None:
    """The keys that come with this deal of the state's run."""
    _fill(state, prng.fold_in(prng.fold_in(state.stream, _DEALT), state.episode))


@kernel
def renew(state: Any) -> None:
    """Other keys, for a fixed start, which does not move the run of deals on."""
    key = prng.fold_in(state.stream, _RENEWED)
    for seat in range(MOST_SEATS):
        key = prng.fold_in(key, state.keys[seat])
    _fill(state, key)


@kernel
def _fill(state: Any, key: int) -> None:
    for seat in range(MOST_SEATS):
        state.keys[seat] = prng.fold_in(key, seat) >> 32
