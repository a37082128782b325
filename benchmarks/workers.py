"""Training's speed on two workers, beside a busy core, and as one of sixteen would find it.

Run it as `python -m benchmarks.workers`, on a machine with two idle cores.
"""

import argparse
import statistics
import tempfile

from benchmarks.training import busy_core
from hiddenranks.train import train
from hiddenranks.train.recipe.loading import load_recipe

_MANY = 16
_CASES = {
    "`republic-fast`": ("republic-fast", None),
    "`junqi-fast`": ("junqi-fast", None),
    "`republic --network cards`": ("republic", "cards"),
}


def _rate(recipe: str, network: str | None, seconds: float, workers: int, share: int = 1) -> float:
    """Steps a second of wall time. With `share`, of that part of the games and the minibatch."""
    ppo = load_recipe(recipe, [{"network": {"class": network}}], False).ppo
    settings = {
        "device": "cpu",
        "checkpoints": 0,
        "evaluation": {"games": 0, "anchors": []},
        "ppo": {"envs": ppo.envs // share, "batch_size": ppo.batch_size // share},
    }
    with tempfile.TemporaryDirectory() as folder:
        result = train(
            recipe,
            minutes=seconds / 60,
            out=folder,
            settings=settings,
            progress=False,
            network=network,
            workers=workers,
        )
    return result.steps / result.seconds


def _round(recipe: str, network: str | None, seconds: float) -> list[float]:
    one, two = (_rate(recipe, network, seconds, workers) for workers in (1, 2))
    with busy_core():
        crowded = _rate(recipe, network, seconds, 2)
    many = _MANY * _rate(recipe, network, seconds, 1, _MANY) / one
    return [one, two / one, crowded / one, (_MANY / many - 1) / (_MANY - 1), many]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        "| recipe | steps a second, one worker | two workers | two, beside a busy core "
        "| serial share | at most, on 16 |\n|---|---|---|---|---|---|"
    )
    for name, case in _CASES.items():
        rounds = [_round(*case, options.seconds) for _ in range(options.rounds)]
        one, two, crowded, serial, many = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {name} | {one / 1e3:.1f}k | {two:.2f}x | {crowded:.2f}x | {serial:.0%} "
            f"| {many:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
