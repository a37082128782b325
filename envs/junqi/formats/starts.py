"""Fixed starts from players' set-ups, and the start of any game as reset options."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks._common.files import blaming
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.game import Start
from hiddenranks.envs.junqi.formats import position
from hiddenranks.envs.junqi.formats.setup import Setup, as_setup
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.junqi.render import view as views
from hiddenranks.envs.junqi.rules import turn


def from_setups(given: object, sectors: int) -> Start:
    if not isinstance(given, Mapping):
        raise InputError(f'setups must be a dict with "red", "blue" or both, not {brief(given)}')
    rows = []
    for name, value in lower_keys(given).items():
        side = SIDE_NAMES.index(one_of("side", name, SIDE_NAMES))
        with blaming(f"{name}'s set-up"):
            rows += [
                (post, side, ARM_NAMES.index(arm) + 1, KIND_NAMES.index(kind) + 1)
                for post, arm, kind in as_setup(value, sectors).pieces()
            ]
    pieces = np.array(rows, np.int64).reshape(-1, 4)
    return functools.partial(turn.start_from_setups, pieces=pieces)


def start_of(state: Any) -> dict[str, Any]:
    if state.public.from_position:
        seen = position.snapshot(state)
        return {"position": {key: seen[key] for key in ("pieces", "round", "to_move")}}
    view = views.referee_view(state)
    placed = [name for side, name in enumerate(SIDE_NAMES) if state.seats[side].own_count]
    return {"setups": {name: Setup.from_view(view, name).to_text() for name in placed}}
