"""The packed rollouts and update, against sb3-contrib's own."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from hiddenranks.agents.neural.architecture import Architecture
from hiddenranks.agents.neural.inference import flatten, sample_packed
from hiddenranks.agents.neural.weights import Weights, checked
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv
from hiddenranks.train.recipe_loading import load_recipe
from hiddenranks.train.scorer import Choices, Scorer, SlotDistribution, spread
from hiddenranks.train.trainer import Trainer


def trainer_for(game, **ppo):
    ppo = {"envs": 8, "rollout_steps": 16, "batch_size": 128, "shaping": 0.01} | ppo
    changes = {"device": "cpu", "opponents": {"greedy": 1}, "ppo": ppo}
    trainer = Trainer(load_recipe(game, [changes], False))
    trainer.begin()
    return trainer


def flat(scorer):
    return torch.cat([weights.detach().flatten() for weights in scorer.parameters()])


def test_the_update_is_maskable_ppos(game, monkeypatch):
    trainer = trainer_for(game, epochs=3, negligible=0, clip=0.02)
    ppo, start = trainer.recipe.ppo, copy.deepcopy(trainer.scorer)
    options = {"observation": "features", "skip_forced": True, "shaping": 0.01}
    stock = MaskablePPO(
        ScoringPolicy,
        SingleSeatVecEnv(game, 8, "greedy", **options),
        n_steps=16,
        batch_size=128,
        n_epochs=3,
        learning_rate=ppo.learning_rate,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        ent_coef=ppo.entropy,
        clip_range=0.02,
        policy_kwargs=trainer.recipe.network.model_dump(),
        seed=0,
        device="cpu",
    )
    stock.policy.scorer.load_state_dict(start.state_dict())
    chosen, step = [], trainer.env.step
    monkeypatch.setattr(trainer.env, "step", lambda slots: chosen.append(slots) or step(slots))
    trainer.iterate(0)
    monkeypatch.setattr(SlotDistribution, "sample", lambda *_: torch.tensor(chosen.pop(0)))
    stock.learn(128)
    assert torch.allclose(flat(trainer.scorer), flat(stock.policy.scorer), atol=1e-4)
    assert (flat(trainer.scorer) - flat(start)).abs().max() > 5e-3


def test_leaving_out_negligible_actions_keeps_the_gradient_and_drops_most_rows():
    gradients, rows = [], []
    for negligible in (0, 0.002):
        trainer = trainer_for("republic", negligible=negligible, envs=64, batch_size=1024)
        with torch.no_grad():
            trainer.scorer.score[-1].weight.mul_(5000)
        trainer.league.current._adopt(trainer.weights())
        model, loss = trainer.model, trainer.model._loss
        model._loss = lambda batch, loss=loss: rows.append(len(batch.choices.rows)) or loss(batch)
        trainer.iterate(0)
        gradients.append(trainer.scorer.row.weight.grad.flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
    assert rows[1] < rows[0] / 2


@pytest.mark.parametrize("hidden", [[1], [32, 32], [50, 7, 33], [2048]])
def test_the_compiled_network_agrees_with_torch_and_samples_from_it(hidden):
    trainer = trainer_for("republic")
    seen = trainer.model._last_obs
    torch.manual_seed(0)
    scorer = Scorer(Architecture.of(trainer.env.widths, hidden, [4]))
    with torch.no_grad():
        for weights in scorer.parameters():
            weights.add_(torch.randn_like(weights) / max(weights.shape[-1], 16) ** 0.5)
        tensors = {name: tensor.numpy() for name, tensor in scorer.state_dict().items()}
        rows, counts, summaries = (
            torch.from_numpy(seen[key]) for key in ("rows", "counts", "summary")
        )
        choices = Choices(rows, summaries, *spread(counts), int(counts.max()))
        expected = scorer.distribution(choices).log_probs
    network = flatten(checked(Weights("republic", hidden, [4], tensors)), False)
    slots, found, drawn = np.empty(8, np.int64), np.empty(len(rows)), np.zeros(choices.widest)
    for seed in range(1500):
        sample_packed(network, seen["rows"], seen["counts"], seen["summary"], seed, slots, found)
        drawn[slots[0]] += 1 / 1500
    assert np.allclose(found, expected[choices.decision, choices.slot], atol=1e-4)
    assert np.allclose(drawn, expected[0].exp(), atol=0.04)
