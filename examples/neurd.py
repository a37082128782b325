"""Neural replicator dynamics (Hennes and others, 2020) on tiny Junqi, with its exact nash_conv.

python examples/neurd.py

A policy gradient moves a logit in proportion to its probability, so a rare action recovers slowly.
NeuRD moves each logit by its advantage alone.
"""

import argparse

import torch

from hiddenranks.train import PPO, train


class NeuRD(PPO):
    def __init__(self, *args, threshold=4.0, most_weight=10.0, **kwargs):
        super().__init__(*args, **kwargs)
        self.threshold = threshold
        self.most_weight = most_weight
        self.normalize_advantage = False

    def loss(self, batch):
        legal = batch.legal
        logits = batch.logits * legal
        centred = (logits - logits.sum(1, keepdim=True) / legal.sum(1, keepdim=True)) * legal

        with torch.no_grad():
            # Only one action was tried, so importance sampling stands in for the others.
            sampled = batch.advantages * (-batch.log_probs).exp().clamp(max=self.most_weight)
            values = torch.zeros_like(logits).scatter(1, batch.actions[:, None], sampled[:, None])
            values -= self.ent_coef * centred  # The entropy bonus, as a reward.
            advantages = values - (batch.logits.softmax(1) * values).sum(1, keepdim=True)
            advantages[centred * advantages.sign() > self.threshold] = 0

        terms = super().loss(batch)
        del terms["entropy"]
        terms["policy"] = -(centred * advantages).sum(1).mean()
        return terms


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--idle-limit", type=int, help="1 makes the game smaller still")
    options = parser.parse_args()
    rules = {"idle_limit": options.idle_limit} if options.idle_limit else None
    settings = {"evaluation.anchor_every": options.steps // 5, "evaluation.opponent": "random"}
    run = train("junqi-tiny", algorithm=NeuRD, steps=options.steps, rules=rules, settings=settings)
    for row in run.nash_conv:
        print(f"nash_conv after {row['steps']:,} steps: {row['nash_conv']:.4f}")
