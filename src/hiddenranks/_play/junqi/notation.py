"""Junqi's actions as people type them: `c7 c6`, `mobile flag`."""

import re
from collections.abc import Sequence

from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.game import View
from hiddenranks.envs.junqi.board import ROWS, post_name

_CONVERSIONS = ("bomb", "mine", "mobile flag", "decline")


HELP = (
    "Move with two posts, as in `c6 c7`. After a fight, name a post, or type bomb, mine,\n"
    "mobile flag or decline."
)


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


def parse(view: View, words: list[str]) -> list[int]:
    count = ROWS * view["width"]
    if (answer := " ".join(words)) in _CONVERSIONS:
        return [count + _CONVERSIONS.index(answer)]
    return [count - 1 - post if view["seat"] else post for post in posts(view, words)]


def spell(view: View, actions: Sequence[int]) -> str:
    return " ".join(_spell_post(view, action) for action in actions)


def _spell_post(view: View, action: int) -> str:
    count = ROWS * view["width"]
    if action >= count:
        return _CONVERSIONS[action - count]
    return post_name(count - 1 - action if view["seat"] else action, view["width"])
