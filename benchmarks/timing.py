"""How every rate is taken."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeAlias

Work: TypeAlias = Callable[[], float]  # does a little, and says how many decisions that was


def rates(
    works: Mapping[str, Work],
    seconds: float,
    rounds: int = 7,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """The median rate of each work. They take turns, so a machine's slow spell hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work()
    for _ in range(rounds):
        for name, work in works.items():
            done, start = 0.0, clock()
            while (spent := clock() - start) < seconds / rounds:
                done += work()
            samples[name].append(done / spent)
    return {name: statistics.median(values) for name, values in samples.items()}
