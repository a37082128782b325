"""Training speed with the default recipes, where the time goes, and what a busy core does to it."""

import collections
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.train import train
from hiddenranks.train.algorithms.ppo.learner import PPO
from hiddenranks.train.algorithms.ppo.packed import PackedCollector
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.runs import api

_PARTS = {
    "run": (api, "learn"),
    "stepping": (RolloutEnv, "step_wait"),
    "opponents": (Lineup, "play_on"),
    "policy": (PackedCollector, "decide"),
    "update": (PPO, "train"),
}


def _timed(spent: dict[str, float], name: str) -> Any:
    original = getattr(*_PARTS[name])

    def timed(*args: Any, **options: Any) -> Any:
        if name == "run":  # What came before it was start-up.
            spent.clear()
        start = time.process_time()
        result = original(*args, **options)
        spent[name] += time.process_time() - start
        return result

    return mock.patch.object(*_PARTS[name], timed)


def default_training(game: str, seconds: float) -> dict[str, Any]:
    """A real run, checkpoints included, of the default recipe cut to this length."""
    spent: dict[str, float] = collections.defaultdict(float)
    settings = {"device": "cpu", "evaluation": {"games": 0}}
    with contextlib.ExitStack() as stack:
        for name in _PARTS:
            stack.enter_context(_timed(spent, name))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        result = train(game, minutes=seconds / 60, out=folder, settings=settings, progress=False)
    shares = {
        "environment": spent["stepping"] - spent["opponents"],
        **{name: spent[name] for name in ("opponents", "policy", "update")},
    }
    shares["other"] = spent["run"] - sum(shares.values())
    return {
        "ours": result.steps / spent["run"],
        "wall": result.steps / result.seconds,
        "shares": {name: part / spent["run"] for name, part in shares.items()},
    }


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    spin = "import time\nend = time.time() + 600\nwhile time.time() < end: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            yield
        finally:
            process.kill()
