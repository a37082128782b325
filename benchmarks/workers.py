"""The shipped recipes on two workers, and where more would stand: `python -m benchmarks.workers`.

It needs two idle cores.
"""

import statistics
from functools import partial
from pathlib import Path

from benchmarks import exchange
from benchmarks.checkouts import in_turns, with_range
from benchmarks.measures import training
from benchmarks.results import Row, parser_for, report
from hiddenranks.agents.networks import building
from hiddenranks.train.recipe.loading import load_recipe

RECIPES = sorted(path.stem for path in (Path(__file__).parents[1] / "configs").glob("*.toml"))
_PROJECTED = ("republic-fast", "junqi-fast", "junqi-planes")
_USUAL = ("republic", "junqi", "republic-league", "junqi-league", *_PROJECTED)
_MANY = (16, 64)


def _steps_in(recipe: str, seconds: float) -> int:
    """A step costs more or less as the policy learns, so runs that are compared take the same."""
    return round(seconds * training(recipe=recipe, minutes=seconds / 180))


def _rate(recipe: str, steps: int, workers: int = 1, share: int = 1) -> float:
    """Steps a second of wall time. With `share`, of that part of the games and the minibatch."""
    ppo = load_recipe(recipe, [], False).ppo
    sizes = {"envs": ppo.envs // share, "batch_size": ppo.batch_size // share}
    settings = {"ppo": sizes, "evaluation": {"games": 0, "anchors": [], "nash_conv": False}}
    return training(settings, recipe=recipe, steps=steps // share, workers=workers)


def two_over_one(recipe: str, seconds: float, rounds: int) -> Row:
    steps = _steps_in(recipe, seconds)
    sides = [partial(_rate, recipe, steps, workers) for workers in (1, 2)]
    by_round = in_turns(sides, rounds, warms_up=False)
    one = statistics.median(one for one, _ in by_round)
    gains = [two / one for one, two in by_round]
    return [f"`{recipe}`", f"{one / 1e3:.1f}k", with_range(gains)]


def _parameter_sizes(recipe: str) -> list[int]:
    network = building.new_network(load_recipe(recipe, [], False).design(), None, None)
    return [each.numel() for each in network.parameters()]


def projection(recipe: str, cost: exchange.Exchange, seconds: float) -> Row:
    """One worker is timed with the share that each of many would have, and the exchange added."""
    ppo = load_recipe(recipe, [], False).ppo
    steps = _steps_in(recipe, seconds)
    played = ppo.batch_size / ppo.epochs  # for each step of the optimiser
    alone = played / _rate(recipe, steps)
    cells = [f"{sum(_parameter_sizes(recipe)):,}", f"{1e3 * alone:.0f}", f"{1e3 * cost.whole:.2f}"]
    for workers in _MANY:
        working = played / workers / _rate(recipe, steps, share=workers)
        cells.append(f"{alone / (working + cost.among(workers)):.1f}x ({alone / working:.1f}x)")
    return [f"`{recipe}`", *cells]


def main() -> None:
    parser = parser_for("workers", __doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of a run on one worker")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--recipes", nargs="*", choices=RECIPES, default=_USUAL)
    parser.add_argument("--projected", nargs="*", choices=RECIPES, default=_PROJECTED)
    options = parser.parse_args()
    rows = (two_over_one(recipe, options.seconds, options.rounds) for recipe in options.recipes)
    report("two-workers", ["recipe", "steps a second, one worker", "two workers (range)"], rows)
    if not options.projected:
        return

    costs = exchange.measure(list(map(_parameter_sizes, options.projected)))
    header = ["recipe", "weights", "ms for an optimiser step, one worker", "ms an exchange"]
    header += [f"{workers} workers, estimated" for workers in _MANY]
    rows = (
        projection(recipe, cost, options.seconds)
        for recipe, cost in zip(options.projected, costs, strict=True)
    )
    report("many-workers", header, rows)


if __name__ == "__main__":
    main()
