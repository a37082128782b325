"""The odds of a fight and what it is worth, allowing for the enemy pieces that have died."""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import load, store, unpacked, where
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs.knowledge import ANY_KIND
from hiddenranks.envs.junqi.beliefs.odds import arms_against
from hiddenranks.envs.junqi.observations.guesses import RANKED
from hiddenranks.envs.junqi.observations.tactics import KIND_LANES, PADDED_CHANCES, RANKS
from hiddenranks.envs.junqi.pieces import ENGINEER, KINDS, MARSHAL, PAPER, ROCK
from hiddenranks.envs.junqi.state import Public, Seat

# A rough price for each kind, from an engineer to a flag. The network learns how far to trust it.
WORTH = np.array(
    [0, 0.15, 0.06, 0.09, 0.13, 0.2, 0.3, 0.45, 0.7, 1.0, 0.45, 0.3, 0.2, 1.0, 0, 0], np.float32
)
_DOUBT = 0.05  # pieces: no kind is ever ruled out by an estimate alone
_RANK_OF = (RANKS / (MARSHAL - ENGINEER)).astype(np.float32)
_ONES = np.ones(KIND_LANES, np.float32)
# _TAKEN[conditions, arms, attacker, defender]: the worth that the defender's side loses
_TAKEN = (1 - PADDED_CHANCES[..., 1, :]) * WORTH


class ByKind(Record):
    of: Annotated[Array, np.float32, KIND_LANES]


BY_KIND = dtype_of(ByKind)


@kernel
def weigh_kinds(public: Public, me: Seat, out: ByKind) -> None:
    """Each enemy kind's prior weight, times the share of that kind that is thought to be alive."""
    out.of.fill(0)
    army = public.armies[1 - me.side]
    for kind in range(ENGINEER, KINDS):
        at_start = army[ROCK, kind] + army[ROCK + 1, kind] + army[PAPER, kind]
        out.of[kind] = me.prior[kind] * (max(me.alive[kind], 0) + _DOUBT) / (at_start + _DOUBT)


@inline
def guess_kind(me: Seat, weights: ByKind, post: int, out: ByKind) -> None:
    """The probability of each kind for the enemy piece on `post`."""
    possible = unpacked(me.suspects[post] & ANY_KIND, KIND_LANES)
    store(out.of, 0, where(possible, load(weights.of, 0, KIND_LANES), 0))
    total = dot(out.of, _ONES, KIND_LANES)
    store(out.of, 0, load(out.of, 0, KIND_LANES) * (1 / max(total, 1e-9)))


@inline
def mean_rank(guess: ByKind) -> float:
    """From 0 for an engineer, or a piece with no rank, to 1."""
    return dot(guess.of, _RANK_OF, KIND_LANES)


@inline
def least_rank(me: Seat, post: int) -> float:
    """The lowest that the enemy piece on `post` can have, on the same scale."""
    ranks = me.suspects[post] & RANKED
    return float(_RANK_OF[lowest(ranks)]) if ranks else 0.0


@inline
def assess(
    public: Public, me: Seat, arm: int, kind: int, target: int, guess: ByKind
) -> tuple[float, float, float]:
    """For an attack by a piece of ours: the chances of a win and of a loss, and its mean gain."""
    conditions = seat.fight_conditions(public)
    arms = arms_against(public, arm, me.enemy[target])
    win = dot(guess.of, PADDED_CHANCES[conditions, arms, kind, 0], KIND_LANES)
    loss = dot(guess.of, PADDED_CHANCES[conditions, arms, kind, 1], KIND_LANES)
    taken = dot(guess.of, _TAKEN[conditions, arms, kind], KIND_LANES)
    return win, loss, taken - (1 - win) * WORTH[kind]
