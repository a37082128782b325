"""Junqi behind the common game interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.game import Game, Start, copies_of
from hiddenranks.envs.jit.loops import Loops
from hiddenranks.envs.junqi.beliefs import resample as _resample
from hiddenranks.envs.junqi.board import ROWS, SECTORS
from hiddenranks.envs.junqi.formats import position as _position
from hiddenranks.envs.junqi.formats import starts as _starts
from hiddenranks.envs.junqi.observations import features as _features
from hiddenranks.envs.junqi.observations import planes as _planes
from hiddenranks.envs.junqi.observations import summary as _summary
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.pieces import SIDE_NAMES
from hiddenranks.envs.junqi.render import text as _text
from hiddenranks.envs.junqi.render import view as _sight
from hiddenranks.envs.junqi.rules import turn as _rules
from hiddenranks.envs.junqi.state import ENDINGS, EXTRA_ACTIONS, STATE


class Junqi(Game):
    name = "junqi"
    endings = ENDINGS
    state_dtype = STATE
    start_options = ("position", "setups")
    seat_names = SIDE_NAMES
    turn_name = "moves"
    typical_decisions = 1024
    loops = Loops(name, _rules, _planes, _features, _resample)
    start_of = staticmethod(_starts.start_of)
    view = staticmethod(_sight.view)
    referee_view = staticmethod(_sight.referee_view)
    unseen = staticmethod(_sight.unseen)
    snapshot = staticmethod(_position.snapshot)
    describe = staticmethod(_text.describe)
    why_illegal = staticmethod(_text.why_illegal)
    options: Options

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self.options = Options.parse(rules)
        self._width = 5 * self.options.arms * self.options.copies
        self.num_seats = 2
        self.num_actions = ROWS * self._width + EXTRA_ACTIONS

    def rule_values(self) -> dict[str, int]:
        values = self.options.model_dump(exclude={"preset"})
        values["board"] = SECTORS.index(self._width // 5)
        values["width"], values["posts"] = self._width, ROWS * self._width
        values["players_deploy"] = values.pop("deployment") == "players"
        values["camp_limit_for_all"] = values.pop("camp_limit") == "all"
        values["idle_draws"] = values.pop("idle_result") == "draw"
        return values

    def checked_start(self, option: str, value: object) -> Start:
        if option == "setups":
            return _starts.from_setups(value, self._width // 5)
        fixed = self.new_states(1)
        _position.start_from(fixed, value)
        return copies_of(fixed)

    def scatter(self, states: Array, which: Array) -> None:
        _rules.start_scattered(states, which, np.empty((ROWS * self._width, 5), np.int64))

    def boxes(self, observation: str) -> dict[str, spaces.Box]:
        if observation == "planes":
            return {"observation": _planes.Plane.planes_space(ROWS, self._width)}
        # A position may crowd the board, so there is a row for every post.
        return {
            "observation": _features.ActionFeature.features_space(ROWS * self._width),
            "summary": _summary.Summary.features_space(),
        }
