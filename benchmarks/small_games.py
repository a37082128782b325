"""Exact figures on the small games, and what the approximate exploiters find of them.

It keeps its runs, and so can be run in parts, as in `python -m benchmarks.small_games study`.
"""

import resource
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.matches import WORKERS
from benchmarks.results import Row, keep_figure, parser_for, report, work_folder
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
_FOLDER = work_folder("small-games")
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


def _agents() -> Iterator[Row]:
    """Junqi's are among the baselines of `junqi-tiny-v1`."""
    names = "random", "greedy", "heuristic", "pretrained", "expert", "champion", "nash"
    yield ["Republic's `tiny`", *(f"`{name}`" for name in names)]
    found = [exploitability("republic", name, rules=_TINY).nash_conv for name in names]
    yield ["`nash_conv`", *(f"{each:.4f}" for each in found)]


def _small() -> Iterator[Row]:
    yield ["Junqi's `small`", "`nash_conv`", "peak GB"]
    with tempfile.TemporaryDirectory() as out:
        found = exploit("junqi", "pretrained", method="exact", rules={"preset": "small"}, out=out)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    yield ["`pretrained`", f"{found.nash_conv:.3f}", f"{peak:.1f}"]


def _bridge() -> Iterator[Row]:
    import pyspiel
    from open_spiel.python.algorithms.exploitability import nash_conv

    from hiddenranks import openspiel

    yield ["tiny game", "our `nash_conv` of `pretrained`", "OpenSpiel's"]
    for name in _GAMES:
        game = pyspiel.load_game(f"hiddenranks_{name}", _TINY)
        ours = exploitability(name, "pretrained", rules=_TINY).nash_conv
        theirs = nash_conv(game, openspiel.as_policy(game, "pretrained"))
        yield [name.title(), f"{ours:.9f}", f"{theirs:.9f}"]


def _study() -> Iterator[Row]:
    yield ["after a million steps", "mean `nash_conv`", "lowest seed", "highest seed"]
    cases = sweep("junqi-convergence", out=_FOLDER / "study", workers=WORKERS).cases
    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for case, style in zip(cases, ("o-", "s--", "^-.", "d:"), strict=True):
        steps, mean, low, high = np.array([[*each.values()] for each in case["nash_conv"]]).T
        axes.plot(steps, mean, style, markersize=3, label=case["case"])
        axes.fill_between(steps, low, high, alpha=0.15, linewidth=0)
        yield [case["case"], *(f"{each[-1]:.3f}" for each in (mean, low, high))]
    axes.set(xlabel="training steps", ylabel="nash_conv", yscale="log", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(fontsize="small", frameon=False)
    keep_figure("convergence", figure)


def _found(tree: Tree, frozen: Any, exploiter: Any) -> float:
    """What it gains in one seat at a time, summed. For a best response that is `nash_conv`."""
    own, seats = policy_of(tree, exploiter), range(tree.game.num_seats)
    whose = np.append(seats, tree.seat.repeat(np.diff(tree.first)))
    return sum(respond(tree, np.where(whose == x, own, frozen))[0].values[x] for x in seats)


def _exploiters() -> Iterator[Row]:
    yield ["tiny game", "frozen agent", "`nash_conv`", "`train` finds", "`search` finds"]
    for game, names in _TARGETS.items():
        tree = grow(make_game(game, _TINY))
        for name in names:
            agent: Any = name
            if name in _RUNS and not (agent := _FOLDER / name).exists():
                train("junqi-tiny", steps=_STEPS, out=agent, settings=_RUNS[name])
            if not (out := _FOLDER / game / name).exists():
                exploit(game, agent, method="train", steps=_STEPS, games=100, rules=_TINY, out=out)
            frozen = policy_of(tree, agents.load(agent, 1))
            truth = respond(tree, frozen)[0].nash_conv
            target = Target(game, str(agent), Parser(allow_imports=False), rules=_TINY)
            exploiters = agents.load(out), searcher_against(target, guide_in(out))
            shares = (f"{_found(tree, frozen, each) / truth:.0%}" for each in exploiters)
            title = f"a run of {name}" if name in _RUNS else f"`{name}`"
            yield [game.title(), title, f"{truth:.3f}", *shares]


# Each gives its header, and then its rows.
_PARTS = {
    "agents": _agents,
    "study": _study,
    "exploiters": _exploiters,
    "bridge": _bridge,
    "small": _small,
}


def main() -> None:
    parser = parser_for("small_games", __doc__)
    parser.add_argument("part", choices=_PARTS)
    part = parser.parse_args().part
    rows = _PARTS[part]()
    report(f"small-games-{part}", next(rows), rows)


if __name__ == "__main__":
    main()
