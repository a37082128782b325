"""What `python -m benchmarks` measured: as tables, as a chart, and against our targets.

Several measurements time the same work. A rate is printed once, and its repeats as ratios.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.results import Row

Results = dict[str, Any]

_TIMED_BESIDE_A_PEER = ("Republic, planes", "Junqi, planes")


class Table(NamedTuple):
    header: Row
    rows: Iterable[Row]


def _rate(value: float | None) -> str:
    if value is None:
        return ""
    if value >= 1e6:
        return f"{value / 1e6:.2f}M"
    return f"{value / 1e3:.1f}k" if value >= 1e3 else f"{value:.0f}"


def _times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}x"


def _beside_peers(results: Results) -> list[dict[str, Any]]:
    return [row for row in results["ratios"] if "threads" not in row["measure"]]


def _peer_rate(peer: str, results: Results) -> str:
    """A peer that was timed beside both games gets the range of its two rates."""
    rates = sorted(row["theirs"] for row in results["ratios"] if row["beside"] == peer)
    return " to ".join(dict.fromkeys(map(_rate, rates)))


def _ratios(results: Results) -> Table:
    return Table(
        ["measure", "our rate", "peer", "its rate", "ratio", "observation bytes, ours : its"],
        (
            (
                row["measure"],
                _rate(row["ours"]),
                row["beside"],
                _peer_rate(row["beside"], results),
                f"**{_times(row['ratio'])}**",
                f"{row['our_bytes']:,} : {row['their_bytes']:,}" if "our_bytes" in row else "",
            )
            for row in _beside_peers(results)
        ),
    )


def _routes(results: Results) -> Table:
    peers = {row["beside"]: row["routes"] for row in results["ratios"] if "routes" in row}
    return Table(
        ["observation and mask by", *peers],
        (
            (route, *(f"{rates[route] / max(rates.values()):.0%}" for rates in peers.values()))
            for route in next(iter(peers.values()))
        ),
    )


def _threads(results: Results) -> Table:
    return Table(
        ["measure", "decisions/s", "speed-up over one thread"],
        (
            (row["measure"], _rate(row["ours"]), _times(row["ratio"]))
            for row in results["ratios"]
            if "threads" in row["measure"]
        ),
    )


def _variants(results: Results) -> Table:
    return Table(
        [
            "batch of 256",
            "decisions/s",
            "moves/s",
            "bytes",
            "encoding, ns",
            "fill, ns",
            "encoding / fill",
        ],
        (
            (
                name,
                "see above" if name in _TIMED_BESIDE_A_PEER else _rate(row["decisions"]),
                _rate(row["moves"]),
                f"{row['bytes']:,}",
                f"{row['encode_ns']:,.0f}",
                f"{row['fill_ns']:.0f}",
                f"{row['encode_ns'] / row['fill_ns']:.1f}",
            )
            for name, row in results["variants"].items()
        ),
    )


def _training(results: Results) -> Table:
    return Table(
        [
            "game",
            "environment",
            "opponents",
            "policy",
            "update",
            "other",
            "speed beside a busy core",
        ],
        (
            (
                game.title(),
                *(f"{share:.0%}" for share in row["shares"].values()),
                f"{row['beside_busy']:.0%}",
            )
            for game, row in results["training"].items()
        ),
    )


def _growth(results: Results) -> Table:
    return Table(
        ["game", "state bytes", "games", "relative time a decision", "states and buffers, MB"],
        (
            (
                game.title(),
                f"{row['state_bytes']:,}",
                f"{row['games']:,}",
                _times(row["ns"] / rows[0]["ns"]),
                f"{row['megabytes']:,.1f}",
            )
            for game, rows in results["growth"].items()
            for row in rows
        ),
    )


def _start_up(results: Results) -> Table:
    names = {
        "first_step": "`import` to the first step, cached",
        "compile": "the same with nothing cached",
        "compile_training": "all that training compiles, with nothing cached",
    }
    games = results["start_up"].values()
    rows = [(name, *(f"{game[key]:.2f}" for game in games)) for key, name in names.items()]
    helping = f"{results['help_seconds']:.2f}"
    return Table(
        ["seconds", "Republic", "Junqi"], [*rows, ("`hiddenranks --help`", helping, helping)]
    )


def tables(results: Results) -> dict[str, Table]:
    return {
        "peers": _ratios(results),
        "openspiel-routes": _routes(results),
        "threads": _threads(results),
        "encoders": _variants(results),
        "training-time": _training(results),
        "batch-sizes": _growth(results),
        "start-up": _start_up(results),
    }


def targets(results: Results) -> str:
    return "\n".join(
        f"{'met' if row['ratio'] >= row['target'] else 'MISSED'}: {row['measure']} is "
        f"{_times(row['ratio'])}, for a target of {row['target']}x and an aim of {row['aim']}x"
        for row in results["ratios"]
    )


def chart(results: Results) -> Figure:
    rows = _beside_peers(results)[::-1]
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        axes.plot([row["theirs"], row["ours"]], [place, place], color="0.8", linewidth=2, zorder=1)
        for key, colour, text, side in (
            ("theirs", "#777777", row["beside"].replace("`", ""), -1),
            ("ours", "#1f5f9c", f"{_rate(row['ours'])}, {row['ratio']:.0f}x", 1),
        ):
            axes.plot(row[key], place, "o", color=colour, markersize=8)
            axes.annotate(
                text,
                (row[key], place),
                (9 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                color=colour,
                fontsize=9,
            )
    axes.set_yticks(range(len(rows)), [row["measure"].replace("`", "") for row in rows])
    axes.set(
        xscale="log",
        xlim=(min(row["theirs"] for row in rows) / 120, max(row["ours"] for row in rows) * 12),
    )
    axes.set(
        title="hiddenranks (blue) beside its peers (grey)",
        xlabel="decisions or samples a CPU-second, log scale",
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    return figure
