"""Setting up by taste: each piece takes the free post that suits it best, give or take."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import NOBODY, Float, Record
from hiddenranks.envs.junqi.board import (
    COLUMN,
    FRONT_ROW,
    HEADQUARTERS,
    NEIGHBOURS,
    RAILWAY,
    ROW,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import BOMB, FLAG, LIEUTENANT, MINE
from hiddenranks.envs.junqi.rules import moves
from hiddenranks.envs.junqi.state import Public, Seat

SENIOR = LIEUTENANT + 4  # a brigadier


class Taste(Record):
    """Each weight competes with a random draw from 0 to 1, so all zeros give a random set-up."""

    forward: Float  # for each row nearer the front, of a senior officer
    rails: Float  # for a railway, likewise
    wing: Float  # for each column further to the right within a sector, likewise
    bombs_forward: Float  # for each row nearer the front
    ring: Float  # for a mine beside a flag
    decoy: Float  # for a mine beside a headquarters that has no flag
    clustering: Float  # for each neighbour of the same arm


@kernel
def place(taste: Taste, public: Public, me: Seat, legal: Array, key: int) -> int:
    posts = scratch(moves.POSTS).list
    best = NOBODY
    best_worth = 0.0
    for index in range(bits.list_members(legal, posts)):
        post = posts[index]
        worth = _suits(taste, public, me, post) + prng.uniform(prng.fold_in(key, post))
        if best == NOBODY or worth > best_worth:
            best = post
            best_worth = worth
    return best


@kernel
def _suits(taste: Taste, public: Public, me: Seat, post: int) -> float:
    board = public.rules.board
    kind = me.subject_kind
    depth = ROW[board, post] - FRONT_ROW
    if kind == FLAG:
        return 0.0
    worth = 0.0
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        worth += taste.clustering * (me.arm[there] == me.subject_arm)
        if kind == MINE and TERRAIN[board, there] == HEADQUARTERS:
            worth += taste.ring if me.kind[there] == FLAG else taste.decoy
    if kind == BOMB:
        worth -= taste.bombs_forward * depth
    elif SENIOR <= kind < BOMB:
        worth -= taste.forward * depth
        worth += taste.rails * (TERRAIN[board, post] == RAILWAY)
        worth += taste.wing * (COLUMN[board, post] % 5)
    if TERRAIN[board, post] == HEADQUARTERS and LIEUTENANT < kind <= BOMB:
        worth -= 100.0  # It could never move (J6).
    return worth
