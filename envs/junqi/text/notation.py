"""Junqi's actions as people type them: `c7 c6`, `mobile flag`."""

import re

from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.junqi.board import ROWS, post_name
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.render.view import geometry
from hiddenranks.envs.notation import near
from hiddenranks.envs.parts.base import View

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
            raise InputError(
                f"{brief(name)} is no post (a1 to {last}) or command{near(name, _CONVERSIONS)}"
            )
    return [numbers[name] for name in names]


def parse(view: View, words: list[str]) -> list[int]:
    count = ROWS * view["width"]
    if (answer := " ".join(words)) in _CONVERSIONS:
        return [count + _CONVERSIONS.index(answer)]
    named = posts(view, words)
    if named[1:] and (view["choice"] or {}).get("picked") == named[0]:  # The whole move, again.
        named = named[1:]
    return [count - 1 - post if view["seat"] else post for post in named]


def action_name(width: int, seat: int, action: int) -> str:
    count = ROWS * width
    if action >= count:
        return _CONVERSIONS[action - count]
    return post_name(count - 1 - action if seat else action, width)


def _ground(width: int, field: str) -> str:
    """The board shows it only where no piece stands."""
    found = geometry(width, field)
    runs: list[list[int]] = []
    for start, end in found["railways"]:
        straight = (run for run in runs if run[-2:] == [2 * start - end, start])
        if run := next(straight, None):
            run.append(end)
        else:
            runs.append([start, end])
    lines = {"Railways": [f"{post_name(x[0], width)}-{post_name(x[-1], width)}" for x in runs]}
    for name, kind in ("Headquarters", "headquarters"), ("Camps", "camp"):
        posts = (post for post, each in enumerate(found["terrain"]) if each == kind)
        lines[name] = [post_name(post, width) for post in posts if post // width in found["rows"]]
    return "\n".join(f"{name}: {' '.join(posts)}." for name, posts in lines.items() if posts)


def short_rules(options: Options, width: int) -> str:
    at_limit = "you lose" if options.idle_result == "loss" else "the game is drawn"
    lines = {
        "Junqi is a board game for two, and the enemy's pieces are hidden.": True,
        "You win by taking all enemy flags, or when the enemy has no troops or no move.": True,
        "A piece moves one step along a link, or any distance straight along a railway.": True,
        "Engineers may turn railway corners. A piece in a camp cannot be attacked.": True,
        "Flags, mines and pieces in a headquarters never move.": True,
        _ground(width, options.field): True,
        "Moving onto an enemy is a fight. The higher rank wins, and equals both die.": True,
        "An engineer has the lowest rank.": True,
        "A bomb takes its foe with it. A mine beats any attacker but an engineer.": True,
        "An engineer beats a bomb.": options.engineer_beats_bomb,
        "Arms override ranks: rock beats scissors, scissors paper, paper rock.": options.arms > 1,
        "An officer who wins promotes a junior of its arm.": options.promotion,
        "An arm with two marshals may convert a piece.": options.conversion,
        "A mobile flag moves only in odd rounds, when it beats any rank.": options.conversion,
        "It loses in even rounds, and is removed after three turns in camp.": options.conversion,
        f"If you make {options.idle_limit} moves with no fight by either side, {at_limit}.": True,
    }
    return "\n".join(filter(lines.get, lines))
