"""TorchRL's PPO with a masked distribution, in one seat against `greedy`.

python examples/torchrl_ppo.py republic
"""

import argparse
import math

import gymnasium
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE


class Net(torch.nn.Module):
    def __init__(self, planes: gymnasium.spaces.Box, outputs: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.tensor(planes.high).float().clamp(min=1))
        self.layers = torch.nn.Sequential(
            torch.nn.Flatten(-len(planes.shape)),
            torch.nn.Linear(math.prod(planes.shape), 64),
            torch.nn.ReLU(),
            torch.nn.Linear(64, outputs),
        )

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.layers(observation / self.scale)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=10_000)
    options = parser.parse_args()

    torch.manual_seed(0)
    inner = gymnasium.make(f"hiddenranks:hiddenranks/{options.game.title()}-v0", opponent="greedy")
    env, planes = (
        GymWrapper(inner, categorical_action_encoding=True),
        inner.observation_space["observation"],
    )
    env.set_seed(0)
    scores = TensorDictModule(Net(planes, int(inner.action_space.n)), ["observation"], ["logits"])
    legal = TensorDictModule(lambda mask: mask.bool(), ["action_mask"], ["mask"])
    actor = ProbabilisticActor(
        TensorDictSequential(scores, legal),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(Net(planes, 1), in_keys=["observation"], out_keys=["state_value"])
    advantage, loss = GAE(gamma=1.0, lmbda=0.9, value_network=critic), ClipPPOLoss(actor, critic)
    optimizer, steps = torch.optim.Adam(loss.parameters(), 1e-3), 0

    for batch in Collector(env, actor, frames_per_batch=500, total_frames=options.steps):
        # This environment takes an illegal action as a forfeit, so check for one here.
        assert batch["action_mask"].gather(1, batch["action"].view(-1, 1)).all()
        with torch.no_grad():
            advantage(batch)
        for _ in range(4):
            parts = loss(batch)
            optimizer.zero_grad()
            (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
            optimizer.step()
        steps += len(batch)
    print(f"Trained for {steps} steps with no illegal action.")


if __name__ == "__main__":
    main()
