"""Republic in words, from what one seat knows."""

from typing import Any

from hiddenranks.envs.republic import _state as s
from hiddenranks.envs.republic._cards import OFFICES, PAY, ROWS, card_name, cards_in

_TASKS = {
    s.APPOINTING: "appoint a card",
    s.DISMISSING: "dismiss, settle or impeach",
    s.VOTING: "support or oppose the motion",
    s.CHALLENGING: "challenge or pass",
    s.REPAIRING: "repair the board",
}
_BALLOTS = ("", ", voted for", ", voted against")


def _names(cards: int) -> str:
    return " ".join(map(card_name, cards_in(cards))) or "-"


def describe(table: Any, me: Any) -> str:
    lines = [f"Republic, as player_{me.number} sees it. Cards left to draw: {54 - table.drawn}", ""]
    lines += [f"{OFFICES[row]:>8} {PAY[row]:>2} | {_names(table.rows[row])}" for row in range(ROWS)]
    lines += ["", f"Dismissed: {_names(table.dismissed)}"]
    if not table.rules.challenges:  # R12
        kings = cards_in(table.kings)
        lines.append(f"Possible Kings: {_names(table.kings) if len(kings) <= 13 else len(kings)}")
    lines += [f"Your hand: {_names(me.hand)}", ""]
    for seat in range(table.rules.num_players):
        standing = f"{table.chips[seat]} chips" if table.still_in >> seat & 1 else "out"
        ballot = me.ballot if seat == me.number else table.ballots[seat]
        lines.append(f"player_{seat}: {standing}{_BALLOTS[ballot]}")
    lines.append("")
    if table.phase == s.OVER:
        winners = [f"player_{seat}" for seat in range(s.MAX_SEATS) if table.winners >> seat & 1]
        return "\n".join([*lines, f"Won by {', '.join(winners)} ({s.ENDINGS[table.ending - 1]})."])
    if table.phase != s.APPOINTING:
        lines.append(
            f"player_{table.mover} appointed {card_name(table.new_card)} as "
            f"{OFFICES[table.new_row]}. Bonus {PAY[table.new_row]}, unpaid fine {table.fine}."
        )
    return "\n".join([*lines, f"player_{table.asked} is to {_TASKS[table.phase]}."])


def why_illegal(table: Any, me: Any, action: int) -> str:
    if action < s.FIRST_DISMISSAL and table.phase == s.APPOINTING:
        card, row = divmod(action, ROWS)
        if card not in cards_in(me.hand):
            return f"{card_name(card)} is not in the hand (R5)"
        return f"the {OFFICES[row]} row needs fewer cards than the row below it (R5)"
    if s.FIRST_DISMISSAL <= action <= s.IMPEACH and table.phase in (s.DISMISSING, s.REPAIRING):
        card = action - s.FIRST_DISMISSAL
        if card == table.new_card and not table.rules.dismiss_new_card:
            return f"{card_name(card)} was just appointed, and stays (R7)"
        if action < s.SETTLE:
            return f"{card_name(card)} is not on the board (R7)"
        if action == s.IMPEACH and table.phase == s.REPAIRING:
            return "a repair cannot be put to a vote (R14)"
        if action == s.IMPEACH and table.rules.challenges:
            return "nothing has been dismissed (R12)"
        return "the board is not yet consistent (R7)"
    return f"the decision now is to {_TASKS[table.phase]}"
