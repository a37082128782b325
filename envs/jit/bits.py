"""Sets held as bits, in one integer or in an array of 64-bit words, and hashed randomness."""

import hashlib

from hiddenranks._common.errors import InputError, as_integer, brief
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.vectors import count, lowest, nth, shift_down
from hiddenranks.envs.jit.structs import ACTION_WORDS, Array

# SplitMix64's constants, as signed integers.
_STEP = 0x9E3779B97F4A7C15 - 2**64
_STIR = 0xBF58476D1CE4E5B9 - 2**64
_STIR_AGAIN = 0x94D049BB133111EB - 2**64


@kernel
def has(bits: int, member: int) -> bool:
    return bits >> member & 1 != 0


@kernel
def without_lowest(bits: int) -> int:
    return bits & (bits - 1)


@kernel
def contains(words: Array, member: int) -> bool:
    return has(words[member >> 6], member & 63)


@kernel
def add(words: Array, member: int) -> None:
    words[member >> 6] |= 1 << (member & 63)


@kernel
def discard(words: Array, member: int) -> None:
    words[member >> 6] &= ~(1 << (member & 63))


@kernel
def add_if(words: Array, member: int, condition: bool) -> None:
    words[member >> 6] |= condition << (member & 63)


@kernel
def add_run(words: Array, first: int, bits: int) -> None:
    """Add `first + i` for each bit i."""
    word, offset = first >> 6, first & 63
    words[word] |= bits << offset
    words[min(word + 1, ACTION_WORDS - 1)] |= shift_down(bits, 1) >> (63 - offset)


@kernel
def clear(words: Array) -> None:
    for word in range(ACTION_WORDS):
        words[word] = 0


@kernel
def size(words: Array) -> int:
    total = 0
    for word in range(ACTION_WORDS):
        total += count(words[word])
    return total


@kernel
def list_members(words: Array, out: Array) -> int:
    """Write the members in rising order, and return how many there are."""
    found = 0
    for word in range(ACTION_WORDS):
        bits = words[word]
        while bits:
            out[found] = 64 * word + lowest(bits)
            found += 1
            bits = without_lowest(bits)
    return found


@inline
def any_member(words: Array, noise: int) -> int:
    """A uniformly drawn member of a set that is not empty."""
    index = below(noise, size(words))
    word = skipped = total = 0
    for earlier in range(ACTION_WORDS - 1):
        total += count(words[earlier])
        word += total <= index
        skipped = total if total <= index else skipped
    return 64 * word + nth(words[word], index - skipped)


@kernel
def mix(noise: int, value: int) -> int:
    """64 random bits from earlier ones and a value. Counting `value` up gives a SplitMix64 run."""
    noise += (value + 1) * _STEP
    noise = (noise ^ shift_down(noise, 30)) * _STIR
    noise = (noise ^ shift_down(noise, 27)) * _STIR_AGAIN
    return noise ^ shift_down(noise, 31)


@kernel
def below(noise: int, limit: int) -> int:
    """A uniform integer from 0 to `limit - 1`, for limits up to 2**15."""
    return shift_down(noise, 16) * limit >> 48


@kernel
def fraction(noise: int) -> float:
    """A uniform number in [0, 1)."""
    return shift_down(noise, 11) / 2.0**53


def noise_from(seed: object, purpose: str) -> int:
    """A user's seed as 64 bits, unrelated from one purpose to the next."""
    number = as_integer(seed)
    if number is None or number < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {brief(seed)}")
    digest = hashlib.blake2b(f"{purpose} {number:x}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
