"""The suites that we compare with, each driven as fast as its documentation allows."""

import random
import time
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
from open_spiel.python.observation import make_observation

from benchmarks.timing import Work


def open_spiel_routes(name: str) -> dict[str, Work]:
    """Every pairing of OpenSpiel's two ways to an observation with two ways to a mask."""
    return {
        f"{observer} and {mask}": _open_spiel(
            name, observer == "make_observation", mask == "legal_actions"
        )
        for observer in ("observation_tensor", "make_observation")
        for mask in ("legal_actions_mask", "legal_actions")
    }


def open_spiel_bytes(name: str) -> int:
    return int(make_observation(pyspiel.load_game(name)).tensor.nbytes)


def _open_spiel(name: str, into_buffer: bool, own_mask: bool) -> Work:
    game, uniform = pyspiel.load_game(name), random.Random(0).random
    observation, mask = make_observation(game), np.zeros(game.num_distinct_actions(), np.int8)

    def play() -> float:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            player, legal = state.current_player(), state.legal_actions()
            if player >= 0:  # Not chance, whose outcomes here are all equally likely.
                decisions += 1
                if into_buffer:
                    observation.set_from(state, player)
                else:
                    state.observation_tensor(player)
                if own_mask:
                    mask.fill(0)
                    mask[legal] = 1
                else:
                    state.legal_actions_mask()
            state.apply_action(legal[int(uniform() * len(legal))])
        return decisions

    return play


def connect_four() -> Any:
    return pettingzoo.make("aec", "classic/connect_four-v3")


class _BothSeats(gymnasium.Env[Any, Any]):
    """One learner plays both sides of connect four, as in PettingZoo's SB3 tutorial."""

    def __init__(self) -> None:
        self._env = connect_four()
        self.observation_space = self._env.observation_space("player_0")["observation"]
        self.action_space = self._env.action_space("player_0")

    def _seen(self) -> Any:
        return self._env.observe(self._env.agent_selection)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._env.reset(seed=seed)
        return self._seen()["observation"], {}

    def step(self, action: Any) -> Any:
        mover = self._env.agent_selection
        self._env.step(action)
        return (
            self._seen()["observation"],
            self._env.rewards[mover],
            self._env.terminations[mover],
            False,
            {},
        )

    def action_masks(self) -> Any:
        return self._seen()["action_mask"]


def tutorial_training(rollouts: int) -> float:
    """Samples a CPU-second of `MaskablePPO` with its defaults and one environment."""
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", _BothSeats(), seed=0, device="cpu")
    start = time.process_time()
    model.learn(rollouts * model.n_steps)
    return model.num_timesteps / (time.process_time() - start)
