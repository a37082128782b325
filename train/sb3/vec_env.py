"""The native Stable-Baselines3 vector environment: one batch, with the opponents inside."""

import math
from numbers import Real
from typing import Any

from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, suggests_keywords
from hiddenranks.agents.loading import load_opponents
from hiddenranks.envs.actions import action_array
from hiddenranks.envs.adapters.single_seat import Seating, StepResult
from hiddenranks.envs.encoder import Observation, unstack
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.render.screen import RENDER_FPS, RENDER_MODES, Screen
from hiddenranks.envs.starts import starts_in
from hiddenranks.train.sb3.base_env import SeatingVecEnv


class SingleSeatVecEnv(SeatingVecEnv):
    """An SB3 vector environment in which the learner plays one seat of each game.

    A trajectory therefore belongs to one seat. An illegal action forfeits the game.

    Args:
        game: The game's name.
        num_envs: How many games are played at once.
        opponent: An agent or its name, a list of them, or a mapping of them to weights. Each
            other seat draws one for a whole game.
        seed: Decides the deals and the opponents' draws. By default, a random one.
        observation: `"planes"`, `"features"`, `"features_v1"` or `"features_v2"`.
        seat: The learner's seat. By default it rotates from game to game.
        skip_forced: Play the learner's decisions that have only one legal action.
        shaping: Add this multiple of each change in the learner's lead to its reward.
            `info["episode"]` and `info["score"]` never include it.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None. Games are shown as their learners
            see them, and a window shows the first.
        allow_imports: Let an opponent's weights file import the class that it names.
        **rules: The rulebook's options.

    Example:
        env = SingleSeatVecEnv("republic", 64, "greedy", observation="features")
        MaskablePPO(ScoringPolicy, env).learn(100_000)
    """

    _seating: Seating
    _screen: Screen

    @suggests_keywords
    def __init__(
        self,
        game: str,
        num_envs: int,
        opponent: Any = "greedy",
        *,
        seed: int | None = None,
        observation: str = "planes",
        seat: int | None = None,
        skip_forced: bool = False,
        shaping: float = 0.0,
        render_mode: str | None = None,
        allow_imports: bool = False,
        **rules: Any,
    ) -> None:
        if not isinstance(shaping, Real) or not math.isfinite(shaping):
            raise InputError(f"shaping must be a finite number, not {brief(shaping)}")
        made = make_game(game, rules)
        opponents = load_opponents(opponent, made.name, seed or 0, allow_imports)
        self._seating = Seating(
            made,
            opponents,
            num_games=num_envs,
            observation=observation,
            seat=seat,
            skip_forced=skip_forced,
        )
        space = self._seating.encoder.space()
        self._screen = Screen(render_mode)
        self.render_mode = self._screen.mode
        super().__init__([self._seating], float(shaping), space, made.num_actions)
        self.metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}
        self._seed: int | None = None
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Set the seed for the next `reset`.

        Args:
            seed: One seed gives every game its own run of deals.
        """
        if seed is not None:
            derive_key(seed, "deals")  # It refuses a bad seed now, and not at the reset.
        self._seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Observation:
        options = self._options
        self._reset_options()
        self._seating.reset(self._seed, starts_in(self._seating.game, options))
        self._seed = None
        self.lengths[:] = 0
        return self._seating.observe()

    def step_wait(self) -> VecEnvStepReturn:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]

        def describe(step: StepResult) -> None:
            last_seen = self._seating.observe(step.finished)
            for index, game in enumerate(step.finished.tolist()):
                infos[game] = {
                    "terminal_observation": unstack(last_seen, index),
                    "TimeLimit.truncated": False,
                    "episode": {"r": float(step.rewards[game]), "l": int(self.lengths[game])},
                    "score": float(step.shares[index]),
                    "seat": int(self._seating.seats[game]),
                }

        rewards, done = self._play(action_array(self._actions, self.num_envs), describe)
        return self._seating.observe(), rewards[:, 0], done, infos

    def action_masks(self) -> Array:
        """Tell which actions are legal in each game, as `MaskablePPO` asks.

        Returns:
            Booleans, of shape (games, actions).
        """
        return self._seating.masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "render":
            return self._render(list(self._get_indices(indices)))
        if method_name != "action_masks":
            return super().env_method(method_name)
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_images(self) -> list[Array]:
        """A picture of each game, which `render` tiles and `VecVideoRecorder` records."""
        return [self._seating.game.picture(self._seating.view(at)) for at in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """All the games as one picture, or with `"ansi"` as one text.

        Args:
            mode: SB3's. Leave it out.
        """
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.env_method("render"))
        return super().render(mode)

    def _render(self, games: list[int]) -> list[Any]:
        shown = len(games)
        if self.render_mode is None:
            shown = 0
        elif self.render_mode == "human":  # There is one window.
            shown = 1
        seating = self._seating
        frames = [self._screen.show(seating.game, seating.view(at)) for at in games[:shown]]
        return frames + [None] * (len(games) - len(frames))

    def close(self) -> None:
        self._screen.close()
