"""What is measured of an agent's play in Junqi."""

from collections.abc import Iterator

import pandas as pd

from hiddenranks.envs.junqi.pieces import KIND_NAMES
from hiddenranks.eval.analysis.measures import Measure, each_of

_ROWS = "front row", "second row", "third row", "fourth row", "fifth row", "back row"
_HIGH = "major_general", "general", "marshal"


def measures(events: pd.DataFrame, seats: pd.DataFrame) -> Iterator[Measure]:
    placed = events[events["event"] == "place"]
    placed = placed.assign(row=placed["depth"].map(dict(enumerate(_ROWS[::-1]))))
    placed = placed.merge(seats[["game", "seat", "width"]])
    placed["column"] = placed["post"] % placed["width"]
    flags, mines = (placed[placed["kind"] == kind] for kind in ("flag", "mine"))
    from_left = flags["column"].where(flags["seat"] == 0, flags["width"] - 1 - flags["column"])
    yield Measure("Its flags", "in a sector's left half", flags, from_left % 5 < 2)
    for name, kind in (("mine", mines), ("bomb", placed[placed["kind"] == "bomb"])):
        pairs = flags[["game", "seat", "order", "depth", "column"]].merge(kind, on=["game", "seat"])
        gap = (pairs["depth_x"] - pairs["depth_y"]).abs() + (
            pairs["column_x"] - pairs["column_y"]
        ).abs()
        near = pairs[gap == 1].groupby(["game", "order_x"]).size()
        counts = near.reindex(pd.MultiIndex.from_frame(flags[["game", "order"]]), fill_value=0)
        for least in (1, 3) if name == "mine" else (1,):
            yield Measure("Its flags", f"beside {least} or more {name}s", flags, counts >= least)
    for name, kinds in (("bombs", ["bomb"]), ("three highest ranks", _HIGH)):
        yield from each_of(
            f"Where its {name} start", placed[placed["kind"].isin(kinds)], "row", _ROWS
        )

    moves, attacks = (events[events["event"].isin(x)] for x in (["move", "fight"], ["fight"]))
    yield Measure("Its moves", "were attacks", moves, moves["event"] == "fight")
    yield Measure("Its moves", "undid its last move", moves, moves["undoes"].eq(True))
    faced = moves[moves["bluff"].notna()]
    name = "were bluffs, of its officers' steps beside a revealed officer"
    yield Measure("Its moves", name, faced, faced["bluff"].eq(True))
    defences = attacks.drop(columns="agent").assign(seat=1 - attacks["seat"])
    defences = defences.merge(seats[["game", "seat", "agent"]])
    for name, fights, won in (("attacks", attacks, "won"), ("defences", defences, "lost")):
        yield Measure(f"Its {name}", "won", fights, fights["result"] == won)
        yield Measure(f"Its {name}", "killed both", fights, fights["result"] == "both")
    yield from each_of("What it attacks with", attacks, "kind", KIND_NAMES[:11])
