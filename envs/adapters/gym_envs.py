"""Gymnasium environments that seat one learner among opponents."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import (
    IllegalActionError,
    InputError,
    as_integer,
    brief,
    suggests_keywords,
    unknown,
)
from hiddenranks.envs.actions import action_number
from hiddenranks.envs.adapters.opponents import Opponents
from hiddenranks.envs.adapters.single_seat import Seating
from hiddenranks.envs.encoder import Observation, unstack
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.render.screen import RENDER_FPS, RENDER_MODES, Screen
from hiddenranks.envs.starts import start_in

Info = dict[str, Any]

_CALLS = ("action_masks", "render")


class RenderModeError(InputError, TypeError):
    """An unknown render mode. Libraries try again without theirs only after a `TypeError`."""


def _screen(mode: object) -> Screen:
    try:
        return Screen(mode)
    except InputError as error:
        raise RenderModeError(str(error)) from None


class Seeded:
    """Keeps the deals true to Gymnasium's `np_random` and `np_random_seed`."""

    _seating: Seating
    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _dealing_by: object = None  # the generator that the deals were last seeded beside

    def _deal(self: Any, seed: int | None, options: object) -> None:
        chosen = seed
        if seed is None and self.np_random is not self._dealing_by:
            assigned = self.np_random_seed < 0
            chosen = int(self.np_random.integers(2**63)) if assigned else self.np_random_seed
        self._seating.reset(chosen, start_in(self._seating.game, options))
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(as_integer(seed))
        self._dealing_by = self.np_random


