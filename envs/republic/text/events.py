"""What a seat sees of each decision (R15)."""

from collections.abc import Iterator
from typing import Any

from hiddenranks.envs.jit.structs import Fields
from hiddenranks.envs.parts.base import Event
from hiddenranks.envs.republic.cards import ROWS
from hiddenranks.envs.republic.render.view import BALLOTS
from hiddenranks.envs.republic.state import (
    CHALLENGE,
    FIRST_DISMISSAL,
    IMPEACH,
    REPAIRING,
    SETTLE,
    SUPPORT,
    VOTING,
)

OPENING_KEYS = (
    *("seat", "hands", "board", "dismissed", "chips", "out", "cards_left", "turn", "phase"),
    *("mover", "asked", "new_card", "new_row", "just_dismissed", "fine", "ballots"),
)


def events(before: Any, action: int, after: Any, seat: int | None) -> Iterator[Event]:
    before, after = Fields(before), Fields(after)
    was, now, actor = before.public, after.public, before.actor
    players = now.rules.num_players
    if action < FIRST_DISMISSAL:
        yield {"event": "appoint", "seat": actor, "card": action // ROWS, "row": action % ROWS}
    elif action < SETTLE:
        yield {"event": "dismiss", "seat": actor, "card": action - FIRST_DISMISSAL}
    elif action < SUPPORT:
        yield {"event": "impeach" if action == IMPEACH else "settle", "seat": actor}
    elif action < CHALLENGE:
        shown = seat in (actor, None) or now.rules.open_ballot
        ballot = BALLOTS[after.seats[actor].ballot] if shown else None
        yield {"event": "vote", "seat": actor, "ballot": ballot}
        if now.phase != VOTING:
            ballots = [BALLOTS[each] for each in now.ballots[:players]]
            carried = bool(now.carried[was.mover] > was.carried[was.mover])
            yield {"event": "count", "ballots": ballots, "carried": carried}
    elif action == CHALLENGE:
        yield {"event": "challenge", "seat": actor, "correct": now.phase == REPAIRING}
    else:
        yield {"event": "pass", "seat": actor}

    if (chips := now.chips[:players].tolist()) != was.chips[:players].tolist():
        yield {"event": "chips", "chips": chips}
    if now.still_in != was.still_in:
        yield {"event": "bankrupt", "seat": was.mover}
    if now.drawn != was.drawn:
        mover = now.mover
        card = int(after.deck[was.drawn]) if seat in (mover, None) else None
        yield {"event": "draw", "seat": mover, "card": card}
