"""Republic's table of events, from many games at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.parts.tables import Columns, Rows
from hiddenranks.envs.republic import state as s
from hiddenranks.envs.republic.cards import CARDS, OFFICES, ROWS, card_name
from hiddenranks.envs.republic.render.view import BALLOTS

_EVENTS = "appoint", "dismiss", "settle", "vote", "motion", "challenge", "pass", "bankrupt", "draw"
COLUMNS: Columns = {
    "event": _EVENTS,
    "mover": int,
    "card": [card_name(card) for card in range(CARDS)],
    "office": OFFICES,
    "bonus": int,
    "fine": int,
    "ballot": BALLOTS,
    "carried": bool,
    "correct": bool,
    "chips_before": int,
    "chips": int,
}


def rows(before: Array, actions: Array, after: Array, seat: int | None) -> Iterator[Rows]:
    """Ballots appear at the count, when they are public. So only a drawn card is secret."""
    was, now, actors = before["public"], after["public"], before["actor"]
    movers = was["mover"]
    pay = was["rules"]["pay"]
    games = np.arange(len(actions))

    def event(name: str, where: Array, who: Array = actors, **values: Any) -> Rows:
        at = np.flatnonzero(where)
        found = {key: each[at] for key, each in (values | {"seat": who, "mover": movers}).items()}
        chips = {"chips_before": was["chips"][at, who[at]], "chips": now["chips"][at, who[at]]}
        return at, found | chips | {"event": _EVENTS.index(name)}

    row = actions % ROWS
    yield event(
        "appoint",
        actions < s.FIRST_DISMISSAL,
        card=actions // ROWS,
        office=row,
        bonus=pay[games, row],
    )
    card = (actions - s.FIRST_DISMISSAL).clip(0, CARDS - 1)
    row = (was["rows"] >> card[:, None] & 1).argmax(axis=1)
    dismissing = (actions >= s.FIRST_DISMISSAL) & (actions < s.SETTLE)
    yield event("dismiss", dismissing, card=card, office=row, fine=pay[games, row])

    row, repairing = was["new_row"], was["phase"] == s.REPAIRING
    stakes = {"office": row, "bonus": pay[games, row] * ~repairing, "fine": was["fine"]}
    yield event("settle", actions == s.SETTLE, **stakes)
    if (counted := (was["phase"] == s.VOTING) & (now["phase"] != s.VOTING)).any():
        stakes["carried"] = now["carried"].sum(axis=1) > was["carried"].sum(axis=1)
        for voter, ballots in enumerate(now["ballots"].T[: s.MOST_PLAYERS]):
            who = np.full(len(actions), voter)
            yield event("vote", counted & (ballots > 0), who, ballot=ballots, **stakes)
        yield event("motion", counted, movers, **stakes)
    yield event("challenge", actions == s.CHALLENGE, correct=now["phase"] == s.REPAIRING)
    yield event("pass", actions == s.PASS)
    yield event("bankrupt", now["still_in"] != was["still_in"], movers)

    movers = now["mover"]
    card = after["deck"][games, was["drawn"].clip(0, CARDS - 1)]
    card = card if seat is None else np.where(movers == seat, card, -1)
    at, drawn = event("draw", now["drawn"] != was["drawn"], movers, card=card)
    yield at, drawn | {"turn": now["turns"][at], "chips_before": drawn["chips"]}
