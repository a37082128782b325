"""Tianshou's DQN with masks, in one seat against `greedy`.

python examples/tianshou_dqn.py republic
"""

import argparse

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net


class TianshouKeys(gymnasium.ObservationWrapper):
    """Tianshou looks for `obs` and `mask`."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._scale = np.maximum(env.observation_space["observation"].high, 1).astype(np.float16)
        scaled = gymnasium.spaces.Box(0, 1, self._scale.shape, np.float16)
        mask = env.observation_space["action_mask"]
        self.observation_space = gymnasium.spaces.Dict(obs=scaled, mask=mask)

    def observation(self, seen: dict) -> dict:
        return {"obs": seen["observation"] / self._scale, "mask": seen["action_mask"]}

    def step(self, action: int) -> tuple:
        # This environment takes an illegal action as a forfeit, so check for one here.
        assert self.env.action_masks()[action]
        return super().step(action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=10_000)
    options = parser.parse_args()

    def make() -> gymnasium.Env:
        name = f"hiddenranks:hiddenranks/{options.game.title()}-v0"
        return TianshouKeys(gymnasium.make(name, opponent="greedy"))

    torch.manual_seed(0)
    np.random.seed(0)
    sample, envs = make(), DummyVectorEnv([make] * 4)
    shape, actions = sample.observation_space["obs"].shape, sample.action_space
    net = Net(state_shape=shape, action_shape=int(actions.n), hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=net, action_space=actions, eps_training=0.2)
    algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
    collector = Collector(algorithm, envs, VectorReplayBuffer(10_000, 4), exploration_noise=True)
    result = algorithm.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=options.steps,
            collection_step_num_env_steps=100,
            update_step_num_gradient_steps_per_sample=0.1,
            show_progress=False,
        )
    )
    print(f"Trained for {result.train_step} steps with no illegal action.")


if __name__ == "__main__":
    main()
