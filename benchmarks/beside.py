"""This checkout's speed over another's: `python -m benchmarks.beside CHECKOUT`.

The two take turns. It needs two idle cores.
"""

import argparse
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from benchmarks.checkouts import in_turns, measuring, with_range

Sides: TypeAlias = Sequence[Callable[..., Any]]  # theirs, then ours


class _Sizes(NamedTuple):
    steps: int  # of a timed run of its expert's recipe
    turns: int  # of the games whose positions are observed and searched
    score_games: int


_SIZES = {"republic": _Sizes(524_288, 300, 8000), "junqi": _Sizes(393_216, 600, 2000)}
# Steps of a run on one core: a second or two.
_STOCK = {
    "republic": 98_304,
    "junqi": 98_304,
    "republic-league": 65_536,
    "junqi-league": 65_536,
    "republic-fast": 98_304,
    "junqi-fast": 131_072,
}
_LEARNING_STEPS = 2_000_000


def _row(
    measure: str, rates: Sequence[Callable[[], float]], rounds: int, warms_up: bool = True
) -> str:
    by_round = in_turns(rates, rounds, warms_up)
    theirs, ours = map(statistics.median, zip(*by_round, strict=True))
    gains = [new / old for old, new in by_round]
    return f"| {measure} | {theirs:,.0f} | {ours:,.0f} | {with_range(gains)} |"


def _rate(side: Callable[..., Any], results: list[Any], name: str, **keywords: Any) -> float:
    """For a measure that also returns a result, which is kept."""
    rate, result = side(name, **keywords)
    results.append(result)
    return float(rate)


def experts(sides: Sides, rounds: int) -> Iterator[str]:
    """A trained policy has fewer likely actions and longer games, so it is timed too."""
    for game, sizes in _SIZES.items():
        for side in sides:  # It may have to compile.
            side("training", recipe=f"{game}-expert", steps=1)
        for start, init in (("from scratch", None), ("from `expert`", "expert")):
            run = {"recipe": f"{game}-expert", "steps": sizes.steps, "workers": 2, "init": init}
            rates = [partial(side, "training", **run) for side in sides]
            yield _row(
                f"`{game}-expert` {start}, steps on two workers", rates, rounds, warms_up=False
            )


def features(sides: Sides, rounds: int) -> Iterator[str]:
    for game, sizes in _SIZES.items():
        played = sides[0]("play", game=game, games=256, steps=sizes.turns)
        checksums: list[int] = []
        given = {"game": game, "played": played}
        rates = [partial(_rate, side, checksums, "features", **given) for side in sides]
        row = _row(f"{game} `features_v1`, observations", rates, rounds)
        yield f"{row} {'the same' if len(set(checksums)) == 1 else 'OTHER'} bytes"


def master(sides: Sides, rounds: int) -> Iterator[str]:
    for game, sizes in _SIZES.items():
        played = sides[0]("play", game=game, games=16, steps=sizes.turns)
        chosen: list[list[list[int]]] = [[] for _ in sides]
        given = {"game": game, "played": played, "every": 29}
        rates = [
            partial(_rate, side, kept, "search", **given)
            for side, kept in zip(sides, chosen, strict=True)
        ]
        row = _row(f"{game} `master`, decisions", rates, rounds)
        theirs, ours = (each[0] for each in chosen)
        same = sum(old == new for old, new in zip(theirs, ours, strict=True))
        yield f"{row} {same} of {len(ours)} decisions are the same"


def recipes(sides: Sides, rounds: int) -> Iterator[str]:
    for recipe, steps in _STOCK.items():
        rates = [partial(side, "training", recipe=recipe, steps=steps) for side in sides]
        yield _row(f"`{recipe}`, steps on one worker", rates, rounds)


def _with_error(scores: list[float]) -> str:
    """Their mean with its standard error, and then each of them."""
    error = statistics.stdev(scores) / math.sqrt(len(scores)) if len(scores) > 1 else math.nan
    each = ", ".join(f"{100 * score:.1f}" for score in scores)
    return f"{100 * statistics.mean(scores):.1f} ± {100 * error:.1f}% ({each})"


def learning(sides: Sides, rounds: int) -> Iterator[str]:
    """A seed for each round."""
    for game, sizes in _SIZES.items():
        run = {"recipe": f"{game}-expert", "steps": _LEARNING_STEPS, "workers": 2}
        cells = []
        for side in sides:
            score = partial(side, "learning", game=game, games=sizes.score_games, **run)
            cells.append(_with_error([score(seed=seed) for seed in range(rounds)]))
        measure = f"`{game}-expert`, score against `pretrained` after {_LEARNING_STEPS:,} steps"
        yield f"| {measure} | {' | '.join(cells)} | |"


PARTS = {part.__name__: part for part in (experts, features, master, recipes, learning)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.beside", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not (options.checkout / "src/hiddenranks").is_dir():
        parser.error(f"{options.checkout} is no checkout of hiddenranks")

    print("| measure | theirs, a second | ours | ratio (range) | check\n|---|---|---|---|---|")
    with measuring(options.checkout.resolve()) as theirs, measuring(None) as ours:
        for name in options.parts:
            for row in PARTS[name]([theirs, ours], options.rounds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
