"""Training's and evaluation's rates on a card, beside one core's: `make test-gpu` prints them."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch

from benchmarks.checkouts import in_turns
from benchmarks.measures import training
from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks.agents.networks import building
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe.loading import load_recipe

# The recipe, the network, and the games to evaluate: a few seconds' worth on a processor.
_CASES = (
    ("republic", "scorer", 4096),
    ("junqi-expert", "scorer_v1", 128),
    ("republic", "recurrent", 2048),
    ("republic", "cards", 1024),
    ("junqi-planes", "relational", 128),
    ("junqi", "conv", 32),
)


def _trained(recipe: str, network: str, device: str, seconds: float) -> float:
    return training({"device": device}, recipe=recipe, network=network, minutes=seconds / 60)


def _evaluated(recipe: str, network: str, device: str, games: int) -> float:
    """Games a second, for a network that has not been trained."""
    loaded = load_recipe(recipe, [{"network": {"class": network}}], False)
    torch.manual_seed(0)  # Both devices get the same network, and so games of the same length.
    agent = agents.load(building.new_network(loaded.design(), None, None).to(device))
    start = time.perf_counter()
    played = evaluate(loaded.game, agent, "greedy", games, seed=0)
    return float(played.games / (time.perf_counter() - start))


def _cells(rate: Callable[[str], float], device: str, rounds: int) -> list[str]:
    by_round = in_turns([partial(rate, "cpu"), partial(rate, device)], rounds)
    at_home, there = map(statistics.median, zip(*by_round, strict=True))
    return [f"{at_home:,.0f}", f"{there:,.0f} ({there / at_home:.2f}x)"]


def _rows(device: str, seconds: float, rounds: int) -> Iterator[Row]:
    for recipe, network, games in _CASES:
        trained = _cells(partial(_trained, recipe, network, seconds=seconds), device, rounds)
        evaluated = _cells(partial(_evaluated, recipe, network, games=games), device, rounds)
        yield [f"`{recipe}`", f"`{network}`", *trained, *evaluated]


def main() -> None:
    parser = parser_for("devices", __doc__)
    parser.add_argument("device")
    parser.add_argument("--seconds", type=float, default=5, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    device = options.device
    torch.set_num_threads(1)
    card = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    header = ["recipe", "network", "training: steps a second, one core", f"on `{device}`"]
    header += ["evaluation: games a second, one core", f"on `{device}`"]
    rows = _rows(device, options.seconds, options.rounds)
    report("devices", header, rows, using=f"{card} and torch {torch.__version__}")


if __name__ == "__main__":
    main()
