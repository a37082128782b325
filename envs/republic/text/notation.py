"""Republic's actions as people type them: `9h lord`, `dismiss 3s`."""

import re
from collections.abc import Callable

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks.envs.notation import near
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.republic.cards import CARDS, OFFICES, ORDINARY, card_name
from hiddenranks.envs.republic.options import Options
from hiddenranks.envs.republic.state import FIRST_DISMISSAL, SETTLE, USUAL_CHIPS

_ANSWERS = ("settle", "impeach", "support", "oppose", "challenge", "pass")
_BALLOTS = {"yes": "support", "for": "support", "no": "oppose", "against": "oppose"}
_OFFICES = [office.lower() for office in OFFICES]
_CARDS = {card_name(card).lower(): card for card in range(CARDS)}


HELP = (
    "Appoint with a card and an office: `9h lord`, `10s soldier`, `joker king`.\n"
    "Dismiss with the card, as in `3d`. Then: settle, impeach, support, oppose, challenge, pass."
)


def action_name(seat: int, action: int) -> str:
    if action >= SETTLE:
        return _ANSWERS[action - SETTLE]
    if action >= FIRST_DISMISSAL:
        return f"dismiss {card_name(action - FIRST_DISMISSAL)}"
    card, row = divmod(action, len(OFFICES))
    return f"{card_name(card)} {_OFFICES[row]}"


def parse(view: View, words: list[str]) -> list[int]:
    return [_action(view, words)]


def _action(view: View, words: list[str]) -> int:
    words = words[1:] if words[0] in ("appoint", "dismiss", "vote") and words[1:] else words
    if len(words) == 1 and (answer := _BALLOTS.get(words[0], words[0])) in _ANSWERS:
        return SETTLE + _ANSWERS.index(answer)
    if len(words) == 2:
        card = _card(words[0], view["hands"][view["seat"]])
        return len(OFFICES) * card + _OFFICES.index(one_of("office", words[1], _OFFICES))
    if len(words) > 2:
        raise InputError("give one decision at a time")
    seated = [card for row in view["board"] for card in row if card != view["new_card"]]
    card = _card(words[0], seated)
    if view["phase"] == "appoint":
        raise InputError(f"name an office too, as in `{words[0]} soldier`")
    return FIRST_DISMISSAL + card


def _card(word: str, at_hand: list[int]) -> int:
    if word == "joker":
        return next((card for card in at_hand if card >= ORDINARY), ORDINARY)
    if (name := re.sub(r"^t(?=.$)", "10", word)) not in _CARDS:
        raise InputError(f"{brief(word)} is no card or command{near(word, [*_CARDS, *_ANSWERS])}")
    return _CARDS[name]


def in_words(event: Event) -> Event:
    names: dict[str, Callable[[int], str]] = {
        "card": card_name,
        "row": OFFICES.__getitem__,
        "seat": "player_{}".format,
    }
    return event | {key: names[key](event[key]) for key in names if event.get(key) is not None}


_RULES = """\
Republic is a card game. On your turn you draw a card, and appoint one from your hand to an office.
Its pay is your bonus: {pay}.
You may always appoint a Soldier. Any other row must hold fewer cards than the row below it.
The board must fit some unknown King. Against the King's card, a Queen has the same suit and an
adjacent value, a Lord the same value, a Bishop another suit and an adjacent value, a Knight only
the same suit, and a Soldier none of those. Aces are adjacent to kings. A joker fits any office.
If no King fits, dismiss cards until one does. Each adds its office's pay to your fine.
Then settle, for your bonus less the fine; or impeach, and the others vote. If the motion carries,
you gain and pay nothing, and each supporter gets your bonus. If not, you pay twice the fine.
Below zero chips you are out. When the deck runs out, the richest player wins."""
_CHALLENGES = """
No referee checks the board. After each turn the others may challenge, and a mover who is caught
must repair it, at twice the fine."""


_MAJORITIES = {
    "table": "half of the players still in support it, and the mover has no vote",
    "voters": "half of the voters support it",
    "with_proposer": "half of the players still in support it, with the mover counted as in favour",
}


def _start(options: Options) -> str:
    """Nothing for the usual chips: a model's results are comparable only under the same prompt."""
    if options.chips == USUAL_CHIPS:
        return ""
    if options.head_start:
        return (
            f"\nThe last player starts with {options.chips} chips, and every other with "
            f"{options.head_start} more than the next."
        )
    return f"\nEach player starts with {options.chips} chips."


def short_rules(options: Options) -> str:
    majority = f"\nA motion carries if at least {_MAJORITIES[options.majority]}."
    pay = ", ".join(f"{name} {each}" for name, each in zip(OFFICES, options.pay, strict=True))
    return _RULES.format(pay=pay) + _start(options) + majority + _CHALLENGES * options.challenges
