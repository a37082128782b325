"""Measure us and the peers in one run. It prints tables and targets, and draws a chart."""

import argparse
import importlib.metadata
import sys
from typing import Any

import torch

from benchmarks import environments, peers, speed_tables, startup, training
from benchmarks.results import keep_figure, report

_PACKAGES = ("numba", "torch", "sb3-contrib", "pettingzoo", "open-spiel")
_BATCH_TARGETS = {"republic": (50, 100), "junqi": (25, 60)}


def measure(seconds: float) -> speed_tables.Results:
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
    options = parser.parse_args()
    if not 0.1 <= options.seconds <= 60:
        parser.error("--seconds must be from 0.1 to 60")

    results = measure(options.seconds)
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _PACKAGES)
    for name, table in speed_tables.tables(results).items():
        report(name, table.header, table.rows, using=versions if name == "peers" else "")
    keep_figure("performance", speed_tables.chart(results))
    print(f"\nTargets:\n{speed_tables.targets(results)}")


if __name__ == "__main__":
    main()
