"""Short vectors, and the other machine-level operations, against NumPy."""

import os

import numpy as np
import pytest

from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.intrinsics import integers, lanes
from hiddenranks.envs.jit.intrinsics.lanes import convert, load, packed, store

COUNT = 16
ORDER = [3, 3, 15, 0, 7]
reordered = lanes.rearranging(ORDER)


def drawn(element):
    """Two rows over the type's whole range, equal in some places."""
    random = np.random.default_rng(0)
    if np.issubdtype(element, np.floating):
        values = (random.normal(size=(2, COUNT)) * 10.0 ** random.integers(6, size=COUNT)).astype(
            element
        )
    else:
        values = random.integers(np.iinfo(element).min, np.iinfo(element).max, (2, COUNT), element)
    values[1, ::5] = values[0, ::5]
    return values


def as_bits(flags):
    return sum(1 << int(lane) for lane in np.flatnonzero(flags))


@entry
def arithmetic(values, out):
    a, b = load(values[0], 0, COUNT), load(values[1], 0, COUNT)
    total = a
    total += b
    results = (total, a - b, a * b, 3 - a, a * 3, lanes.minimum(a, b), lanes.maximum(a, 3))
    for row in range(len(results)):
        store(out[row], 0, results[row])
    store(out[7], 0, lanes.where(a < b, 3, b))
    return (
        packed(a == b),
        packed(a != b),
        packed(a < b),
        packed(a <= b),
        packed(a > 3),
        packed(a >= b),
    )


@pytest.mark.parametrize("element", [np.int8, np.uint8, np.int64, np.float32])
def test_arithmetic_and_comparisons(element):
    values, out = drawn(element), np.zeros((8, COUNT), element)
    a, b = values
    found = arithmetic(values, out)
    wanted = [a + b, a - b, a * b, 3 - a, a * 3, np.minimum(a, b), np.maximum(a, 3)]
    assert np.array_equal(out, [*wanted, np.where(a < b, 3, b)])
    assert found == tuple(map(as_bits, (a == b, a != b, a < b, a <= b, a > 3, a >= b)))


@entry
def bitwise(values, out):
    a, b = load(values[0], 0, COUNT), load(values[1], 0, COUNT)
    store(out[0], 0, a & b | 64 ^ a << 1)
    store(out[1], 0, a >> (b & 7))
    store(out[2], 1, reordered(a))
    total = lanes.add_up(1000, convert(a, np.int16))
    return lanes.least(a), total, packed((a > b) | (a & 1 == 0)), packed(load(values[0], 2, 4))


@pytest.mark.parametrize("element", [np.int8, np.uint8])
def test_bits_orders_and_reductions(element):
    values, out = drawn(element), np.zeros((3, COUNT), element)
    a, b = values
    word = int.from_bytes(a[2:6].tobytes(), "little")
    wanted = a.min(), 1000 + int(a.sum()), as_bits((a > b) | (a & 1 == 0)), word
    assert bitwise(values, out) == wanted
    assert np.array_equal(out[:2], [a & b | 64 ^ a << 1, a >> (b & 7)])
    assert out[2].tolist() == [0, *a[ORDER], *[0] * 10]


@entry
def conversions(values, bits, singles, whole):
    a = load(values, 0, COUNT)
    store(singles, 0, convert(a, np.float32))
    store(whole[0], 0, convert(convert(convert(a, np.int32), np.int8), np.int32))
    store(whole[1], 0, convert(lanes.unpacked(bits, COUNT), np.int32))
    store(whole[2], 0, lanes.repeated(bits, np.int32, COUNT))
    return lanes.add_up(0.1, a), lanes.add_up(0.0, convert(convert(a, np.float32), np.float64))


def test_conversions_and_sums_in_order():
    values, bits = drawn(np.float64)[0], 0x5A0C3
    singles, whole = np.zeros(COUNT, np.float32), np.zeros((3, COUNT), np.int32)
    sums = conversions(values, bits, singles, whole)
    assert sums == (np.cumsum([0.1, *values])[-1], np.cumsum(singles, dtype=np.float64)[-1])
    assert np.array_equal(singles, values.astype(np.float32))
    wanted = values.astype(np.int32).astype(np.int8), bits >> np.arange(COUNT) & 1, [bits] * COUNT
    assert np.array_equal(whole, wanted)


@entry
def counts_and_products(words, floats):
    store(words, 0, lanes.bit_counts(load(words, 0, 4)))
    store(floats, 0, lanes.multiply_add(0.5, load(floats, 0, 4), load(floats, 4, 4)))


def test_counts_of_bits_and_fused_products():
    words = np.array([0, 5, -1, 0x7FFF], np.int16)
    floats = np.arange(8, dtype=np.float32)
    counts_and_products(words, floats)
    assert words.tolist() == [0, 2, 16, 15]
    assert floats[:4].tolist() == [4, 5.5, 7, 8.5]


def test_a_count_of_booleans_that_would_abort_llvm_on_some_processors_is_refused_on_all():
    with pytest.raises(AssertionError, match="without AVX-512"):
        entry(lambda bits: packed(lanes.unpacked(bits, 23)))(1)


@entry
def copy(values, source, target):
    store(values, target, load(values, source, 4))


@pytest.mark.skipif(os.environ["NUMBA_BOUNDSCHECK"] != "1", reason="bounds checks were turned off")
@pytest.mark.parametrize(("source", "target"), [(5, 0), (0, 5), (-1, 0), (0, -1)])
def test_bounds_checks_cover_every_lane(source, target):
    copy(np.arange(8), 4, 4)
    with pytest.raises(IndexError):
        copy(np.arange(8), source, target)


@entry
def scalars(word):
    return integers.highest(word), integers.choose(word, 5, 7), integers.choose(word > 1, 5, 7)


@pytest.mark.parametrize("word", [0, 1, 2, 0x1234_5678_9ABC, -1])
def test_the_highest_bit_and_a_choice(word):
    highest = (word % 2**64).bit_length() - 1
    assert scalars(word) == (highest, np.where(word, 5, 7), np.where(word > 1, 5, 7))
