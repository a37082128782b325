"""Learning rules as users write them."""

import collections
import copy

import numpy as np
import torch
from torch import nn

from hiddenranks.train import PPO


class Penalised(PPO):
    def __init__(self, *args, weight=0.01, **kwargs):
        super().__init__(*args, **kwargs)
        self.weight = weight

    def loss(self, batch):
        size = (batch.logits * batch.legal).square().sum(1).mean() + batch.values.square().mean()
        return super().loss(batch) | {"size": self.weight * size}


class Elaborate(PPO):
    """Everything that it keeps, and each generator that it draws on, changes what it learns."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.head = nn.Linear(1, 1)  # No optimiser has it.
        self.scale = nn.Parameter(torch.ones(()))
        self.critic = nn.Linear(1, 1)
        optimizer = torch.optim.Adam(self.critic.parameters())
        self.optimizers = {"critic": optimizer, "calls": collections.defaultdict(int)}
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=20)
        self.milestones = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2])
        self.average = [copy.deepcopy(self.network)]
        self.generator = torch.Generator().manual_seed(0)
        self.rng = np.random.default_rng(0)
        self.recent = collections.deque(maxlen=3)
        self.pull = 1.0

    def loss(self, batch):
        values = batch.values[:, None]
        guess = self.scale * self.head(values) + self.critic(values).detach()
        noise = self.rng.random() + np.random.random() + torch.rand(())
        self.optimizers["calls"]["loss"] += 1
        noise += torch.rand((), generator=self.generator) / self.optimizers["calls"]["loss"]
        apart = (batch.logits - batch.logits_of(self.average[0])).square().mean()
        own = (guess - noise - sum(self.recent)).square().mean() + self.pull * apart
        return super().loss(batch) | {"own": own}

    def train(self):
        super().train()
        for batch in self.minibatches():
            error = (self.critic(batch.returns[:, None]) - 1).square().mean()
            self.optimizers["critic"].zero_grad()
            error.backward()
            self.optimizers["critic"].step()
            self.schedule.step()
        self.own_loss = error.item()
        self.recent.append(error.detach())
        self.pull *= 1 + self.mean_over_workers(error)
        self.logger.record("pull", self.pull)
        for slow, fast in zip(self.average[0].parameters(), self.network.parameters(), strict=True):
            slow.data.lerp_(fast.data, 0.5)
        self.vf_coef *= 0.5
        self.ent_coef *= 2
        if self.num_timesteps == 256:
            self.head.bias.requires_grad_(False)

    def collect_rollouts(self, *args):
        going_on = super().collect_rollouts(*args)
        self.rollout_buffer.rewards += np.random.random()
        return going_on


class Noting(Penalised):
    """It notes what each update is made with."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.noted = collections.defaultdict(list)
        self.best_return = -np.inf

    def train(self):
        now = {
            "weight": self.weight,
            "ent_coef": self.ent_coef,
            "n_epochs": self.n_epochs,
            "learning_rate": self.policy.optimizer.param_groups[0]["lr"],
            "clip_range": self.clip_range(1 - self.progress),
            "gamma": self.rollout_buffer.gamma,
            "first_layer": next(self.network.parameters()).max().item(),
        }
        for name, value in now.items():
            self.noted[name].append(value)
        self.best_return = max(self.best_return, float(self.rollout_buffer.returns.max()))
        super().train()
