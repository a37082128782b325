"""How soon the idle clocks end the game (J17), for the side that is to move."""

from typing import NamedTuple

from hiddenranks._common.words import Words
from hiddenranks.envs.parts.base import View

_CONDITIONS = {  # by whether the mover's own clock runs out first, and whether that is this round
    (True, True): Words("Unless this move is an attack", "这一步再不进攻"),
    (True, False): Words(
        "Unless there is a fight within your next {moves} moves", "你的 {moves} 步之内再不交战"
    ),
    (False, True): Words(
        "Unless this move or the enemy's reply is an attack", "这一步和敌方的下一步都不进攻"
    ),
    (False, False): Words(
        "Unless there is a fight within {moves} moves of each side", "双方各 {moves} 步之内再不交战"
    ),
}
_DRAWN = Words("the game is drawn", "就是和棋")
_YOU_LOSE = Words("you lose", "你就输了")
_ENEMY_LOSES = Words("the enemy loses", "敌方就输了")


class Deadline(NamedTuple):
    moves: int  # that the mover has left, if nobody attacks
    is_own: bool  # whether its own clock runs out first


def deadline(view: View) -> Deadline:
    own = view["idle_limit"] - view["idle"][view["seat"]]
    enemy = view["idle_limit"] - view["idle"][1 - view["seat"]]
    return Deadline(min(own, enemy), is_own=own <= enemy)


def warning(due: Deadline, idle_result: str) -> Words:
    """What happens if nobody attacks."""
    condition = _CONDITIONS[due.is_own, due.moves == 1].fill(moves=due.moves)
    result = _DRAWN
    if idle_result == "loss":
        result = _YOU_LOSE if due.is_own else _ENEMY_LOSES
    words = Words("{condition}, {result}.", "{condition}，{result}。")
    return words.fill(condition=condition, result=result)