class SingleSeatEnv(Seeded, gymnasium.Env[Any, Any]):
    """A Gymnasium environment in which the learner plays one seat, and opponents play the others.

    An illegal action forfeits the game.

    Args:
        game: The game's name.
        opponent: An agent, a list of them, or `(agent, weight)` pairs. Each other seat draws one
            for a whole game. `gymnasium.make` also takes names.
        observation: `"planes"`, the raw state; `"features"`, a row for each legal action; or
            `"features_v1"` or `"features_v2"`, which have longer rows.
        seat: The learner's seat. By default it rotates from game to game.
        skip_forced: Play the learner's decisions that have only one legal action.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
        **rules: The rulebook's options.

    Example:
        env = gymnasium.make("hiddenranks/Republic-v0", opponent="heuristic")
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    @suggests_keywords
    def __init__(
        self,
        game: str,
        opponent: Opponents,
        *,
        observation: str = "planes",
        seat: int | None = None,
        skip_forced: bool = False,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self._seating = Seating(
            make_game(game, rules),
            opponent,
            num_games=1,
            observation=observation,
            seat=seat,
            skip_forced=skip_forced,
        )
        self._screen = _screen(render_mode)
        self.render_mode = self._screen.mode
        self.observation_space = self._seating.encoder.space()
        self.action_space = Discrete(self._seating.game.num_actions)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Deal a game, and play up to the learner's first decision.

        Args:
            seed: Decides the deals and the opponents' draws from here on. If none has been given,
                `np_random_seed` tells the one that was drawn.
            options: A fixed start: `deck` in Republic, and `position` or `setups` in Junqi. Other
                keys are ignored.

        Returns:
            The learner's observation, and an info dict that holds its `seat`.
        """
        self._deal(seed, options)
        if self.render_mode == "human":
            self.render()
        return unstack(self._seating.observe(), 0), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Play for the learner, and then for the opponents up to its next decision.

        Args:
            action: An action's number.

        Returns:
            The observation, reward, termination, truncation and info.
        """
        number = action_number(action)
        if number is None:
            raise IllegalActionError(f"an action is a whole number, not {brief(action)}")
        in_range = 0 <= number < self._seating.game.num_actions
        step = self._seating.step([number if in_range else -1])
        if self.render_mode == "human":
            self.render()
        over = len(step.finished) > 0
        observation = unstack(self._seating.observe(), 0)
        return observation, float(step.rewards[0]), over, False, self._info()

    def action_masks(self) -> Array:
        """Tell which actions are legal, as `MaskablePPO` asks.

        Returns:
            A boolean for each action.
        """
        return np.array(self._seating.masks()[0])

    def view(self) -> View:
        """Describe what the learner knows.

        Returns:
            The position from the learner's seat, as plain JSON data.
        """
        return self._seating.view(0)

    def render(self) -> Any:
        """Show the game as the learner sees it.

        Returns:
            Text for `"ansi"`, an image for `"rgb_array"`, and otherwise None.
        """
        if self.render_mode is None:
            return None
        return self._screen.show(self._seating.game, self._seating.view(0))

    def close(self) -> None:
        self._screen.close()

    def _info(self) -> Info:
        return {"seat": int(self._seating.seats[0])}


class SingleSeatVectorEnv(Seeded, VectorEnv[Any, Any, Any]):
    """A Gymnasium vector environment that plays many `SingleSeatEnv` games as one batch.

    A game that ends restarts in the same step.

    Args:
        game: The game's name.
        opponent: An agent, a list of them, or `(agent, weight)` pairs. Each other seat draws one
            for a whole game. `gymnasium.make` also takes names.
        num_envs: How many games are played at once.
        observation: `"planes"`, the raw state; `"features"`, a row for each legal action; or
            `"features_v1"` or `"features_v2"`, which have longer rows.
        seat: The learner's seat. By default it rotates from game to game.
        skip_forced: Play the learner's decisions that have only one legal action.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
        autoreset_mode: Only `SAME_STEP` is possible, since all games move at every step.
        **rules: The rulebook's options.

    Example:
        envs = gymnasium.make_vec("hiddenranks/Junqi-v0", 64, opponent="greedy")
    """

    metadata = {**SingleSeatEnv.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    @suggests_keywords
    def __init__(
        self,
        game: str,
        opponent: Opponents,
        num_envs: int,
        *,
        observation: str = "planes",
        seat: int | None = None,
        skip_forced: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **rules: Any,
    ) -> None:
        if autoreset_mode not in (AutoresetMode.SAME_STEP, AutoresetMode.SAME_STEP.value):
            raise InputError(
                f"autoreset_mode must be AutoresetMode.SAME_STEP, not {brief(autoreset_mode)}; "
                'for the others, call gymnasium.make_vec with vectorization_mode="sync"'
            )
        made = make_game(game, rules)
        self._seating = Seating(
            made,
            opponent,
            num_games=num_envs,
            observation=observation,
            seat=seat,
            skip_forced=skip_forced,
        )
        self.num_envs = int(num_envs)
        self._screen = _screen(render_mode)
        self.render_mode = self._screen.mode
        self.single_observation_space = self._seating.encoder.space()
        self.single_action_space = Discrete(made.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Deal games, and play each up to its learner's first decision.

        Args:
            seed: Decides the deals and the opponents' draws from here on. If none has been given,
                `np_random_seed` tells the one that was drawn.
            options: A fixed start for all games, or `reset_mask`, an array of booleans that picks
                the games to deal afresh.

        Returns:
            The learners' observations, and an info dict that holds each one's `seat`.
        """
        chosen = self._reset_mask(options)
        if chosen.all():
            self._deal(seed, options)
        elif seed is not None or start_in(self._seating.game, options) is not None:
            raise InputError("a seed or a fixed start is for all games: leave out reset_mask")
        else:
            self._seating.masks()  # Refuses if no game has been dealt yet.
            self._seating.deal(np.flatnonzero(chosen))
        return self._seating.observe(), self._info(chosen)

    def _reset_mask(self, options: object) -> Array:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        mask = options["reset_mask"]
        if not isinstance(mask, np.ndarray) or (mask.dtype, mask.shape) != (bool, (self.num_envs,)):
            raise InputError(
                f"reset_mask must be a NumPy array of {self.num_envs} booleans, not {brief(mask)}"
            )
        return mask.copy()

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, Info]:
        """Play for each learner, and then for the opponents up to its next decision.

        Args:
            actions: A whole number for each game.

        Returns:
            The observations, rewards, terminations, truncations and info. The last observation of a
            game that ended is in `info["final_obs"]`.
        """
        step = self._seating.step(actions)
        over = np.zeros(self.num_envs, np.bool_)
        over[step.finished] = True
        finals: Info = {}
        if len(step.finished):
            last_seen = np.full(self.num_envs, None, object)
            stacked = self._seating.observe(step.finished)
            for index, game in enumerate(step.finished):
                last_seen[game] = unstack(stacked, index)
            finals = {
                "final_obs": last_seen,
                "_final_obs": over.copy(),
                "final_info": self._info(over.copy()),
                "_final_info": over.copy(),
            }
            self._seating.deal(step.finished)
        info = self._info(np.ones_like(over)) | finals
        return self._seating.observe(), step.rewards, over, np.zeros_like(over), info

    def action_masks(self) -> Array:
        """Tell which actions are legal in each game.

        Returns:
            Booleans, of shape (games, actions).
        """
        return self._seating.masks()

    def render(self) -> Any:
        """Show each game as its learner sees it. A window shows only the first game.

        Returns:
            A text or an image for each game. With a window, or with no `render_mode`, it is None.
        """
        if self.render_mode is None:
            return None
        shown = range(1 if self.render_mode == "human" else self.num_envs)
        frames = [self._screen.show(self._seating.game, self._seating.view(each)) for each in shown]
        return None if self.render_mode == "human" else tuple(frames)

    def close_extras(self, **options: Any) -> None:
        self._screen.close()

    def call(self, name: str) -> tuple[Any, ...]:
        """A method's result for each game, as `SyncVectorEnv.call` gives them.

        Args:
            name: `"action_masks"` or `"render"`.
        """
        if name not in _CALLS:
            raise AttributeError(unknown("method of the games", name, _CALLS))
        results = getattr(self, name)()
        return (None,) * self.num_envs if results is None else tuple(results)

    def _info(self, present: Array) -> Info:
        return {"seat": self._seating.seats * present, "_seat": present}
