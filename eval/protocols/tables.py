"""The rows of a benchmark's result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiddenranks.eval.protocols.candidates import Candidate, known_as
from hiddenranks.eval.protocols.protocol import Protocol, Scenario
from hiddenranks.eval.protocols.trials import Measured
from hiddenranks.eval.stats.intervals import across_seeds, stratified_interval

Row = dict[str, Any]


def trained_against(candidate: Candidate, scenarios: Sequence[Scenario]) -> list[str]:
    """The rivals in these scenarios that its training saw."""
    rivals = (rival for scenario in scenarios for rival in scenario.rivals)
    seen = (x.label for x in rivals if x.typed and known_as(x.typed) in candidate.met)
    return list(dict.fromkeys(seen))


def scenario_row(candidate: Candidate, scenario: Scenario, measured: Measured) -> Row:
    result = measured.evaluation
    return {
        "agent": candidate.label,
        "scenario": scenario.name,
        "score": measured.score,
        "low": measured.low,
        "high": measured.high,
        "seats": scenario.game.num_seats,
        "share": result.score,
        "games": result.games,
        "opponent": result.opponent,
        "by_game": result.by_game,
        "held_out": not trained_against(candidate, [scenario]),
    }


def agent_row(
    candidate: Candidate,
    protocol: Protocol,
    by_scenario: Sequence[Measured],
    worst: tuple[Scenario, Measured],
) -> Row:
    """`worst` has been measured on deals that had no part in picking it."""
    mean = float(np.mean([each.score for each in by_scenario]))
    steps = [each.step for each in by_scenario]
    low, high = stratified_interval(mean, [each.scores for each in by_scenario], steps)
    scenario, again = worst
    return {
        "agent": candidate.label,
        "mean": mean,
        "mean_low": low,
        "mean_high": high,
        "worst": again.score,
        "worst_low": again.low,
        "worst_high": again.high,
        "worst_scenario": scenario.name,
        "mode": again.evaluation.agent_mode,
        "method": candidate.method,
        "trained_against": ", ".join(trained_against(candidate, protocol.scenarios)),
    }


def method_rows(agents: Sequence[Row]) -> list[Row]:
    """For each method, the interquartile mean of each of its runs' figures."""
    rows = []
    for method in dict.fromkeys(row["method"] for row in agents if row["method"] is not None):
        runs = [row for row in agents if row["method"] == method]
        row: Row = {"method": method, "runs": len(runs)}
        for figure in ("mean", "worst"):
            keys = figure, f"{figure}_low", f"{figure}_high"
            scores, lows, highs = np.array([[run[key] for key in keys] for run in runs]).T
            found = across_seeds(scores, (highs - lows) / 2, same_deals=True)
            row |= dict(zip(keys, found, strict=True))
        exact = [run["nash_conv"] for run in runs if run.get("nash_conv") is not None]
        if len(exact) == len(runs):
            keys = "nash_conv", "nash_conv_low", "nash_conv_high"
            found = across_seeds(np.array(exact), np.zeros(len(exact)), most=np.inf)
            row |= dict(zip(keys, found, strict=True))
        rivals = (name for run in runs for name in run["trained_against"].split(", "))
        rows.append(row | {"trained_against": ", ".join(filter(None, dict.fromkeys(rivals)))})
    return rows
