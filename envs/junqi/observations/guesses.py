"""What each enemy piece is likely to be. Pieces fall into a few classes, each worked out once."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import convert, load, packed, store, where
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.intrinsics.vectors import BLOCK
from hiddenranks.envs.jit.structs import Int64, Record
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND, OFFICERS
from hiddenranks.envs.junqi.pieces import ENGINEER, FLAG, HIDDEN_ARM, MINE, PAPER, ROCK
from hiddenranks.envs.junqi.state import PASSED, ByPost, Public, Seat

RANKED = OFFICERS | 1 << ENGINEER

# A piece's class by kind is _MINE_CASES x its case as a flag + its case as a mine.
_NO_FLAG, _MAYBE_FLAG, _SURE_FLAG, _FLAG_CASES = range(4)
_NO_MINE, _MINE_OR_FLAG, _MAYBE_MINE, _VICTOR, _MINE_CASES = range(5)
KIND_CLASSES = _FLAG_CASES * _MINE_CASES
# Its class by arm is its arm, or HIDDEN_ARM + the set of arms with which it has passed up a fight.
ARM_CLASSES, _PASSES = HIDDEN_ARM + 8, (PASSED << ROCK).bit_length() - 1


class Guesses(Record):
    kind_class: ByPost
    arm_class: ByPost
    flag: Annotated[Array, np.float64, KIND_CLASSES]  # the chance of being one
    mine: Annotated[Array, np.float64, KIND_CLASSES]
    arms: Annotated[Sequence[knowledge.Arms], knowledge.Arms, ARM_CLASSES]
    arms_guessed: Int64  # the classes for which `arms` is filled in
    suspected_flags: Int64


@kernel
def classify(public: Public, me: Seat, out: Guesses) -> None:
    """The flags and mines thought to be left are shared among the pieces that may be them."""
    sure_flags = sure_mines = flags = mines = both = 0
    for start in range(0, public.rules.posts, BLOCK):
        kinds = load(me.suspects, start, BLOCK) & ANY_KIND
        flag, mine, sure_flag = kinds & 1 << FLAG != 0, kinds & 1 << MINE != 0, kinds == 1 << FLAG
        sure_flags += count(packed(sure_flag))
        sure_mines += count(packed(kinds == 1 << MINE))
        flags += count(packed(flag))
        mines += count(packed(mine))
        both += count(packed(flag) & packed(mine))

        as_flag = convert(flag, np.int8) + convert(sure_flag, np.int8)
        as_mine = convert(load(me.victim, start, BLOCK) != 0, np.int8) + _MAYBE_MINE
        as_mine = where(mine, where(kinds & RANKED != 0, as_mine, _MINE_OR_FLAG), _NO_MINE)
        store(out.kind_class, start, as_flag * _MINE_CASES + as_mine)
        arm, passes = load(me.enemy, start, BLOCK), load(me.marks, start, BLOCK) >> _PASSES & 0b111
        store(out.arm_class, start, where(arm == HIDDEN_ARM, arm + passes, arm))

    flags_left = max(me.alive[FLAG], 1.0) - sure_flags
    flag_share = np.float32(min(max(flags_left / max(flags - sure_flags, 1), 0.02), 0.98))
    room = max(mines - sure_mines - flag_share * both, 1.0)
    mine_share = np.float32(min(max((me.alive[MINE] - sure_mines) / room, 0.05), 0.95))
    for case in range(_FLAG_CASES):
        chance = 1.0 if case == _SURE_FLAG else float(flag_share * (case == _MAYBE_FLAG))
        first = case * _MINE_CASES
        for as_a_mine in range(_MINE_CASES):
            out.flag[first + as_a_mine] = chance
        out.mine[first + _NO_MINE], out.mine[first + _MINE_OR_FLAG] = 0.0, 1 - chance
        out.mine[first + _MAYBE_MINE] = (1 - chance) * mine_share
        # A mine would always have won, an officer about half of the time.
        out.mine[first + _VICTOR] = 2 * mine_share / (1 + mine_share)
    out.suspected_flags, out.arms_guessed = flags, (1 << HIDDEN_ARM) - 1
    for known in range(ROCK, PAPER + 1):
        wipe(out.arms[known])
        out.arms[known].of[known] = 1


@inline
def guess_arm(public: Public, me: Seat, out: Guesses, post: int) -> None:
    """Fill in `arms` for the enemy piece on `post`, unless another of its class has done so."""
    arm_class = out.arm_class[post]
    if not has(out.arms_guessed, arm_class):
        out.arms_guessed |= 1 << arm_class
        wipe(out.arms[arm_class])
        knowledge.guess_arm(public, me, post, out.arms[arm_class])
