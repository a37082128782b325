"""Republic in words, from what one seat knows."""

from typing import Any

from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic import state as s
from hiddenranks.envs.republic.cards import OFFICES, ROWS, card_name, cards_in

_TASKS = {
    "appoint": "appoint a card",
    "dismiss": "dismiss, settle or impeach",
    "vote": "support or oppose the motion",
    "challenge": "challenge or pass",
    "repair": "repair the board",
}
_BALLOTS = {None: "", "support": ", voted for", "oppose": ", voted against"}


def _names(cards: list[int]) -> str:
    return " ".join(map(card_name, cards)) or "-"


def describe(view: View) -> str:
    viewer, kings = view["seat"], view["kings"]
    pay = view["pay"]
    digits = max(len(str(max(pay))), 2)
    who = "the referee" if viewer is None else f"player_{viewer}"
    lines = [f"Republic, as {who} sees it. Cards left to draw: {view['cards_left']}", ""]
    for row, cards in enumerate(view["board"]):
        lines.append(f"{OFFICES[row]:>8} {pay[row]:>{digits}} | {_names(cards)}")
    lines += ["", f"Dismissed: {_names(view['dismissed'])}"]
    if kings is not None:
        lines.append(f"Possible Kings: {_names(kings) if len(kings) <= 13 else len(kings)}")
    lines += [""] if viewer is None else [f"Your hand: {_names(view['hands'][viewer])}", ""]
    for seat, chips in enumerate(view["chips"]):
        standing = "out" if view["out"][seat] else f"{chips} chips"
        hand = f", holds {_names(view['hands'][seat])}" if viewer is None else ""
        lines.append(f"player_{seat}: {standing}{_BALLOTS[view['ballots'][seat]]}{hand}")
    lines.append("")
    if view["phase"] not in ("appoint", "over"):
        row = view["new_row"]
        card = card_name(view["new_card"])
        lines.append(f"player_{view['mover']} appointed {card} as {OFFICES[row]}.{_unpaid(view)}")
    return "\n".join([*lines, status(view)])


def _unpaid(view: View) -> str:
    """By the time of a challenge the bonus has been paid or lost (R13)."""
    if view["phase"] == "challenge":
        return ""
    if view["phase"] == "repair":
        return f" The repair has dismissed {view['fine']} chips' worth, to be paid twice."
    return f" Bonus {view['pay'][view['new_row']]}, unpaid fine {view['fine']}."


def status(view: View) -> str:
    if view["ending"]:
        winners = ", ".join(f"player_{seat}" for seat in view["winners"])
        return f"Won by {winners} ({view['ending']})."
    return f"player_{view['asked']} is to {_TASKS[view['phase']]}."


def why_illegal(public: Any, me: Any, action: int) -> str:
    if action < s.FIRST_DISMISSAL and public.phase == s.APPOINTING:
        card, row = divmod(action, ROWS)
        if card not in cards_in(me.hand):
            return f"{card_name(card)} is not in the hand (R5)"
        return f"the {OFFICES[row]} row needs fewer cards than the row below it (R5)"
    if s.FIRST_DISMISSAL <= action <= s.IMPEACH and public.phase in (s.DISMISSING, s.REPAIRING):
        card = action - s.FIRST_DISMISSAL
        if card == public.new_card and not public.rules.dismiss_new_card:
            return f"{card_name(card)} was just appointed, and stays (R7)"
        if action < s.SETTLE:
            return f"{card_name(card)} is not on the board (R7)"
        if action == s.IMPEACH and public.phase == s.REPAIRING:
            return "a repair cannot be put to a vote (R14)"
        if action == s.IMPEACH and public.rules.challenges:
            return "nothing has been dismissed (R12)"
        return "the board is not yet consistent (R7)"
    return f"the decision now is to {_TASKS[s.PHASES[public.phase]]}"
