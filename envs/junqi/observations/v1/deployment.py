"""How a piece fits in among its own side's: for placing it, and for choosing one to change."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.board import (
    CAMP,
    COLUMN,
    FRONT_ROW,
    NEIGHBOURS,
    ROW,
    ROWS,
    TERRAIN,
)
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, FLAG, MARSHAL, MINE
from hiddenranks.envs.junqi.state import Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put


class Surroundings(Layout):
    LINKED = (
        5,
        "the linked posts that hold a mine, a bomb, an officer of the arm that it "
        "beats, one of the arm that beats it, and that are free and no camp; each / 2",
    )
    LINKED_RANK = 1, "the highest rank on a linked post"
    AHEAD = 2, "the rank on the post in front, and whether that holds a mine"
    BEHIND = 2, "the rank on the post behind, and whether that holds a flag"
    WING = (
        2,
        "the sum of the ranks, and the flags, in its column and the two beside it; / 4 and / 1",
    )


@inline
def rank_of(kind: int) -> float:
    """From 0 for an engineer, or a piece with no rank, to 1."""
    return (kind - ENGINEER) * (ENGINEER <= kind <= MARSHAL) / (MARSHAL - ENGINEER)


@kernel
def describe_surroundings(public: Public, me: Seat, post: int, out: Array) -> None:
    board, width, arm = public.rules.board, public.rules.width, me.subject_arm
    mines = bombs = prey = predators = free = 0
    highest = 0.0
    for there in NEIGHBOURS[board, post]:
        if there == NOBODY:
            break
        kind = me.kind[there]
        mines, bombs = mines + (kind == MINE), bombs + (kind == BOMB)
        prey += seat.is_officer(kind) and me.arm[there] == seat.prey(arm)
        predators += seat.is_officer(kind) and me.arm[there] == seat.predator(arm)
        free += seat.is_empty(me, there) and TERRAIN[board, there] != CAMP
        highest = max(highest, rank_of(kind))
    for place, found in enumerate((mines, bombs, prey, predators, free)):
        put(out, Surroundings.LINKED + place, found / 2)
    put(out, Surroundings.LINKED_RANK, highest)
    if ROW[board, post] > 0:
        put(out, Surroundings.AHEAD, rank_of(me.kind[post - width]))
        out[Surroundings.AHEAD + 1] = ONE * (me.kind[post - width] == MINE)
    if ROW[board, post] < ROWS - 1:
        put(out, Surroundings.BEHIND, rank_of(me.kind[post + width]))
        out[Surroundings.BEHIND + 1] = ONE * (me.kind[post + width] == FLAG)
    ranks, flags, column = 0.0, 0, COLUMN[board, post]
    for row in range(FRONT_ROW, ROWS):
        for beside in range(max(column - 1, 0), min(column + 2, width)):
            ranks += rank_of(me.kind[row * width + beside])
            flags += me.kind[row * width + beside] == FLAG
    put(out, Surroundings.WING, ranks / 4)
    put(out, Surroundings.WING + 1, flags / 1)
