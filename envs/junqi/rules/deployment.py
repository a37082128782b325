"""J4: putting the armies on the board, by chance, by the players or from a given position."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch, wipe
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import TINY
from hiddenranks.envs.junqi.pieces import (
    BLUE,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MARSHAL,
    MOBILE_FLAG,
    PAPER,
    RED,
    ROCK,
)
from hiddenranks.envs.junqi.rules.armies import ARMIES, HOME, ORDER, ROOM, SIZES
from hiddenranks.envs.junqi.rules.moves import POSTS
from hiddenranks.envs.junqi.state import PICK, PLACE, REVEALED, Public, Seat, State


@kernel
def clear(state: State) -> None:
    public = state.public
    wipe(public)
    public.rules = state.rules
    for side in range(2):
        wipe(state.seats[side])
        state.seats[side].side = side
        public.last[side].source = NOBODY
    state.wins[:] = 0
    state.evicted[:] = 0


@kernel
def _enlist(me: Seat, post: int, arm: int, kind: int) -> None:
    seat.place(me, post, arm, kind)
    # A sum: the order of placing is not knowledge.
    me.history_hash += prng.fold_in(post, arm * KINDS + kind)


@kernel
def deploy_at_random(public: Public, me: Seat, key: int) -> None:
    board, posts = public.rules.board, scratch(POSTS).list
    for index in range(SIZES[board]):
        posts[index] = HOME[board, index]
    placed = 0  # The free posts are posts[placed:].
    for kind in ORDER:
        for arm in range(ROCK, PAPER + 1):
            for _ in range(ARMIES[board, arm, kind]):
                drawn = placed + prng.randint(prng.fold_in(key, placed), ROOM[board, kind] - placed)
                _enlist(me, posts[drawn], arm, kind)
                posts[drawn] = posts[placed]
                placed += 1


@kernel
def place_setups(state: State, pieces: Array) -> None:
    for row in range(len(pieces)):
        _enlist(state.seats[pieces[row, 1]], pieces[row, 0], pieces[row, 2], pieces[row, 3])


@kernel
def ask_to_place(public: Public, me: Seat) -> bool:
    """Name the next piece in J4's order. False when the army is complete."""
    for kind in ORDER:
        for arm in range(ROCK, PAPER + 1):
            if me.army[arm, kind] < ARMIES[public.rules.board, arm, kind]:
                me.phase, me.subject_arm, me.subject_kind = PLACE, arm, kind
                return True
    me.phase, me.subject_arm, me.subject_kind = PICK, 0, 0
    return False


@kernel
def add_free_posts(public: Public, me: Seat, found: Array) -> None:
    board = public.rules.board
    for index in range(ROOM[board, me.subject_kind]):
        post = HOME[board, index]
        if not me.kind[post]:
            bits.add(found, post)


@kernel
def begin_battle(state: State) -> None:
    """Both sides have set up, and see the other's pieces, which fill its home."""
    public, rules = state.public, state.rules
    public.deploying, public.from_position = False, rules.board >= TINY  # J20 lifts J4's limits.
    for side in range(2):
        me = state.seats[side]
        me.enemy_count = me.enemies_at_start = SIZES[rules.board]
        for index in range(me.enemy_count):
            post = seat.across(public, HOME[rules.board, index])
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
    public = state.public
    for piece in range(len(pieces)):
        side, arm, kind = pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
        revealed = pieces[piece, 4]
        me, other = state.seats[side], state.seats[RED + BLUE - side]
        post = seat.as_red(public, side, pieces[piece, 0])
        _enlist(me, post, arm, kind)
        me.made_mobile_flag[arm] |= kind == MOBILE_FLAG
        there = seat.across(public, post)
        me.marks[post] = other.marks[there] = REVEALED * revealed
        other.enemy[there] = arm if revealed else HIDDEN_ARM
        other.enemy_count += 1
        other.enemies_at_start += 1
    public.from_position = True
    _announce_armies(state)


@kernel
def scatter(state: State, key: int, pieces: Array) -> int:
    """Fill rows of `pieces` with parts of both armies, anywhere in their halves. Gives how many."""
    rules, posts, count = state.rules, scratch(POSTS).list, 0
    kept, half = 0.1 + 0.9 * prng.uniform(prng.fold_in(key, -1)), rules.posts // 2
    for side in range(2):
        for index in range(half):
            posts[index] = half + index
        placed = 0
        for kind in ORDER:
            for arm in range(ROCK, PAPER + 1):
                for _ in range(ARMIES[rules.board, arm, kind]):
                    key = prng.fold_in(key, 0)
                    vital = arm == ROCK and kind in (FLAG, MARSHAL)  # J18
                    if vital or prng.uniform(key) < kept:
                        drawn = placed + prng.randint(prng.fold_in(key, 1), half - placed)
                        post = seat.as_red(state.public, side, posts[drawn])
                        posts[drawn] = posts[placed]
                        row = pieces[count]
                        row[0], row[1], row[2], row[3], row[4] = post, side, arm, kind, 0
                        placed, count = placed + 1, count + 1
    return count
