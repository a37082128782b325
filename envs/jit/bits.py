"""Sets held as bits, in one integer or in an array of 64-bit words."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest, nth, shift_down
from hiddenranks.envs.jit.structs import ACTION_WORDS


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
def any_member(words: Array, key: int) -> int:
    """A uniformly drawn member of a set that is not empty."""
    index = prng.randint(key, size(words))
    word = skipped = total = 0
    for earlier in range(ACTION_WORDS - 1):
        total += count(words[earlier])
        word += total <= index
        skipped = total if total <= index else skipped
    return 64 * word + nth(words[word], index - skipped)
