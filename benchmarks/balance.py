"""Are Republic's seats fair, and do Junqi's optional rules matter? Three built-in sweeps say.

It carries on after an interruption.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.matches import WORKERS
from benchmarks.results import Row, parser_for, report, work_folder
from hiddenranks.train import sweep

_MOST_SEATS = 6
_ENDINGS = "flags", "no_move", "idle", "troops"


def _cases(name: str) -> list[dict[str, Any]]:
    return sweep(name, workers=WORKERS, out=work_folder("balance") / name).cases


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _seats(name: str) -> Iterator[Row]:
    for case in _cases(name):
        shares = [_percent(seat["share"]) for seat in case["seats"]]
        empty = [""] * (_MOST_SEATS - len(shares))
        yield [len(shares), f"`{case['rules']['majority']}`", *shares, *empty]


def _options() -> Iterator[Row]:
    for case in _cases("junqi-balance"):
        endings = {each["ending"]: each["share"] for each in case["endings"]}
        shares = [case["draws"]["share"], *(endings.get(ending, 0) for ending in _ENDINGS)]
        shares.append(case["seats"][0]["share"])
        title = f"`{case['case']}`" if "=" in case["case"] else case["case"]
        yield [title, f"{case['length']['mean']:.0f}", *map(_percent, shares)]


def main() -> None:
    parser_for("balance", __doc__).parse_args()
    header = ["players", "`majority`", *(f"seat {seat}" for seat in range(_MOST_SEATS))]
    for name in "republic-balance", "republic-balance-scripts":
        report(name, header, _seats(name))
    endings = [f"ends by `{ending}`" for ending in _ENDINGS]
    report("junqi-balance", ["rules", "moves", "draws", *endings, "red's share"], _options())


if __name__ == "__main__":
    main()
