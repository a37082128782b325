"""What a seat knows, as plain data for people: text, pictures and the page all start from it."""

from typing import Any

from hiddenranks.envs.game import View, outcome
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.republic.cards import CARDS, cards_in
from hiddenranks.envs.republic.state import APPOINTING, ENDINGS, PHASES

BALLOTS = (None, "support", "oppose")


def view(table: Any, me: Any) -> View:
    """R15. Other seats' hands are None, and so are the possible Kings under R12."""
    seat, seats = int(me.number), range(table.rules.num_players)
    still_in = int(table.still_in)
    appointed = table.new_card != NOBODY
    return {
        "game": "republic",
        "seat": seat,
        "board": [cards_in(row) for row in table.rows],
        "dismissed": cards_in(table.dismissed),
        "kings": None if table.rules.challenges else cards_in(table.kings),
        "hands": [cards_in(me.hand) if each == seat else None for each in seats],
        "chips": table.chips[: len(seats)].tolist(),
        "out": [not still_in >> each & 1 for each in seats],
        "cards_left": CARDS - int(table.drawn),
        "turn": int(table.turns),
        "phase": PHASES[table.phase],
        "mover": int(table.mover),
        "asked": None if table.asked == NOBODY else int(table.asked),
        "new_card": int(table.new_card) if appointed else None,
        "new_row": int(table.new_row) if appointed else None,
        "just_dismissed": [] if table.phase == APPOINTING else cards_in(table.just_dismissed),
        "fine": int(table.fine),
        "ballots": [BALLOTS[me.ballot if each == seat else table.ballots[each]] for each in seats],
        "supporters_needed": (still_in.bit_count() - int(table.rules.majority_slack) + 1) // 2,
        **outcome(table, ENDINGS, len(seats)),
    }


def referee_view(state: Any) -> View:
    seats = state.seats[: state.rules.num_players]
    return view(state.public, state.seats[0]) | {
        "seat": None,
        "kings": cards_in(state.public.kings),
        "hands": [cards_in(hand) for hand in seats["hand"]],
        "ballots": [BALLOTS[ballot] for ballot in seats["ballot"]],
    }
