"""The global random generators, round users' code."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeded_python_and_numpy(seed: int) -> Iterator[None]:
    """Seed those two global generators, and leave them as they were."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        yield


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the generators that a user's agent may draw on, and leave them as they were.

    Torch also gets one thread: its sums would differ with their number, and workers would crowd.
    """
    torch = sys.modules.get("torch")
    with seeded_python_and_numpy(seed), contextlib.ExitStack() as undo:
        if torch:
            undo.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
