"""What is measured of an agent's play in Republic."""

from collections.abc import Iterator

import pandas as pd

from hiddenranks.envs.republic.cards import OFFICES
from hiddenranks.eval.analysis.measures import Measure, each_of

_TURN = ["game", "turn"]


def measures(events: pd.DataFrame, seats: pd.DataFrame) -> Iterator[Measure]:
    yield from _appointments(events)
    yield from _votes(events)
    yield from _motions_and_challenges(events)
    yield from _bankruptcies(events, seats)


def _only(events: pd.DataFrame, *names: str) -> pd.DataFrame:
    return events[events["event"].isin(names)]


def _appointments(events: pd.DataFrame) -> Iterator[Measure]:
    appointed = _only(events, "appoint")
    yield from each_of("Offices taken, of its appointments", appointed, "office", OFFICES[::-1])
    section = "Its appointments"
    dismissing = _in_turns(appointed, _only(events, "dismiss"))
    yield Measure(section, "were followed by dismissals", appointed, dismissing)
    yield Measure(section, "were jokers", appointed, appointed["card"].str.startswith("joker"))


def _votes(events: pd.DataFrame) -> Iterator[Measure]:
    votes = _only(events, "vote")
    motions = _only(events, "motion")
    # What the table stood at before the count, from the same turn's rows.
    stakes = pd.concat([votes, motions]).groupby(_TURN)["chips_before"].max().rename("most")
    movers = motions.set_index(_TURN)[["chips_before", "chips"]].add_prefix("movers_")
    votes = votes.join(movers, on=_TURN).join(stakes, on=_TURN)
    richer = votes["movers_chips_before"] > votes["chips_before"]
    for name, where in {
        "all": votes["game"] > 0,
        "by a richer mover": richer,
        "by a mover no richer": ~richer,
        "by the richest player": votes["movers_chips_before"] == votes["most"],
        "that pay supporters 10 or less": votes["bonus"] <= 10,
        "that pay supporters 11 to 19": votes["bonus"].between(11, 19),
        "that pay supporters 20 or more": votes["bonus"] >= 20,
        "whose failure would ruin the mover": 2 * votes["fine"] > votes["movers_chips_before"],
    }.items():
        yield Measure(
            "Motions that it supports", name, votes[where], votes["ballot"][where] == "support"
        )
    own_gain = votes["chips"] - votes["chips_before"]
    movers_gain = votes["movers_chips"] - votes["movers_chips_before"]
    yield Measure("Who gains, of its votes", "it gained chips", votes, own_gain > 0)
    yield Measure("Who gains, of its votes", "the mover lost chips", votes, movers_gain < 0)


def _motions_and_challenges(events: pd.DataFrame) -> Iterator[Measure]:
    motions = _only(events, "motion")
    choices = _only(events, "settle", "motion")
    section = "Its motions"
    # A turn's second settlement is for a repair, which allows no motion (R14).
    choices = choices.drop_duplicates(_TURN)
    choices = choices[_follow(choices, _only(events, "dismiss"))]
    dear = choices["fine"] > choices["bonus"]
    for name, some in (("exceeds", choices[dear]), ("is within", choices[~dear])):
        yield Measure(
            section, f"made, when the fine {name} the bonus", some, some["event"] == "motion"
        )
    yield Measure(section, "carried", motions, motions["carried"].eq(True))
    challenges = _only(events, "challenge")
    yield Measure("Its challenges", "were right", challenges, challenges["correct"].eq(True))


def _bankruptcies(events: pd.DataFrame, seats: pd.DataFrame) -> Iterator[Measure]:
    motions = _only(events, "motion")
    ruined = _only(events, "bankrupt")
    section = "Bankruptcy"
    out = seats.merge(ruined[["game", "seat", "order"]], how="left")["order"].notna()
    yield Measure(section, "of its games", seats, out)
    by_motion = _in_turns(ruined, motions[motions["carried"].eq(False)])
    yield Measure(section, "by a failed motion, of its bankruptcies", ruined, by_motion)
    yield Measure(section, "by settling, of its bankruptcies", ruined, ~by_motion)


def _follow(rows: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[bool]":
    """Whether one of the others came earlier in the same turn."""
    firsts = others.groupby(_TURN)["order"].min().rename("first")
    return rows.join(firsts, on=_TURN)["first"] < rows["order"]


def _in_turns(rows: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[bool]":
    found = rows[_TURN].merge(others[_TURN].drop_duplicates(), how="left", indicator=True)
    return found["_merge"] == "both"
