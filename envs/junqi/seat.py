"""Small facts about one side's view, and changes to its own pieces."""

from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.junqi.pieces import (
    BOMB,
    ENGINEER,
    FLAG,
    LIEUTENANT,
    MARSHAL,
    PAPER,
    RED,
    ROCK,
)
from hiddenranks.envs.junqi.state import Table, View


@kernel
def across(table: Table, post: int) -> int:
    """The other side's number for a post."""
    return table.rules.posts - 1 - post


@kernel
def as_red(table: Table, side: int, post: int) -> int:
    """Red's number for a side's post, and the other way round."""
    return post if side == RED else across(table, post)


@kernel
def odd_round(table: Table) -> bool:
    """Whether the next move falls in an odd round."""
    return table.turn & 2 == 0


@kernel
def moves_next(table: Table, me: View) -> bool:
    return table.turn & 1 == me.side and not table.deploying and not table.ending


@kernel
def clock(table: Table, side: int) -> int:
    """J17: the moves without a fight that would end the game."""
    return int(table.rules.idle_limit - table.idle[side])


@kernel
def times_out_first(table: Table, me: View) -> bool:
    return clock(table, me.side) < clock(table, 1 - me.side) + moves_next(table, me)


@kernel
def fight_conditions(table: Table) -> int:
    """The first index of `OUTCOMES` for the next move."""
    rules = table.rules
    return 4 * odd_round(table) + 2 * rules.engineer_beats_bomb + rules.mine_survives_bomb


@kernel
def arm_against(ours: int, theirs: int) -> int:
    """Whether ours is the SAME_ARM, the STRONGER_ARM or the WEAKER_ARM."""
    return theirs - ours + 3 * (theirs < ours)


@kernel
def prey(arm: int) -> int:
    """The arm that this one beats."""
    return ROCK if arm == PAPER else arm + 1


@kernel
def predator(arm: int) -> int:
    """The arm that beats this one."""
    return PAPER if arm == ROCK else arm - 1


@kernel
def is_officer(kind: int) -> bool:
    return LIEUTENANT <= kind <= MARSHAL


@kernel
def is_empty(me: View, post: int) -> bool:
    return bool(me.kind[post] | me.enemy[post] == 0)


@kernel
def owned(me: View, lowest_kind: int, highest_kind: int) -> int:
    total = 0
    for arm in range(ROCK, PAPER + 1):
        for kind in range(lowest_kind, highest_kind + 1):
            total += me.army[arm, kind]
    return total


@kernel
def flags(me: View) -> int:
    return owned(me, FLAG, FLAG)


@kernel
def troops(me: View) -> int:
    """J18: bombs, engineers and officers."""
    return owned(me, ENGINEER, BOMB)


@kernel
def place(me: View, post: int, arm: int, kind: int) -> None:
    me.kind[post], me.arm[post] = kind, arm
    me.army[arm, kind] += 1
    me.own_count += 1


@kernel
def remove(me: View, post: int) -> None:
    me.army[me.arm[post], me.kind[post]] -= 1
    me.own_count -= 1
    me.kind[post] = me.arm[post] = me.marks[post] = 0


@kernel
def change_kind(me: View, post: int, kind: int) -> None:
    arm = me.arm[post]
    if kind == MARSHAL and me.kind[post] != MARSHAL:
        me.converted[arm] = False  # J12
    me.army[arm, me.kind[post]] -= 1
    me.army[arm, kind] += 1
    me.kind[post] = kind


@kernel
def shift_own(me: View, source: int, target: int) -> None:
    me.kind[target], me.arm[target] = me.kind[source], me.arm[source]
    me.marks[target] = me.marks[source]
    me.kind[source] = me.arm[source] = me.marks[source] = 0


@kernel
def shift_enemy(me: View, source: int, target: int) -> None:
    me.enemy[target], me.marks[target] = me.enemy[source], me.marks[source]
    me.victim[target], me.suspects[target] = me.victim[source], me.suspects[source]
    me.enemy[source] = me.marks[source] = me.victim[source] = me.suspects[source] = 0


@kernel
def remove_enemy(me: View, post: int) -> None:
    me.enemy_count -= 1
    me.enemy[post] = me.marks[post] = me.victim[post] = me.suspects[post] = 0
