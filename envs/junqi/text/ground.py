"""The board's lines and special posts, as a prompt needs them. Posts have red's numbers."""

import functools
from typing import NamedTuple

from hiddenranks.envs.junqi.board import ROWS
from hiddenranks.envs.junqi.render.view import geometry


class Ground(NamedTuple):
    railways: list[list[int]]  # each straight line's posts, in order
    crossings: list[int]  # the columns in which the two halves are linked
    camps: list[int]
    headquarters: list[int]
    rays: list[list[list[int]]]  # by post: each way out of it, as far as one straight move goes


@functools.cache
def ground(width: int, field: str) -> Ground:
    found = geometry(width, field)
    railways: list[list[int]] = []
    for start, end in found["railways"]:
        straight = (line for line in railways if line[-2:] == [2 * start - end, start])
        if line := next(straight, None):
            line.append(end)
        else:
            railways.append([start, end])

    rays: list[list[list[int]]] = [[] for _ in found["terrain"]]
    for line in [*railways, *found["roads"]]:
        for place, post in enumerate(line):
            rays[post] += filter(None, (line[:place][::-1], line[place + 1 :]))

    def posts_of(terrain: str) -> list[int]:
        posts = (post for post, each in enumerate(found["terrain"]) if each == terrain)
        return [post for post in posts if post // width in found["rows"]]

    middle = ROWS // 2 * width
    links = [*found["railways"], *found["roads"]]
    crossings = sorted(end % width for start, end in links if start < middle <= end)
    return Ground(railways, crossings, posts_of("camp"), posts_of("headquarters"), rays)
