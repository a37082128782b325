"""Self-play in every seat with magnetic mirror descent (Sokota and others, 2023), in one file.

python examples/mmd_self_play.py republic

MMD is PPO with two more terms in its loss: the KL divergence to a magnet, here the uniform policy,
and that to the policy which played the rollout.
"""

import argparse

import numpy as np
import torch
from torch import nn

from hiddenranks import agents
from hiddenranks.envs import junqi_v0, republic_v0
from hiddenranks.eval import evaluate

GAMES, STEPS, MINIBATCH = 256, 32, 512
LEARNING_RATE, LAMBDA, CLIP = 5e-3, 0.9, 0.2
MAGNET, PROXIMITY = 0.02, 0.05


class Net(nn.Module):
    observation = "features"

    def __init__(self, observation_space, action_space, width=32):
        super().__init__()
        features, summary = (observation_space[key].shape[-1] for key in ("observation", "summary"))
        self.row, self.context = nn.Linear(features, width), nn.Linear(summary, width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))
        self.value = nn.Sequential(nn.Linear(summary, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observation):
        summary, legal = observation["summary"] / 64, observation["action_mask"] != 0
        rows = self.row(observation["observation"] / 64) + self.context(summary)[:, None]
        row_of_action = (legal.cumsum(1) - 1).clamp(min=0)  # Row k is the k-th legal action's.
        return self.score(rows).squeeze(2).gather(1, row_of_action), self.value(summary).squeeze(1)


def tensors(observation):
    return {key: torch.tensor(each) for key, each in observation.items()}


def policy_and_values(net, seen):
    logits, values = net(seen)
    return logits.masked_fill(seen["action_mask"] == 0, -1e9).log_softmax(1), values


@torch.no_grad()
def rollout(net, games):
    """Every decision of every seat, with advantages along that seat's own decisions."""
    steps, every = [], np.arange(len(games))
    for _ in range(STEPS):
        seats, seen = games.seats, tensors(games.observe())
        log_probs, values = policy_and_values(net, seen)
        actions = torch.multinomial(log_probs.softmax(1), 1).squeeze(1)
        rewards, done = games.step(actions.numpy())
        steps.append((seats, seen, log_probs, actions, values.numpy(), rewards, done))

    # By game and seat, what follows. At the end of the rollout, waiting seats are valued too.
    views = [tensors(games.observe(seat)) for seat in range(games.num_seats)]
    next_value = np.stack([net(seen)[1].numpy() for seen in views], axis=1)
    next_advantage, advantages = np.zeros_like(next_value), []
    for seats, _, _, _, values, rewards, done in reversed(steps):
        next_value[done], next_advantage[done] = rewards[done], 0  # Games pay only at their end.
        advantage = next_value[every, seats] - values + LAMBDA * next_advantage[every, seats]
        next_value[every, seats], next_advantage[every, seats] = values, advantage
        advantages.insert(0, advantage)

    _, seen, log_probs, actions, values, _, _ = zip(*steps, strict=True)
    seen = {key: torch.cat([each[key] for each in seen]) for key in seen[0]}
    advantages, values = (torch.tensor(np.concatenate(each)) for each in (advantages, values))
    return seen, torch.cat(log_probs), torch.cat(actions), advantages, advantages + values


def update(net, optimizer, seen, old, actions, advantages, returns):
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for part in torch.randperm(len(actions)).split(MINIBATCH):
        new, values = policy_and_values(net, {key: each[part] for key, each in seen.items()})
        ratio = (new - old[part]).gather(1, actions[part, None]).squeeze(1).exp()
        gain = torch.min(
            ratio * advantages[part], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[part]
        )
        probs = new.softmax(1)
        to_magnet = (probs * new).sum(1)  # but for a constant
        to_old = (probs * (new - old[part])).sum(1)
        loss = -gain + MAGNET * to_magnet + PROXIMITY * to_old + 0.5 * (values - returns[part]) ** 2
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(net.parameters(), 0.5)
        optimizer.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in each evaluation")
    parser.add_argument("--out", help="a file for the weights")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    module = {"republic": republic_v0, "junqi": junqi_v0}[options.game]
    games = module.batch(GAMES, seed=0, observation="features", skip_forced=True)
    net = Net(games.observation_space, games.action_space)
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE)

    before = evaluate(options.game, net, "greedy", options.games).score
    rollouts = max(options.steps // (GAMES * STEPS), 1)
    for number in range(rollouts):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - number / rollouts)
        update(net, optimizer, *rollout(net, games))
    after = evaluate(options.game, net, "greedy", options.games).score
    print(f"Score against greedy: {before:.1%} before, {after:.1%} after")
    if options.out:
        agents.save(net, options.out, game=options.game)


if __name__ == "__main__":
    main()
