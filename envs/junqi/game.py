"""Junqi behind the common game interface."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.envs.game import Game, Start, copies_of
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.junqi.beliefs import resample
from hiddenranks.envs.junqi.board import FIELDS, ROWS, SECTORS
from hiddenranks.envs.junqi.formats import position, starts
from hiddenranks.envs.junqi.observations import features, planes
from hiddenranks.envs.junqi.observations.v1 import features as features_v1
from hiddenranks.envs.junqi.observations.v2 import features as features_v2
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.pieces import SIDE_NAMES
from hiddenranks.envs.junqi.render import table
from hiddenranks.envs.junqi.render import view as views
from hiddenranks.envs.junqi.rules import turn
from hiddenranks.envs.junqi.rules.armies import SIZES
from hiddenranks.envs.junqi.state import ENDINGS, EXTRA_ACTIONS, PHASES, PICK, State
from hiddenranks.envs.junqi.text import describing, events, notation
from hiddenranks.envs.junqi.text.narrator import JunqiNarrator
from hiddenranks.envs.parts.base import View


class Junqi(Game):
    name = "junqi"
    endings = ENDINGS
    state = State
    start_options = ("position", "setups")
    seat_names = SIDE_NAMES
    turn_name = "moves"
    typical_decisions = 1024
    phase_names = PHASES
    small_presets = tuple(FIELDS)
    kernels = Kernels(
        rules=turn,
        observations={
            "planes": planes,
            "features": features,
            "features_v1": features_v1,
            "features_v2": features_v2,
        },
        resampler=resample,
    )
    start_of = staticmethod(starts.start_of)
    view = staticmethod(views.view)
    referee_view = staticmethod(views.referee_view)
    unseen = staticmethod(views.unseen)
    snapshot = staticmethod(position.snapshot)
    describe = staticmethod(describing.describe)
    opening_keys = events.OPENING_KEYS
    events = staticmethod(events.events)
    parse = staticmethod(notation.parse)
    event_columns = table.COLUMNS
    event_rows = staticmethod(table.rows)
    opening_rows = staticmethod(table.opening_rows)
    why_illegal = staticmethod(describing.why_illegal)
    options: Options

    def parse_options(self, rules: Mapping[str, Any]) -> Options:
        return Options.parse(rules)

    @property
    def _board(self) -> int:
        return FIELDS.get(
            self.options.field, SECTORS.index(self.options.arms * self.options.copies)
        )

    @functools.cached_property
    def _width(self) -> int:
        return 5 * SECTORS[self._board]

    def sizes(self) -> tuple[int, int]:
        return 2, ROWS * self._width + EXTRA_ACTIONS

    def action_name(self, seat: int, action: int) -> str:
        return notation.action_name(self._width, seat, action)

    def begins_move(self, state: Any) -> bool:
        return bool(state["seats"]["phase"][state["actor"]] == PICK)

    def return_to_start_of_move(self, states: Array) -> Array:
        picks = np.empty(len(states), np.int64)
        turn.take_back_picks(states, picks)
        return picks

    def take_back_secret_decisions(self, states: Array) -> None:
        turn.take_back_setups(states)

    def notation_help(self) -> str:
        return notation.help_for(self.options.in_force())

    def narrator(self, language: str) -> JunqiNarrator:
        return JunqiNarrator(language, self.options.in_force(), self._width)

    def phases(self, states: Array) -> Array:
        phases: Array = states["seats"]["phase"][np.arange(len(states)), states["actor"]]
        return phases

    def starts_in_files(self, paths: Sequence[Path]) -> Iterator[dict[str, Any]]:
        if any(path.suffix.lower() in (".json", ".jsonl") for path in paths):
            return super().starts_in_files(paths)
        return starts.pairings(paths, self._width // 5)

    def picture(self, view: View) -> Array:
        from hiddenranks.envs.junqi.render.picture import draw

        return draw(view).pixels()

    def rule_values(self) -> dict[str, int]:
        values = self.options.model_dump(exclude={"preset", "field"}) | {"board": self._board}
        if self.small:
            values["arms"], values["copies"] = 3, 1
        values["width"], values["posts"] = self._width, ROWS * self._width
        values["players_deploy"] = values.pop("deployment") == "players"
        values["camp_limit_for_all"] = values.pop("camp_limit") == "all"
        values["idle_draws"] = values.pop("idle_result") == "draw"
        return values

    def checked_start(self, option: str, value: object) -> Start:
        if option == "setups":
            if self.small and isinstance(value, Mapping) and value:
                raise InputError("a set-up is for the full field (J20); give a position instead")
            return starts.from_setups(value, self._width // 5)
        fixed = self.new_states(1)
        position.start_from(fixed, value)
        return copies_of(fixed)

    @property
    def most_decisions(self) -> int:
        """Each fight removes a piece, and J17 bounds the moves between fights."""
        return (2 * int(SIZES[self._board]) + 1) * (4 * self.options.idle_limit + 20)

    @property
    def small(self) -> bool:
        return self.options.field in FIELDS

    def chance_outcomes(self, drawn: Sequence[int]) -> list[int]:
        return [] if self.options.deployment == "players" else starts.free_posts(self._board, drawn)

    def start_after(self, drawn: Sequence[int]) -> dict[str, Any]:
        return starts.deployed(self._board, drawn)

    def require_explicit(self, option: str, value: list[Any] | dict[str, Any]) -> None:
        if option == "setups" and isinstance(value, dict):
            if not all(isinstance(grid, str) and "\n" in grid for grid in value.values()):
                raise InputError("each set-up must be written out as a text grid")
            if len(value) < self.num_seats and self.options.deployment != "players":
                raise InputError("it needs both sides' set-ups")

    def quiet_moves(self, states: Array) -> Array:
        moves = np.empty((len(states), self.num_seats, 2), np.int16)
        turn.list_quiet_moves(states, moves)
        return moves

    def scatter(self, states: Array, which: Array) -> None:
        if self.small:
            raise InputError("a small field has no scattered starts")
        turn.start_scattered(states, which, np.empty((ROWS * self._width, 5), np.int64))

    def referee_planes(
        self, states: Array, seats: Array, planes: Callable[[Array], Array]
    ) -> Array:
        """The enemy's planes are turned round, so that a post is in one place in all."""
        return np.concatenate([planes(seats), planes(1 - seats)[:, :, ::-1, ::-1]], axis=1)
