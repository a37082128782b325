"""Moves as people type them: `9h lord`, `dismiss 3s`, `c7 c6`."""

import re
import unicodedata
from collections.abc import Sequence

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks.envs.game import View
from hiddenranks.envs.junqi.board import ROWS, post_name
from hiddenranks.envs.republic import state as republic
from hiddenranks.envs.republic.cards import CARDS, OFFICES, ORDINARY, card_name

_ANSWERS = ("settle", "impeach", "support", "oppose", "challenge", "pass")
_BALLOTS = {"yes": "support", "for": "support", "no": "oppose", "against": "oppose"}
_OFFICES = [office.lower() for office in OFFICES]
_CARDS = {card_name(card).lower(): card for card in range(CARDS)}
_SUITS = str.maketrans("♠♥♦♣", "shdc", "\ufe0f\ufeff")
_CONVERSIONS = ("bomb", "mine", "mobile flag", "decline")

HELP = {
    "republic": "Appoint with a card and an office: `9h lord`, `10s soldier`, `joker king`.\n"
    "Dismiss with the card, as in `3d`. Then: settle, impeach, support, oppose, challenge, pass.",
    "junqi": "Move with two posts, as in `c6 c7`. After a fight, name a post, or type bomb, mine,\n"
    "mobile flag or decline.",
}


def words_of(line: str) -> list[str]:
    text = unicodedata.normalize("NFKC", line).lower().translate(_SUITS)
    words = re.findall(r"[^\s,_>-]+", text)
    # Only between two words: `as` is also the ace of spades.
    joined = len(words) > 2 and words[-2] in ("to", "as") and words[-3] != "appoint"
    return [*words[:-2], words[-1]] if joined else words


def parse(view: View, words: list[str]) -> list[int]:
    return _junqi(view, words) if view["game"] == "junqi" else [_republic(view, words)]


def spell(view: View, actions: Sequence[int]) -> str:
    if view["game"] == "junqi":
        return " ".join(_spell_post(view, action) for action in actions)
    if (action := actions[0]) >= republic.SETTLE:
        return _ANSWERS[action - republic.SETTLE]
    if action >= republic.FIRST_DISMISSAL:
        return f"dismiss {card_name(action - republic.FIRST_DISMISSAL)}"
    card, row = divmod(action, len(OFFICES))
    return f"{card_name(card)} {_OFFICES[row]}"


def _republic(view: View, words: list[str]) -> int:
    words = words[1:] if words[0] in ("appoint", "dismiss", "vote") and words[1:] else words
    if len(words) == 1 and (answer := _BALLOTS.get(words[0], words[0])) in _ANSWERS:
        return republic.SETTLE + _ANSWERS.index(answer)
    if len(words) == 2:
        card = _card(words[0], view["hands"][view["seat"]])
        return len(OFFICES) * card + _OFFICES.index(one_of("office", words[1], _OFFICES))
    if len(words) > 2:
        raise InputError("give one decision at a time")
    seated = [card for row in view["board"] for card in row if card != view["new_card"]]
    card = _card(words[0], seated)
    if view["phase"] == "appoint":
        raise InputError(f"name an office too, as in `{words[0]} soldier`")
    return republic.FIRST_DISMISSAL + card


def _card(word: str, at_hand: list[int]) -> int:
    if word == "joker":
        return next((card for card in at_hand if card >= ORDINARY), ORDINARY)
    if (name := re.sub(r"^t(?=.$)", "10", word)) not in _CARDS:
        raise InputError(f"{brief(word)} is no card or command; type `help`")
    return _CARDS[name]


def posts(view: View, words: list[str]) -> list[int]:
    """As red numbers them."""
    width = view["width"]
    numbers = {post_name(post, width): post for post in range(ROWS * width)}
    names = [name for word in words for name in re.split(r"(?<=\d)x?(?=[a-z]+\d)", word)]
    for name in names:
        if name not in numbers:
            last = post_name(width - 1, width)
            raise InputError(f"{brief(name)} is no post (a1 to {last}) or command; type `help`")
    return [numbers[name] for name in names]


def _junqi(view: View, words: list[str]) -> list[int]:
    count = ROWS * view["width"]
    if (answer := " ".join(words)) in _CONVERSIONS:
        return [count + _CONVERSIONS.index(answer)]
    return [count - 1 - post if view["seat"] else post for post in posts(view, words)]


def _spell_post(view: View, action: int) -> str:
    count = ROWS * view["width"]
    if action >= count:
        return _CONVERSIONS[action - count]
    return post_name(count - 1 - action if view["seat"] else action, view["width"])
