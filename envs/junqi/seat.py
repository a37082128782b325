"""Small facts about one side's record, and changes to its own pieces."""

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
from hiddenranks.envs.junqi.state import Public, Seat


@kernel
def across(public: Public, post: int) -> int:
    """The other side's number for a post."""
    return public.rules.posts - 1 - post


@kernel
def as_red(public: Public, side: int, post: int) -> int:
    """Red's number for a side's post, and the other way round."""
    return post if side == RED else across(public, post)


@kernel
def odd_round(public: Public) -> bool:
    """Whether the next move falls in an odd round."""
    return public.turn & 2 == 0


@kernel
def moves_next(public: Public, me: Seat) -> bool:
    return public.turn & 1 == me.side and not public.deploying and not public.ending


@kernel
def clock(public: Public, side: int) -> int:
    """J17: the moves without a fight that would end the game."""
    return int(public.rules.idle_limit - public.idle[side])


@kernel
def times_out_first(public: Public, me: Seat) -> bool:
    return clock(public, me.side) < clock(public, 1 - me.side) + moves_next(public, me)


@kernel
def fight_conditions(public: Public) -> int:
    """The first index of `OUTCOMES` for the next move."""
    rules = public.rules
    return 4 * odd_round(public) + 2 * rules.engineer_beats_bomb + rules.mine_survives_bomb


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
def is_empty(me: Seat, post: int) -> bool:
    return bool(me.kind[post] | me.enemy[post] == 0)


@kernel
def owned(me: Seat, lowest_kind: int, highest_kind: int) -> int:
    total = 0
    for arm in range(ROCK, PAPER + 1):
        for kind in range(lowest_kind, highest_kind + 1):
            total += me.army[arm, kind]
    return total


@kernel
def flags(me: Seat) -> int:
    return owned(me, FLAG, FLAG)


@kernel
def troops(me: Seat) -> int:
    """J18: bombs, engineers and officers."""
    return owned(me, ENGINEER, BOMB)


@kernel
def place(me: Seat, post: int, arm: int, kind: int) -> None:
    me.kind[post], me.arm[post] = kind, arm
    me.army[arm, kind] += 1
    me.own_count += 1


@kernel
def remove(me: Seat, post: int) -> None:
    me.army[me.arm[post], me.kind[post]] -= 1
    me.own_count -= 1
    me.kind[post] = me.arm[post] = me.marks[post] = 0


@kernel
def change_kind(me: Seat, post: int, kind: int) -> None:
    arm = me.arm[post]
    if kind == MARSHAL and me.kind[post] != MARSHAL:
        me.converted[arm] = False  # J12
    me.army[arm, me.kind[post]] -= 1
    me.army[arm, kind] += 1
    me.kind[post] = kind


@kernel
def shift_own(me: Seat, source: int, target: int) -> None:
    me.kind[target], me.arm[target] = me.kind[source], me.arm[source]
    me.marks[target] = me.marks[source]
    me.kind[source] = me.arm[source] = me.marks[source] = 0


@kernel
def shift_enemy(me: Seat, source: int, target: int) -> None:
    me.enemy[target], me.marks[target] = me.enemy[source], me.marks[source]
    me.victim[target], me.suspects[target] = me.victim[source], me.suspects[source]
    me.enemy[source] = me.marks[source] = me.victim[source] = me.suspects[source] = 0


@kernel
def remove_enemy(me: Seat, post: int) -> None:
    me.enemy_count -= 1
    me.enemy[post] = me.marks[post] = me.victim[post] = me.suspects[post] = 0
