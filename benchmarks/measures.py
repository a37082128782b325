"""What `checkouts.py` has a checkout measure. It uses only what every release has.

Each line that it reads is a function's name and keywords, and it answers with the result.
"""

import json
import sys
import tempfile
import time
import zlib
from typing import Any

import numpy as np

from hiddenranks import agents
from hiddenranks.envs import junqi_v0, republic_v0
from hiddenranks.eval import evaluate
from hiddenranks.train import train

_GAMES = {"republic": republic_v0, "junqi": junqi_v0}
_QUIET = {"device": "cpu", "checkpoints": 0, "evaluation": {"games": 0, "anchors": []}}


def training(settings: dict[str, Any] | None = None, **given: Any) -> float:
    """Steps a second of wall time, in a whole run's loop."""
    with tempfile.TemporaryDirectory() as out:
        run = train(**given, settings=_QUIET | (settings or {}), out=out, progress=False)
    return run.steps / run.seconds


def learning(game: str, games: int, seed: int, **given: Any) -> float:
    """The score against `pretrained` of what a run has learned.

    Each seed has its own deals, or their luck would be in every score and in no standard error.
    """
    with tempfile.TemporaryDirectory() as out:
        run = train(**given, seed=seed, settings=_QUIET, out=out, progress=False)
        return float(evaluate(game, run.folder, "pretrained", games, seed=seed + 1).score)


def play(game: str, games: int, steps: int) -> list[list[int]]:
    """`expert`'s actions against itself, by which any checkout reaches the same positions."""
    batch = _GAMES[game].batch(games, seed=0)
    player = agents.load("expert", seed=0)
    played = []
    for _ in range(steps):
        actions = player.act_batch(batch)
        played.append(actions.tolist())
        batch.step(actions)
    return played


def features(game: str, played: list[list[int]]) -> tuple[float, int]:
    """Observations a second, and a checksum of them all."""
    batch = _GAMES[game].batch(len(played[0]), seed=0, observation="features_v1")
    spent = 0.0
    checksum = 0
    for actions in played:
        start = time.process_time()
        seen = batch.observe()
        spent += time.process_time() - start
        for key in sorted(seen):
            checksum = zlib.crc32(seen[key].data, checksum)
        batch.step(np.array(actions))
    return np.size(played) / spent, checksum


def search(game: str, played: list[list[int]], every: int) -> tuple[float, list[int]]:
    """`master`'s decisions a second at every so many steps, and what it decides."""
    batch = _GAMES[game].batch(len(played[0]), seed=0)
    master = agents.load("master", seed=0)
    spent = 0.0
    chosen = []
    for step, actions in enumerate(played):
        if step % every == every - 1:
            start = time.process_time()
            chosen += master.act_batch(batch).tolist()
            spent += time.process_time() - start
        batch.step(np.array(actions))
    return len(chosen) / spent, chosen


if __name__ == "__main__":
    for line in sys.stdin:
        name, keywords = json.loads(line)
        print(json.dumps(globals()[name](**keywords)), flush=True)
