"""What a side can guess about enemy kinds from its own view, and the odds of an attack.

These are guesses, not proofs: a secret promotion or conversion can make a piece something that it
is not suspected of being, until a fight or a move shows it.
"""

import numpy as np

from hiddenranks.envs._bits import has
from hiddenranks.envs._kernel import kernel
from hiddenranks.envs.junqi import _view as view
from hiddenranks.envs.junqi._board import HEADQUARTERS, ROW, TERRAIN
from hiddenranks.envs.junqi._pieces import (
    ARMY,
    ATTACKER_WINS,
    BOMB,
    DEFENDER_WINS,
    ENGINEER,
    FLAG,
    HIDDEN_ARM,
    KINDS,
    MINE,
    OUTCOMES,
    SAME_ARM,
)
from hiddenranks.envs.junqi._state import MOVED, SHOWN, Table, View

ANY_KIND = (1 << KINDS) - 2
STATIONARY = 1 << MINE | 1 << FLAG
UNLIKELY = 0.02  # the weight of a kind that only a promotion or conversion could supply

# After J4, a third of the posts that could hold a mine do, and half of the headquarters hold flags.
SET_UP_PRIOR = np.array([*np.maximum(ARMY[:MINE], UNLIKELY), 10.5, 31.5], np.float32)

# _CHANCES[conditions, arms, attacker, defender] = (win, loss). Arms past the three cases of
# `arm_against` are unknown, with each case equally likely.
_UNKNOWN_ARMS = 3
_certain = np.stack([OUTCOMES == ATTACKER_WINS, OUTCOMES == DEFENDER_WINS], axis=-1)
_CHANCES = np.concatenate([_certain, _certain.mean(1, keepdims=True)], 1).astype(np.float32)


@kernel
def after_set_up(table: Table, post: int) -> int:
    """J4: the kinds that an enemy piece can be where it was set up."""
    row, suspects = ROW[table.rules.board, post], ANY_KIND
    suspects ^= (TERRAIN[table.rules.board, post] != HEADQUARTERS) << FLAG
    suspects ^= (row > 1) << MINE
    suspects ^= (row == 5) << BOMB
    return int(suspects)


@kernel
def _narrow(me: View, post: int, possible: int) -> None:
    """Evidence against every suspect means that the piece has changed: it alone then counts."""
    remaining = me.suspects[post] & possible
    me.suspects[post] = remaining if remaining else possible


@kernel
def note_move(table: Table, me: View, source: int, target: int) -> None:
    """The enemy piece on `source` is moving."""
    rows = ROW[table.rules.board, target] - ROW[table.rules.board, source]
    columns = target - source - rows * table.rules.width
    turned_corner = (rows != 0) & (columns != 0) & (abs(rows) + abs(columns) > 2)
    _narrow(me, source, 1 << ENGINEER if turned_corner else ANY_KIND & ~STATIONARY)
    me.marks[source] |= MOVED


@kernel
def note_defeat(table: Table, me: View, post: int, arm: int, kind: int, attacked: bool) -> None:
    """The enemy piece on `post`, whose arm is now known, beat our piece of this arm and kind."""
    conditions, possible = view.fight_conditions(table), 0
    for suspect in range(ENGINEER, KINDS):
        if attacked:
            arms = view.arm_against(arm, me.enemy[post])
            possible |= (OUTCOMES[conditions, arms, kind, suspect] == DEFENDER_WINS) << suspect
        elif not has(STATIONARY, suspect):
            arms = view.arm_against(me.enemy[post], arm)
            possible |= (OUTCOMES[conditions, arms, suspect, kind] == ATTACKER_WINS) << suspect
    _narrow(me, post, possible)
    me.victim[post] = arm << 4 | kind


@kernel
def note_flag(me: View, post: int) -> None:
    me.marks[post] |= SHOWN
    me.suspects[post] = 1 << FLAG


@kernel
def odds(table: Table, me: View, source: int, target: int) -> tuple[float, float, float, float]:
    """An attack's chances of a win and of a loss, and the target's of being a flag and a mine."""
    arms = view.arm_against(me.arm[source], me.enemy[target])
    if me.enemy[target] == HIDDEN_ARM:
        arms = SAME_ARM if table.rules.arms == 1 else _UNKNOWN_ARMS
    chances = _CHANCES[view.fight_conditions(table), arms, me.kind[source]]
    suspects = me.suspects[target]
    total = win = loss = 0.0
    for suspect in range(ENGINEER, KINDS):
        weight = me.prior[suspect] * has(suspects, suspect)
        total += weight
        win += weight * chances[suspect, 0]
        loss += weight * chances[suspect, 1]
    flag, mine = me.prior[FLAG] * has(suspects, FLAG), me.prior[MINE] * has(suspects, MINE)
    return win / total, loss / total, flag / total, mine / total
