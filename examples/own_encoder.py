"""Your own observation encoder, trained with sb3-contrib.

python examples/own_encoder.py republic

An encoder that reads only `view()` cannot leak: that holds one seat's knowledge and no more.
"""

import argparse

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO


def encode(view: dict) -> np.ndarray:
    if view["game"] == "republic":
        cards = np.zeros((7, 54), np.float32)  # The six rows, and the hand.
        for row, held in enumerate([*view["board"], view["hands"][view["seat"]]]):
            cards[row, held] = 1
        return cards.ravel()
    posts = np.zeros((2, 12 * view["width"]), np.float32)  # Our pieces, and theirs.
    for piece in view["pieces"]:
        posts[int(piece["side"] != ("red", "blue")[view["seat"]]), piece["post"]] = 1
    return (posts[:, ::-1] if view["seat"] else posts).ravel()  # As its actions number them.


class OwnEncoder(gymnasium.ObservationWrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        env.reset(seed=0)
        self.observation_space = gymnasium.spaces.Box(0, 1, self.observation(None).shape)

    def observation(self, _: object) -> np.ndarray:
        return encode(self.unwrapped.view())

    def step(self, action: int) -> tuple:
        # This environment takes an illegal action as a forfeit, so check for one here.
        assert self.unwrapped.action_masks()[action]
        return super().step(action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=10_000)
    options = parser.parse_args()

    env = OwnEncoder(gymnasium.make(f"hiddenranks:hiddenranks/{options.game.title()}-v0"))
    model = MaskablePPO("MlpPolicy", env, n_steps=512, n_epochs=2, seed=0).learn(options.steps)
    print(f"Trained for {model.num_timesteps} steps with no illegal action.")


if __name__ == "__main__":
    main()
