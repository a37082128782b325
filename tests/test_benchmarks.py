"""The benchmarks' own arithmetic, on cases whose answers are known."""

import pytest

from benchmarks import beside
from benchmarks.checkouts import in_turns, ratios
from benchmarks.exchange import Exchange


def test_a_machine_that_slows_down_favours_neither_side():
    speeds = iter([1, 1, *(0.9**call for call in range(8))])
    sides = [lambda: 100 * next(speeds), lambda: 300 * next(speeds)]
    assert ratios(sides, rounds=4) == [pytest.approx(3, rel=0.01)]
    assert in_turns([lambda: 1, lambda: 2], rounds=2) == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("checksum", "verdict"), [(7, "the same bytes"), (8, "OTHER bytes")])
def test_features_are_compared_in_speed_and_in_bytes(checksum, verdict):
    sides = [lambda name, **_: (1000, 7), lambda name, **_: (2500, checksum)]
    for row in beside.features(sides, rounds=3):
        assert row.endswith(f"| 1,000 | 2,500 | 2.50x (2.50 to 2.50) | {verdict}")


def test_an_exchange_among_many_follows_the_ring():
    cost = Exchange(latency=1, whole=5)
    assert [cost.among(workers) for workers in (1, 2, 4)] == [0, 5, 3 + 6]
