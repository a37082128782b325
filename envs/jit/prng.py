"""Counter-based random numbers, in JAX's terms: a 64-bit key in, a value out, and no state."""

import hashlib

from hiddenranks._common.errors import InputError, as_integer, brief
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import shift_down

# SplitMix64's constants, as signed integers.
_STEP = 0x9E3779B97F4A7C15 - 2**64
_STIR = 0xBF58476D1CE4E5B9 - 2**64
_STIR_AGAIN = 0x94D049BB133111EB - 2**64


@kernel
def fold_in(key: int, value: int) -> int:
    """A new key from a key and a value. Counting `value` up gives a SplitMix64 run."""
    key += (value + 1) * _STEP
    key = (key ^ shift_down(key, 30)) * _STIR
    key = (key ^ shift_down(key, 27)) * _STIR_AGAIN
    return key ^ shift_down(key, 31)


@kernel
def randint(key: int, limit: int) -> int:
    """A uniform integer from 0 to `limit - 1`, for limits up to 2**15."""
    return shift_down(key, 16) * limit >> 48


@kernel
def uniform(key: int) -> float:
    """A uniform number in [0, 1)."""
    return shift_down(key, 11) / 2.0**53


def derive_key(seed: object, purpose: str) -> int:
    """A user's seed as a key, unrelated from one purpose to the next."""
    number = as_integer(seed)
    if number is None or number < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {brief(seed)}")
    digest = hashlib.blake2b(f"{purpose} {number:x}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
