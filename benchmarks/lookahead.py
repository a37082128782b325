"""`pretrained+search` against `pretrained` at several budgets, with and without learned beliefs.

Run it as `python -m benchmarks.lookahead FOLDER`. It keeps each result there, and so can be run in
pieces, or for each game at once. When it has them all it draws `lookahead.png`.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hiddenranks import agents
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate

_DEALS = 7_000_001
# (worlds, beliefs, games)
_CASES = {
    "republic": [(256, True, 1000), (16, True, 1000), (64, True, 1000), (64, False, 1000)],
    "junqi": [(96, True, 80), (6, True, 80), (24, True, 80), (24, False, 80)],
}


class _Timed(agents.Lookahead):
    decisions, seconds = 0, 0.0

    def act_batch(self, games: Any) -> Any:
        began = time.process_time()
        actions = super().act_batch(games)
        self.seconds += time.process_time() - began
        self.decisions += len(games)
        return actions


def _measure(game: str, worlds: int, beliefs: bool, games: int) -> dict[str, float]:
    evaluate(game, agents.Lookahead("pretrained", 1, beliefs=beliefs), "random", 1)  # to compile
    searcher = _Timed("pretrained", worlds, beliefs=beliefs)
    result = evaluate(game, searcher, "pretrained", games, seed=_DEALS)
    milliseconds = 1e3 * searcher.seconds / searcher.decisions
    return {"score": result.score, "low": result.low, "high": result.high, "ms": milliseconds}


def _draw(found: dict[tuple[str, int, bool], dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, game in zip(figure.subplots(1, len(_CASES)), _CASES, strict=True):
        for beliefs, label in ((True, "learned beliefs"), (False, "counting")):
            budgets = sorted(each[0] for each in _CASES[game] if each[1] == beliefs)
            rows = [found[game, worlds, beliefs] for worlds in budgets]
            score, low, high = (
                100 * np.array([x[key] for x in rows]) for key in ("score", "low", "high")
            )
            at = np.array(budgets) * (1 if beliefs else 1.08)  # So that the bars do not overlap.
            axes.errorbar(at, score, [score - low, high - score], fmt="o-", capsize=3, label=label)
        axes.axhline(100 / make_game(game).num_seats, color="grey", ls=":", label="fair share")
        axes.set_xscale("log")
        budgets = sorted({each[0] for each in _CASES[game]})
        axes.set_xticks(budgets, list(map(str, budgets)))
        axes.minorticks_off()
        axes.set(title=game.title(), xlabel="worlds", ylabel="score against pretrained, %")
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lookahead", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--game", choices=list(_CASES))
    options, found = parser.parse_args(), {}
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| game | worlds | beliefs | ms a decision | games | score | 95% interval |")
    print("|---" * 7 + "|")
    for game in [options.game] if options.game else _CASES:
        for worlds, beliefs, games in _CASES[game]:
            if not (file := options.folder / f"{game}-{worlds}-{beliefs}-{games}.json").exists():
                file.write_text(json.dumps(_measure(game, worlds, beliefs, games)), "utf-8")
            row = found[game, worlds, beliefs] = json.loads(file.read_text("utf-8"))
            print(
                f"| {game} | {worlds} | {'learned' if beliefs else 'counting'} | {row['ms']:.1f} "
                f"| {games:,} | {row['score']:.1%} "
                f"| {100 * row['low']:.1f} to {100 * row['high']:.1f} |",
                flush=True,
            )
    if not options.game:
        _draw(found, options.folder / "lookahead.png")


if __name__ == "__main__":
    main()
