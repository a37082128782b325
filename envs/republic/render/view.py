"""What a seat knows, as plain data for people: text, pictures and the page all start from it."""

from typing import Any

from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.cards import CARDS, cards_in
from hiddenranks.envs.republic.state import APPOINTING, ENDINGS, PHASES
from hiddenranks.envs.results import outcome

BALLOTS = (None, "support", "oppose")


def view(public: Any, me: Any) -> View:
    """R15. Other seats' hands are None, and so are the possible Kings under R12."""
    seat, seats = int(me.number), range(public.rules.num_players)
    still_in = int(public.still_in)
    appointed = public.new_card != NOBODY
    return {
        "game": "republic",
        "seat": seat,
        "board": [cards_in(row) for row in public.rows],
        "pay": public.rules.pay.tolist(),
        "dismissed": cards_in(public.dismissed),
        "kings": None if public.rules.challenges else cards_in(public.kings),
        "hands": [cards_in(me.hand) if each == seat else None for each in seats],
        "chips": public.chips[: len(seats)].tolist(),
        "out": [not still_in >> each & 1 for each in seats],
        "cards_left": CARDS - int(public.drawn),
        "turn": int(public.turns),
        "phase": PHASES[public.phase],
        "mover": int(public.mover),
        "asked": None if public.asked == NOBODY else int(public.asked),
        "new_card": int(public.new_card) if appointed else None,
        "new_row": int(public.new_row) if appointed else None,
        "just_dismissed": [] if public.phase == APPOINTING else cards_in(public.just_dismissed),
        "fine": int(public.fine),
        "ballots": [BALLOTS[me.ballot if each == seat else public.ballots[each]] for each in seats],
        "supporters_needed": (still_in.bit_count() - int(public.rules.majority_slack) + 1) // 2,
        **outcome(public, ENDINGS, len(seats)),
    }


def referee_view(state: Any) -> View:
    seats = state.seats[: state.rules.num_players]
    return view(state.public, state.seats[0]) | {
        "seat": None,
        "kings": cards_in(state.public.kings),
        "hands": [cards_in(hand) for hand in seats["hand"]],
        "ballots": [BALLOTS[ballot] for ballot in seats["ballot"]],
    }
