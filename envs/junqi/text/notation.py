"""Junqi's actions as people type them: `c7 c6`, `mobile flag`."""

import functools
import re

from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.words import named
from hiddenranks.envs.junqi.board import ROWS, post_name
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.notation import in_english, near
from hiddenranks.envs.parts.base import View

_CONVERSIONS = ("bomb", "mine", "mobile flag", "decline")
_GLOSSARY = {each.zh: each.en for each in named(_CONVERSIONS, "炸弹 地雷 可移动军旗 放弃").values()}
_GLOSSARY["到"] = ""

ARM_WORDS = named(ARM_NAMES, "石头 剪刀 布")
KIND_WORDS = named(
    KIND_NAMES, "工兵 排长 连长 营长 团长 旅长 师长 军长 司令 炸弹 可移动军旗 地雷 军旗"
)
SIDE_WORDS = named(SIDE_NAMES, "红方 蓝方")


def help_for(options: Options) -> str:
    moving = "Move with two posts, as in `c6 c7`. To choose a piece or a place, name its post."
    if options.conversion:
        return f"{moving}\nAfter a fight you may also type bomb, mine, mobile flag or decline."
    return f"{moving} You may also decline." if options.promotion else moving


@functools.cache
def post_names(width: int) -> list[str]:
    """By red's numbers."""
    return [post_name(post, width) for post in range(ROWS * width)]


@functools.cache
def _post_numbers(width: int) -> dict[str, int]:
    return {name: post for post, name in enumerate(post_names(width))}


def posts(view: View, words: list[str]) -> list[int]:
    """As red numbers them."""
    width = view["width"]
    numbers = _post_numbers(width)
    names = [name for word in words for name in re.split(r"(?<=\d)x?(?=[a-z]+\d)", word)]
    for name in names:
        if name not in numbers:
            last = post_name(width - 1, width)
            raise InputError(
                f"{brief(name)} is no post (a1 to {last}) or command{near(name, _CONVERSIONS)}"
            )
    return [numbers[name] for name in names]


def parse(view: View, words: list[str]) -> list[int]:
    count = ROWS * view["width"]
    words = in_english(words, _GLOSSARY)
    if (answer := " ".join(words)) in _CONVERSIONS:
        return [count + _CONVERSIONS.index(answer)]
    given = posts(view, words)
    picked = (view["choice"] or {}).get("picked")
    if len(given) == 2 and picked is not None:  # The whole move, again.
        if given[0] != picked:
            raise InputError(f"the piece to move is on {post_name(picked, view['width'])}")
        given = given[1:]
    return [count - 1 - post if view["seat"] else post for post in given]


def action_name(width: int, seat: int, action: int) -> str:
    count = ROWS * width
    if action >= count:
        return _CONVERSIONS[action - count]
    return post_names(width)[count - 1 - action if seat else action]
