"""Training's and evaluation's rates on a card, beside one core's: `make test-gpu` prints them."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

from benchmarks.checkouts import in_turns
from benchmarks.measures import training
from hiddenranks import agents
from hiddenranks.agents.networks import building
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe.loading import load_recipe

_CASES = (
    ("republic", "scorer"),
    ("junqi-expert", "scorer_v1"),
    ("republic", "recurrent"),
    ("republic", "cards"),
    ("junqi-planes", "relational"),
    ("junqi", "conv"),
)
_GAMES = 256


def _trained(recipe: str, network: str, device: str, seconds: float) -> float:
    return training({"device": device}, recipe=recipe, network=network, minutes=seconds / 60)


def _evaluated(recipe: str, network: str, device: str) -> float:
    """Games a second, for a network that has not been trained."""
    loaded = load_recipe(recipe, [{"network": {"class": network}}], False)
    agent = agents.load(building.new_network(loaded.design(), None, None).to(device))
    start = time.perf_counter()
    played = evaluate(loaded.game, agent, "greedy", _GAMES, seed=0)
    return float(played.games / (time.perf_counter() - start))


def _cells(rate: Callable[[str], float], device: str, rounds: int) -> str:
    by_round = in_turns([partial(rate, "cpu"), partial(rate, device)], rounds)
    at_home, there = map(statistics.median, zip(*by_round, strict=True))
    return f"{at_home:,.0f} | {there:,.0f} ({there / at_home:.2f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.devices", description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--seconds", type=float, default=5, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    device = options.device
    print(f"| recipe | network | steps a second, cpu | {device} | games a second, cpu | {device} |")
    print("|---|---|---|---|---|---|")
    for recipe, network in _CASES:
        trained = partial(_trained, recipe, network, seconds=options.seconds)
        evaluated = partial(_evaluated, recipe, network)
        cells = [_cells(rate, device, options.rounds) for rate in (trained, evaluated)]
        print(f"| `{recipe}` | `{network}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
