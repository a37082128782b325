"""Republic's actions as people type them: `9h lord`, `dismiss 3s`."""

import re

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks._common.words import named
from hiddenranks.envs.notation import in_english, near
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.cards import CARDS, OFFICES, ORDINARY, card_name
from hiddenranks.envs.republic.options import Options
from hiddenranks.envs.republic.state import FIRST_DISMISSAL, SETTLE

_ANSWERS = ("settle", "impeach", "support", "oppose", "challenge", "pass")
_BALLOTS = {"yes": "support", "for": "support", "no": "oppose", "against": "oppose"}
_OFFICES = [office.lower() for office in OFFICES]
_CARDS = {card_name(card).lower(): card for card in range(CARDS)}

OFFICE_WORDS = named(OFFICES, "国王 皇后 领主 主教 骑士 士兵")
_COMMANDS = named(
    (*_ANSWERS, "appoint", "dismiss", "joker"), "结算 弹劾 赞成 反对 质疑 放弃 任命 罢免 王牌"
)
_GLOSSARY = {each.zh: each.en.lower() for each in (OFFICE_WORDS | _COMMANDS).values()} | {"为": ""}


def help_for(options: Options) -> str:
    answers = "settle, impeach, support, oppose" + ", challenge, pass" * options.challenges
    return (
        "Appoint with a card and an office: `9h lord`, `10s soldier`, `joker king`.\n"
        f"Dismiss with the card, as in `3d`. Then: {answers}."
    )


def action_name(seat: int, action: int) -> str:
    if action >= SETTLE:
        return _ANSWERS[action - SETTLE]
    if action >= FIRST_DISMISSAL:
        return f"dismiss {card_name(action - FIRST_DISMISSAL)}"
    card, row = divmod(action, len(OFFICES))
    return f"{card_name(card)} {_OFFICES[row]}"


def parse(view: View, words: list[str]) -> list[int]:
    return [_action(view, in_english(words, _GLOSSARY))]


def _action(view: View, words: list[str]) -> int:
    words = words[1:] if words[0] in ("appoint", "dismiss", "vote") and words[1:] else words
    if len(words) == 1 and (answer := _BALLOTS.get(words[0], words[0])) in _ANSWERS:
        return SETTLE + _ANSWERS.index(answer)
    if len(words) == 2:
        card = _card(words[0], view["hands"][view["seat"]])
        return len(OFFICES) * card + _OFFICES.index(one_of("office", words[1], _OFFICES))
    if len(words) > 2:
        raise InputError("an action is one or two words, and nothing else may be on its line")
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
