"""A player that may walk at a flag or bluff, and otherwise weighs moves as the baselines do."""

from hiddenranks._common.arrays import Array
from hiddenranks.agents.junqi import script as baseline
from hiddenranks.agents.junqi.rivals import setups, walking
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Float, Record
from hiddenranks.envs.junqi.board import CAMP, HEADQUARTERS, NEIGHBOURS, TERRAIN
from hiddenranks.envs.junqi.pieces import LIEUTENANT
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import MOVE, PICK, PLACE, Public, Seat

_JUNIOR = LIEUTENANT + 2  # a major
_NO_TIME = 0.3  # the urgency of three moves left, from which it only looks for a fight


class Style(Record):
    setup: setups.Taste
    walk: walking.Walk
    bluff: Float  # the chance in each turn that a weak piece steps up to an enemy, as if strong
    whim: Float  # the chance that it picks, or moves, at random
    otherwise: baseline.Style


@kernel
def choose(style: Style, public: Public, me: Seat, legal: Array, key: int) -> int:
    if me.phase == PLACE:
        return setups.place(style.setup, public, me, legal, key)
    action = NOBODY
    if me.phase <= MOVE and baseline.time_pressure(public, me) < _NO_TIME:
        action = _own_way(style, public, me, legal, key)
    if action == NOBODY:
        return baseline.choose(style.otherwise, public, me, legal, key)
    return action


@kernel
def _own_way(style: Style, public: Public, me: Seat, legal: Array, key: int) -> int:
    """A pick or a move, or NOBODY where its style asks for nothing special."""
    if prng.uniform(prng.fold_in(key, -1)) < style.whim:
        return bits.any_member(legal, key)
    action = NOBODY
    if style.walk.highest and public.moves >= style.walk.start:
        if me.phase == PICK:
            action = walking.runner(style.walk, public, me, legal)
        else:
            action = walking.next_step(style.walk, public, me, me.picked)
    if action != NOBODY or not style.bluff:
        return action
    if me.phase == MOVE:
        return _threat(public, me, me.picked)
    if prng.uniform(prng.fold_in(key, -2)) < style.bluff:
        return _bluffer(public, me, legal, key)
    return NOBODY


@kernel
def _bluffer(public: Public, me: Seat, legal: Array, key: int) -> int:
    """Any piece that has a `_threat` to make, or NOBODY."""
    listed = scratch(moves.POSTS).list
    count = bits.list_members(legal, listed)
    first = prng.randint(key, count)
    for index in range(count):
        post = listed[(first + index) % count]
        if _threat(public, me, post) != NOBODY:
            return int(post)
    return NOBODY


@kernel
def _threat(public: Public, me: Seat, source: int) -> int:
    """For a weak piece, an empty post from which it would face more enemies, or NOBODY."""
    if me.kind[source] > _JUNIOR:
        return NOBODY
    found = scratch(moves.POSTS)
    best = NOBODY
    most = _enemies_faced(public, me, source)
    for index in range(moves.list_destinations(public, me, source, found)):
        target = found.list[index]
        is_free = not me.enemy[target] and TERRAIN[public.rules.board, target] != HEADQUARTERS
        if is_free and _enemies_faced(public, me, target) > most:
            best = target
            most = _enemies_faced(public, me, target)
    return best


@kernel
def _enemies_faced(public: Public, me: Seat, post: int) -> int:
    board = public.rules.board
    faced = 0
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        faced += me.enemy[there] != 0 and TERRAIN[board, there] != CAMP
    return faced
