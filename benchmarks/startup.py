"""Wall seconds in a new process: to the first step, to compile, and to show help."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

_FIRST_STEP = """
from hiddenranks.envs import {game}_v0
env = {game}_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""

# All that training and evaluation compile as well.
_EVERYTHING = """
import gymnasium, hiddenranks
envs = gymnasium.make_vec("hiddenranks/{title}-v0", 8, observation="features", skip_forced=True)
envs.reset(seed=0)
envs.step(envs.action_masks().argmax(axis=1))
hiddenranks.eval.evaluate("{game}", "heuristic", "greedy", 4)
"""


def _seconds(*arguments: str, **environment: str) -> float:
    start = time.perf_counter()
    line = [sys.executable, *arguments]
    subprocess.run(line, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def start_up(game: str) -> dict[str, float]:
    first_step = _FIRST_STEP.format(game=game)
    with tempfile.TemporaryDirectory() as cache:
        cold = _seconds("-c", first_step, NUMBA_CACHE_DIR=cache)
        warm = [_seconds("-c", first_step, NUMBA_CACHE_DIR=cache) for _ in range(5)]
    with tempfile.TemporaryDirectory() as cache:
        everything = _seconds(
            "-c", _EVERYTHING.format(game=game, title=game.title()), NUMBA_CACHE_DIR=cache
        )
    return {"first_step": statistics.median(warm), "compile": cold, "compile_training": everything}


def help_seconds() -> float:
    return statistics.median(_seconds("-m", "hiddenranks", "--help") for _ in range(5))
