"""`GAME-fast` with one thing changed, for equal time, scored against `pretrained`.

Run it as `python -m benchmarks.ablations junqi`. It resumes, like any sweep.
"""

import statistics
import tomllib
from typing import Any

from benchmarks.results import parser_for, work_folder
from hiddenranks._common.configs import CONFIGS
from hiddenranks.train import sweep

_MINUTES = {"republic": 1.5, "junqi": 2}
_GAMES = {"republic": 12_000, "junqi": 1_000}
# In Republic the cases start from a plainer recipe, which has no reuse and no reference KL.
_PLAINER: dict[str, dict[str, Any]] = {
    "opponents": {"greedy": 65, "heuristic": 0, "impeacher": 0, "opposer": 0},
    "league": {"current": 25, "final_current": 350},
    "network": {"value_hidden": [64, 64]},
    "ppo": {"epochs": 1, "kl": 0, "gae_lambda": 0.55, "value_lambda": 0.75, "final_entropy": 0.015},
}


def _cases(ppo: dict[str, Any]) -> dict[str, dict[str, Any]]:
    entropy = (ppo["entropy"] + ppo["final_entropy"]) / 2
    return {
        "no change": {},
        "Adam": {"ppo": {"optimizer": "adam", "learning_rate": 4e-3, "batch_size": 2048}},
        "one lambda": {"ppo.value_lambda": ppo["gae_lambda"]},
        "no advantage filter": {"ppo.advantage_filter": 1},
        "constant entropy": {"ppo": {"entropy": entropy, "final_entropy": entropy}},
        "reference KL": {"ppo.kl": 0.02, "league.snapshot_every": 1_000_000},
        "two epochs": {"ppo.epochs": 2},
    }


def main() -> None:
    parser = parser_for("ablations", __doc__)
    parser.add_argument("game", choices=_GAMES)
    parser.add_argument("--workers", type=int, default=1, help="runs at once")
    options = parser.parse_args()
    recipe = tomllib.loads((CONFIGS / f"{options.game}-fast.toml").read_text("utf-8"))
    del recipe["steps"]
    for table, values in _PLAINER.items() if options.game == "republic" else ():
        recipe[table] |= values
    recipe["opponents"] = {name: odds for name, odds in recipe["opponents"].items() if odds}
    config = recipe | {
        "minutes": _MINUTES[options.game],
        "evaluation": {
            "opponent": "pretrained",
            "games": _GAMES[options.game],
            "anchor_games": 1,
            "anchor_every": 10**15,
        },
        "cases": [{"name": name} | case for name, case in _cases(recipe["ppo"]).items()],
    }
    out = work_folder("ablations") / options.game
    for seeds in (1, 2, 3):  # In turn, so that a slow spell of the machine's hits no one case.
        result = sweep(config | {"seeds": seeds}, workers=options.workers, out=out)
    print("| case | steps | scores | mean |\n|---|---|---|---|")
    for case in result.cases:
        steps = statistics.mean(run["steps"] for run in case["runs"])
        scores = ", ".join(f"{100 * run['score']:.1f}" for run in case["runs"])
        print(f"| {case['case']} | {steps / 1e6:.1f}M | {scores} | {case['mean']:.1%} |")


if __name__ == "__main__":
    main()
