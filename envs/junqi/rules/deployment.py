"""J4: putting the armies on the board, by chance, by the players or from a given position."""

import numpy as np

from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import scratch, wipe
from hiddenranks.envs.jit.structs import NOBODY, Array
from hiddenranks.envs.junqi import seat as view
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import CAMP, FRONT_ROW, HEADQUARTERS, ROW, SECTORS, TERRAIN
from hiddenranks.envs.junqi.pieces import (
    ARMY,
    BLUE,
    BOMB,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MARSHAL,
    MINE,
    MOBILE_FLAG,
    PAPER,
    RED,
    ROCK,
)
from hiddenranks.envs.junqi.rules.moves import POSTS
from hiddenranks.envs.junqi.state import PICK, PLACE, REVEALED, State, Table, View

_ORDER = np.array([FLAG, MINE, BOMB, *range(MARSHAL, 0, -1)])


def _strictest_first(board: int) -> list[int]:
    """A side's posts: those for flags, then the rest of those for mines, for bombs, for anyone."""
    posts = np.flatnonzero((ROW[board] >= FRONT_ROW) & (TERRAIN[board] != CAMP)).tolist()
    posts.sort(key=lambda post: (TERRAIN[board, post] != HEADQUARTERS, -ROW[board, post]))
    return [*posts, *[NOBODY] * (25 * max(SECTORS) - len(posts))]


# Each kind may stand on the first _ROOM[kind] x sectors posts of _HOME[board].
_HOME = np.array([_strictest_first(board) for board in range(len(SECTORS))], np.int16)
_ROOM = np.array([{FLAG: 2, MINE: 10, BOMB: 20}.get(kind, 25) for kind in range(KINDS)])


@kernel
def clear(state: State) -> None:
    table = state.public
    wipe(table)
    table.rules = state.rules
    for side in range(2):
        wipe(state.seats[side])
        state.seats[side].side = side
        table.last[side].source = NOBODY
    state.wins[:] = 0
    state.evicted[:] = 0


@kernel
def _enlist(me: View, post: int, arm: int, kind: int) -> None:
    view.place(me, post, arm, kind)
    me.story += bits.mix(post, arm * KINDS + kind)  # A sum: the order of placing is not knowledge.


@kernel
def deploy_at_random(table: Table, me: View, noise: int) -> None:
    rules = table.rules
    sectors, posts = rules.arms * rules.copies, scratch(POSTS).list
    for index in range(25 * sectors):
        posts[index] = _HOME[rules.board, index]
    placed = 0  # The free posts are posts[placed:].
    for kind in _ORDER:
        for arm in range(ROCK, ROCK + rules.arms):
            for _ in range(ARMY[kind] * rules.copies):
                drawn = placed + bits.below(bits.mix(noise, placed), _ROOM[kind] * sectors - placed)
                _enlist(me, posts[drawn], arm, kind)
                posts[drawn] = posts[placed]
                placed += 1


@kernel
def place_setups(state: State, pieces: Array) -> None:
    for row in range(len(pieces)):
        _enlist(state.seats[pieces[row, 1]], pieces[row, 0], pieces[row, 2], pieces[row, 3])


@kernel
def ask_to_place(table: Table, me: View) -> bool:
    """Name the next piece in J4's order. False when the army is complete."""
    for kind in _ORDER:
        for arm in range(ROCK, ROCK + table.rules.arms):
            if me.army[arm, kind] < ARMY[kind] * table.rules.copies:
                me.phase, me.subject_arm, me.subject_kind = PLACE, arm, kind
                return True
    me.phase, me.subject_arm, me.subject_kind = PICK, 0, 0
    return False


@kernel
def add_free_posts(table: Table, me: View, found: Array) -> None:
    rules = table.rules
    for index in range(_ROOM[me.subject_kind] * rules.arms * rules.copies):
        post = _HOME[rules.board, index]
        if not me.kind[post]:
            bits.add(found, post)


@kernel
def begin_battle(state: State) -> None:
    """Both sides have set up, and see the other's pieces: on every post but the camps."""
    table, rules = state.public, state.rules
    table.deploying = False
    for side in range(2):
        me = state.seats[side]
        me.enemy_count = me.enemies_at_start = 25 * rules.arms * rules.copies
        for index in range(me.enemy_count):
            post = view.across(table, _HOME[rules.board, index])
            me.enemy[post] = HIDDEN_ARM
    _announce_armies(state)


@kernel
def _announce_armies(state: State) -> None:
    for side in range(2):
        for arm in range(ROCK, PAPER + 1):
            for kind in range(KINDS):
                state.public.armies[side, arm, kind] = state.seats[side].army[arm, kind]
    for side in range(2):
        knowledge.expect_army(state.public, state.seats[side])


@kernel
def place_position(state: State, pieces: Array) -> None:
    """`pieces` has rows of (post, side, arm, kind, revealed). J4 tells nothing about them."""
    table = state.public
    for piece in range(len(pieces)):
        side, arm, kind = pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        revealed = pieces[piece, 4]
        me, other = state.seats[side], state.seats[RED + BLUE - side]
        post = view.as_red(table, side, pieces[piece, 0])
        _enlist(me, post, arm, kind)
        me.made_mobile_flag[arm] |= kind == MOBILE_FLAG
        there = view.across(table, post)
        me.marks[post] = other.marks[there] = REVEALED * revealed
        other.enemy[there] = arm if revealed else HIDDEN_ARM
        other.enemy_count += 1
        other.enemies_at_start += 1
    table.from_position = True
    _announce_armies(state)


@kernel
def scatter(state: State, noise: int, pieces: Array) -> int:
    """Fill rows of `pieces` with parts of both armies, anywhere in their halves. Gives how many."""
    rules, posts, count = state.rules, scratch(POSTS).list, 0
    kept, half = 0.1 + 0.9 * bits.fraction(bits.mix(noise, -1)), rules.posts // 2
    for side in range(2):
        for index in range(half):
            posts[index] = half + index
        placed = 0
        for kind in _ORDER:
            for arm in range(ROCK, ROCK + rules.arms):
                for _ in range(ARMY[kind] * rules.copies):
                    noise = bits.mix(noise, 0)
                    vital = arm == ROCK and kind in (FLAG, MARSHAL)  # J18
                    if vital or bits.fraction(noise) < kept:
                        drawn = placed + bits.below(bits.mix(noise, 1), half - placed)
                        post = view.as_red(state.public, side, posts[drawn])
                        posts[drawn] = posts[placed]
                        row = pieces[count]
                        row[0], row[1], row[2], row[3], row[4] = post, side, arm, kind, 0
                        placed, count = placed + 1, count + 1
    return count
