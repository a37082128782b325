"""The game that an analysis judges, as tables and as part of its report."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hiddenranks._reports import page
from hiddenranks.envs.notation import spell
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.eval.analysis import one_game
from hiddenranks.eval.analysis.one_game import Verdict

Row = dict[str, Any]


class Judged(NamedTuple):
    """Three tidy tables, with moves as words."""

    values: list[Row]  # every move, in order
    turning_points: list[Row]  # the mistakes, the costliest first
    luck: list[Row]  # the greatest first


def tables(record: GameRecord, verdicts: Iterable[Verdict]) -> Judged:
    game = game_of(record.game, record.rules)
    in_order = sorted(verdicts, key=lambda verdict: verdict.move)

    def row(verdict: Verdict) -> Row:
        return {
            "move": verdict.move,
            "decision": verdict.decision,
            "seat": verdict.seat,
            "agent": record.agents[verdict.seat],
            "played": spell(game, verdict.seat, verdict.played),
            "value": verdict.value,
            "preferred": spell(game, verdict.seat, verdict.preferred),
        }

    def turning_point(verdict: Verdict, mistake: one_game.Mistake) -> Row:
        best = spell(game, verdict.seat, mistake.best)
        return row(verdict) | {"best": best, "cost": mistake.cost, "error": mistake.error}

    return Judged(
        values=[row(verdict) for verdict in in_order],
        turning_points=[turning_point(*pair) for pair in one_game.mistakes(in_order)],
        luck=[row(each) | {"luck": each.luck} for each in one_game.strokes_of_luck(in_order)],
    )


def blocks(judged: Judged, number: int) -> Iterator[page.Block]:
    curves: dict[str, list[Any]] = {}
    for row in sorted(judged.values, key=lambda row: row["seat"]):
        point = row["move"], row["value"], None, None
        curves.setdefault(f"seat {row['seat']}: {row['agent']}", []).append(point)
    note = "The network's expected return for the seat to act, from what that seat knew."
    yield page.Curves(f"Game {number}", note, curves, reference=0, axis="value", across="moves")

    note = "The moves that cost most against the search's choice, from what their seats knew."
    lines = [_mistake(row) for row in judged.turning_points]
    yield page.Lines("Turning points", note, lines or ["No move clearly cost anything."])
    if judged.luck:
        note = "What chance, the hidden state and the other seats added before a seat's next move."
        yield page.Lines("Luck", note, [_stroke(row) for row in judged.luck])


def _mistake(row: Row) -> str:
    return (
        f"Move {row['move']}: seat {row['seat']} played {row['played']}, which cost "
        f"{row['cost']:.2f} (standard error {row['error']:.2f}) against {row['best']}."
    )


def _stroke(row: Row) -> str:
    return f"Move {row['move']}: {row['luck']:+.2f} for seat {row['seat']}, after {row['played']}."
