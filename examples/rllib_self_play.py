"""RLlib's PPO, with one masked policy in every seat of the PettingZoo environment.

python examples/rllib_self_play.py republic
"""

import argparse
import math

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env

from hiddenranks.envs import junqi_v0, republic_v0
from hiddenranks.eval import local_ray

GAMES = {"republic": republic_v0, "junqi": junqi_v0}


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        planes = self.observation_space["observation"]
        self.register_buffer("scale", torch.tensor(planes.high).float().flatten().clamp(min=1))
        self.body = torch.nn.Sequential(
            torch.nn.Linear(math.prod(planes.shape), 64), torch.nn.ReLU()
        )
        self.logits, self.value = torch.nn.Linear(64, self.action_space.n), torch.nn.Linear(64, 1)

    def _hidden(self, batch: dict) -> torch.Tensor:
        return self.body(batch[Columns.OBS]["observation"].flatten(1) / self.scale)

    def _forward(self, batch: dict, **_: object) -> dict:
        illegal = batch[Columns.OBS]["action_mask"] == 0
        logits = self.logits(self._hidden(batch)).masked_fill(illegal, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict, embeddings: object = None) -> torch.Tensor:
        return self.value(self._hidden(batch)).squeeze(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=GAMES)
    parser.add_argument("--steps", type=int, default=10_000)
    options = parser.parse_args()

    with local_ray():  # Or your own `ray.init`.
        # By default the environment raises on an illegal action.
        register_env("game", lambda _: PettingZooEnv(GAMES[options.game].env()))
        algorithm = (
            PPOConfig()
            .environment("game", disable_env_checking=True)  # That check ignores masks.
            .env_runners(num_env_runners=0, batch_mode="complete_episodes")
            .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
            .rl_module(rl_module_spec=RLModuleSpec(Masked))
            .training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=2, lr=1e-3)
            .debugging(seed=0)
            .build_algo()
        )
        steps = 0
        while steps < options.steps:
            steps = int(algorithm.train()["num_env_steps_sampled_lifetime"])
        algorithm.stop()
    print(f"Trained for {steps} steps with no illegal action.")


if __name__ == "__main__":
    main()
