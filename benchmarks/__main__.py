"""Measure us and the peers in one run. Prints tables and targets, and writes JSON and a chart."""

import argparse
import importlib.metadata
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

import torch

from benchmarks import environments, peers, report, startup, training

_PACKAGES = ("hiddenranks", "numba", "numpy", "torch", "sb3-contrib", "pettingzoo", "open-spiel")
_BATCH_TARGETS = {"republic": (50, 100), "junqi": (25, 60)}


def _machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.processor(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in _PACKAGES},
    }


def measure(seconds: float) -> report.Results:
    games, ratios = list(environments.GAMES), []

    def add(measure: str, beside: str, target: float, aim: float, row: dict[str, Any]) -> None:
        print(f"measured {measure}", file=sys.stderr)
        ratio = row["ours"] / row["theirs"]
        ratios.append(
            {
                "measure": measure,
                "beside": beside,
                "ratio": ratio,
                "target": target,
                "aim": aim,
                **row,
            }
        )

    for game in games:
        row = environments.batch_against_open_spiel(game, seconds)
        add(
            f"{game.title()}, batch of 256",
            f"OpenSpiel `{environments.OPEN_SPIEL[game]}`",
            *_BATCH_TARGETS[game],
            row,
        )
    for game in games:
        row = environments.aec_against_connect_four(game, seconds)
        add(f"{game.title()}, `env()`", "PettingZoo connect four", 15, 25, row)

    torch.set_num_threads(1)
    tutorial, trained = peers.tutorial_training(max(round(seconds), 1)), {}
    for game in games:
        trained[game] = row = training.default_training(game, 8 * seconds)
        add(
            f"{game.title()}, training",
            "SB3 on connect four",
            25,
            60,
            {"ours": row["ours"], "theirs": tutorial},
        )
        with training.busy_core():
            row["beside_busy"] = training.default_training(game, 4 * seconds)["wall"] / row["wall"]
    for game in games:
        row = environments.two_threads_against_one(game, seconds)
        add(f"{game.title()}, 4,096 games, 2 threads", "one thread", 1.6, 1.9, row)

    print("measuring encoders, growth and start-up", file=sys.stderr)
    return {
        "format": 1,
        "machine": _machine(),
        "ratios": ratios,
        "training": trained,
        "variants": {name: environments.variant(name, seconds) for name in environments.VARIANTS},
        "growth": {
            game: [environments.growth(game, size, seconds) for size in environments.SIZES]
            for game in games
        },
        "start_up": {game: startup.start_up(game) for game in games},
        "help_seconds": startup.help_seconds(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="scales every measurement")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), help="a folder")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    options = parser.parse_args()
    if not 0.1 <= options.seconds <= 60:
        parser.error("--seconds must be from 0.1 to 60")
    options.out.mkdir(parents=True, exist_ok=True)

    results = measure(options.seconds)
    text = json.dumps(results, indent=2)
    (options.out / "results.json").write_text(text + "\n")
    report.draw(results, options.out / "performance.png")
    if not options.json:
        text = "\n\n".join(
            f"## {title}\n\n{table}" for title, table in report.tables(results).items()
        )
        text += "\n\n" + ", ".join(f"{name} {value}" for name, value in results["machine"].items())
        text += f"\n\nTargets:\n{report.targets(results)}"
    print(text)
    print(f"JSON and a chart are in {options.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
