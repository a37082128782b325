"""Players of `classic` Junqi, from given set-ups, that go straight for the flag."""

import heapq
import itertools
import math
from typing import Any

import numpy as np

from hiddenranks.envs.junqi.board import ROWS, is_camp, is_headquarters, is_link, is_railway

_WIDTH = 5
_POSTS = ROWS * _WIDTH
_PLACES = [divmod(post, _WIDTH) for post in range(_POSTS)]
_RAIL_STEP = 0.3  # A move covers several of these.
_WALL = 20  # The detour that it takes round a piece that has beaten one of its own.
_SENIORS = "brigadier", "major_general", "general", "marshal"
_JUNIORS = "lieutenant", "captain", "major", "colonel"


def _links() -> list[dict[int, float]]:
    """For each post, the length of the step to each of its neighbours."""
    links: list[dict[int, float]] = [{} for _ in _PLACES]
    for (post, here), (other, there) in itertools.permutations(enumerate(_PLACES), 2):
        gaps = abs(here[0] - there[0]), abs(here[1] - there[1])
        if max(gaps) == 1 and is_link(here, there):
            by_rail = min(gaps) == 0 and is_railway(here, there)
            links[post][other] = _RAIL_STEP if by_rail else 1
    return links


_LINKS = _links()


def _walls(history: list[dict[str, Any]], side: str) -> set[int]:
    """The posts of enemy pieces that have stopped an attack, and have not moved since."""
    walls = set()
    for move in (event for event in history if event["event"] == "move"):
        if move["side"] != side:
            walls.discard(move["source"])
        elif move["fight"] == "lost":
            walls.add(move["target"])
    return walls


class _Position:
    """How far each post is from the flag, as far as the acting side can tell."""

    def __init__(self, view: dict[str, Any], history: list[dict[str, Any]], fight: float) -> None:
        side = view["to_move"]
        self.own = {each["post"]: each["kind"] for each in view["pieces"] if each["side"] == side}
        enemy = {each["post"]: each["kind"] for each in view["pieces"] if each["side"] != side}
        walls = _walls(history, side)

        shown = [post for post, kind in enemy.items() if kind == "flag"]
        far_row = 0 if side == "red" else ROWS - 1
        suspects = [
            post
            for post in enemy.keys() - walls
            if _PLACES[post][0] == far_row and is_headquarters(*_PLACES[post])
        ]
        goals = shown or suspects

        self.tolls = [0.0] * _POSTS
        for post in set(range(_POSTS)).difference(goals):
            sheltered = post in enemy and is_camp(*_PLACES[post])
            if post in self.own or sheltered or is_headquarters(*_PLACES[post]):
                self.tolls[post] = math.inf
            elif post in enemy:
                self.tolls[post] = fight + _WALL * (post in walls)
        self.distances = self._distances_to(goals)

    def _distances_to(self, goals: list[int]) -> list[float]:
        distances = [math.inf] * _POSTS
        queue = [(0.0, goal) for goal in sorted(goals)]
        while queue:
            distance, post = heapq.heappop(queue)
            if distance < distances[post]:
                distances[post] = distance
                for other, step in _LINKS[post].items():
                    heapq.heappush(queue, (distance + self.tolls[post] + step, other))
        return distances

    def cost_by_way_of(self, post: int) -> tuple[float, float]:
        return self.distances[post] + self.tolls[post], self.distances[post]


class Walker:
    """It sends the nearest senior officer along the cheapest path, and then the next."""

    runners: tuple[str, ...] = _SENIORS
    fight = 3.0  # the steps that it would rather walk than attack an unknown piece
    head_start = 0.0  # in steps, for each rank

    def reseed(self, seed: int) -> None:
        """It has nothing to forget, and draws nothing."""

    def act(self, env: Any) -> int:
        view = env.view(env.agent_selection)
        position = _Position(view, env.history(env.agent_selection), self.fight)
        legal = np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()
        is_red = view["to_move"] == "red"
        actions = {action if is_red else _POSTS - 1 - action: action for action in legal}
        if view["choice"]:
            return int(actions[min(actions, key=position.cost_by_way_of)])
        return int(actions[min(actions, key=lambda post: self._reluctance(position, post))])

    def _reluctance(self, position: _Position, post: int) -> tuple[bool, bool, float]:
        distance = position.distances[post]
        kind = position.own[post]
        if kind not in self.runners:
            return math.isinf(distance), True, distance
        return math.isinf(distance), False, distance - self.head_start * self.runners.index(kind)


class Pusher(Walker):
    """It leads with its highest officer, and pushes that one until it falls."""

    runners = _JUNIORS + _SENIORS
    fight = 1.0
    head_start = 10.0


class Raider(Walker):
    """It sends whichever officer is nearest, through anything that it has not yet lost to."""

    runners = _JUNIORS + _SENIORS
    fight = 0.5


RAIDERS = Walker, Pusher, Raider
