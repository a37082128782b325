"""Exact figures on the small games, and what the approximate exploiters find of them.

Run it as `python -m benchmarks.small_games FOLDER PART`. It keeps runs there, and so can be run in
pieces. `study` runs the sweep `junqi-convergence`, and draws `convergence.png`.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from hiddenranks import agents
from hiddenranks.agents.spec import Parser
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval import exploitability
from hiddenranks.eval.exact.policies import policy_of
from hiddenranks.eval.exact.responses import respond
from hiddenranks.train import exploit, sweep, train
from hiddenranks.train.exploiters.guide import guide_in
from hiddenranks.train.exploiters.searching import searcher_against
from hiddenranks.train.exploiters.target import Target

_TINY = {"preset": "tiny"}
_GAMES = ("junqi", "republic")
_STEPS = 1_000_000  # of a trained exploiter
# The exploiters' settings were chosen on none of these.
_TARGETS = {
    "junqi": ("held-out/grinder", "held-out/veteran", "varied/recluse", "league", "mmd"),
    "republic": ("expert", "held-out/miser", "held-out/politician", "impeacher"),
}
# Those that are runs of `junqi-tiny`, with what they change.
_RUNS: dict[str, dict[str, Any]] = {
    "league": {"seed": 11},
    "mmd": {"seed": 12, "algorithm": "mmd", "league": {"snapshots": 0, "all_seats": True}},
}


def _agents(folder: Path) -> Iterator[list[str]]:
    yield ["game", "agent", "nash_conv", "seconds"]
    for game in _GAMES:
        for agent in ("random", "greedy", "heuristic", "pretrained", "expert", "nash"):
            exploitability(game, "random" if agent == "nash" else agent, rules=_TINY)  # to compile
            began = time.process_time()
            found = exploitability(game, agent, rules=_TINY).nash_conv
            yield [game, agent, f"{found:.5f}", f"{time.process_time() - began:.1f}"]


def _small(folder: Path) -> Iterator[list[str]]:
    yield ["agent", "nash_conv", "seconds", "CPU seconds", "peak GB"]
    began, out = time.perf_counter(), folder / f"small-{time.time():.0f}"
    found = exploit("junqi", "pretrained", method="exact", rules={"preset": "small"}, out=out)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    yield [
        "pretrained",
        f"{found.nash_conv:.5f}",
        f"{time.perf_counter() - began:.0f}",
        f"{time.process_time():.0f}",
        f"{peak:.1f}",
    ]


def _bridge(folder: Path) -> Iterator[list[str]]:
    import pyspiel
    from open_spiel.python.algorithms.exploitability import nash_conv

    from hiddenranks import openspiel

    yield ["game", "nash_conv", "OpenSpiel's", "seconds", "OpenSpiel's"]
    for name in _GAMES:
        game = pyspiel.load_game(f"hiddenranks_{name}", _TINY)
        exploitability(name, "pretrained", rules=_TINY)  # to compile
        began = time.process_time()
        ours = exploitability(name, "pretrained", rules=_TINY).nash_conv
        between = time.process_time()
        theirs = nash_conv(game, openspiel.as_policy(game, "pretrained"))
        times = between - began, time.process_time() - between
        yield [name, f"{ours:.9f}", f"{theirs:.9f}", *(f"{each:.1f}" for each in times)]


def _study(folder: Path) -> Iterator[list[str]]:
    yield ["algorithm", "mean nash_conv", "lowest", "highest"]
    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes, cases = figure.subplots(), sweep("junqi-convergence", out=folder / "study").cases
    for case, style in zip(cases, ("o-", "s--", "^-.", "d:"), strict=True):
        steps, mean, low, high = np.array([[*each.values()] for each in case["nash_conv"]]).T
        axes.plot(steps, mean, style, markersize=3, label=case["case"])
        axes.fill_between(steps, low, high, alpha=0.15, linewidth=0)
        yield [case["case"], *(f"{each[-1]:.3f}" for each in (mean, low, high))]
    axes.set(xlabel="training steps", ylabel="nash_conv", yscale="log", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(fontsize="small", frameon=False)
    figure.savefig(folder / "convergence.png", dpi=110)


def _found(tree: Tree, frozen: Any, exploiter: Any) -> float:
    """What it gains in one seat at a time, summed. For a best response that is `nash_conv`."""
    own, seats = policy_of(tree, exploiter), range(tree.game.num_seats)
    whose = np.append(seats, tree.seat.repeat(np.diff(tree.first)))
    return sum(respond(tree, np.where(whose == x, own, frozen))[0].values[x] for x in seats)


def _exploiters(folder: Path) -> Iterator[list[str]]:
    yield ["game", "agent", "nash_conv", "train", "search"]
    for game, names in _TARGETS.items():
        tree = grow(make_game(game, _TINY))
        for name in names:
            agent: Any = name
            if name in _RUNS and not (agent := folder / name).exists():
                train("junqi-tiny", steps=_STEPS, out=agent, settings=_RUNS[name])
            if not (out := folder / game / name).exists():
                exploit(game, agent, method="train", steps=_STEPS, games=100, rules=_TINY, out=out)
            frozen = policy_of(tree, agents.load(agent, 1))
            truth = respond(tree, frozen)[0].nash_conv
            target = Target(game, str(agent), Parser(allow_imports=False), rules=_TINY)
            exploiters = agents.load(out), searcher_against(target, guide_in(out))
            shares = (f"{_found(tree, frozen, each) / truth:.0%}" for each in exploiters)
            yield [game, name, f"{truth:.3f}", *shares]


def main() -> None:
    parts = {each.__name__[1:]: each for each in (_agents, _small, _bridge, _study, _exploiters)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.small_games", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=list(parts))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for row in parts[options.part](options.folder):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
