"""The packed rollouts and update, against sb3-contrib's own."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch.distributions import Categorical, kl_divergence

from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.inference import flatten, sample_packed
from hiddenranks.agents.networks.scorer import Choices, Scorer, SlotDistribution, spread
from hiddenranks.agents.networks.weights import Design, Weights, checked
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv
from hiddenranks.train.recipe.loading import load_recipe
from planning import trainer_of

pytestmark = pytest.mark.usefixtures("one_thread")


def trainer_for(game, **ppo):
    ppo = {"envs": 8, "rollout_steps": 16, "batch_size": 128, "shaping": 0.01} | ppo
    changes = {"device": "cpu", "opponents": {"greedy": 1}, "ppo": ppo}
    trainer = trainer_of(load_recipe(game, [changes], False))
    trainer.begin()
    return trainer


def flat(scorer):
    return torch.cat([weights.detach().flatten() for weights in scorer.parameters()])


def minibatches_of(trainer):
    """A list that fills with each minibatch that the trainer learns from."""
    batches = []
    loss = trainer.model.loss
    trainer.model.loss = lambda batch: batches.append(batch) or loss(batch)
    return batches


UNUSUAL = {"gamma": 0.9, "value_weight": 20, "max_grad_norm": 0.01, "learning_rate": 0.02}


@pytest.mark.parametrize(
    ("game", "changes", "progress"),
    [("republic", {}, 0), ("junqi", {}, 0), ("republic", UNUSUAL, 0.5)],
)
def test_the_update_is_maskable_ppos(game, changes, progress, monkeypatch):
    trainer = trainer_for(game, epochs=3, negligible=0, clip=0.02, **changes)
    ppo = trainer.recipe.ppo
    start = copy.deepcopy(trainer.network)
    options = {"observation": "features", "skip_forced": True, "shaping": 0.01}
    stock = MaskablePPO(
        ScoringPolicy,
        SingleSeatVecEnv(game, 8, "greedy", **options),
        n_steps=16,
        batch_size=128,
        n_epochs=3,
        learning_rate=np.interp(
            progress, [0, 1], [ppo.learning_rate, ppo.final_learning_rate]
        ).item(),
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        ent_coef=np.interp(progress, [0, 1], [ppo.entropy, ppo.final_entropy]).item(),
        vf_coef=ppo.value_weight,
        max_grad_norm=ppo.max_grad_norm,
        clip_range=0.02,
        policy_kwargs=trainer.recipe.design().options,
        seed=0,
        device="cpu",
    )
    stock.policy.scorer.load_state_dict(start.state_dict())
    chosen = []
    step = trainer.env.step

    def noting_slots(actions):
        masks = trainer.env.parts[0].seating.masks()
        chosen.append(masks.cumsum(axis=1)[range(8), actions] - 1)
        return step(actions)

    monkeypatch.setattr(trainer.env, "step", noting_slots)
    trainer.iterate(progress)
    monkeypatch.setattr(SlotDistribution, "sample", lambda *_: torch.tensor(chosen.pop(0)))
    stock.learn(128)
    assert torch.allclose(flat(trainer.network), flat(stock.policy.scorer), atol=1e-4)
    assert (flat(trainer.network) - flat(start)).abs().max() > 5e-3


def test_the_loss_and_its_logged_terms_follow_their_definitions():
    weights = {"value_weight": 0.7, "entropy": 0.1, "kl": 0.3}
    trainer = trainer_for("republic", epochs=4, learning_rate=0.02, negligible=0, **weights)
    scorer = trainer.network
    start = copy.deepcopy(trainer.network)
    batches = minibatches_of(trainer)
    trainer.iterate(0)
    batch = batches[0]
    choices = batch.likely.choices(batch._rollout.summaries)
    new, old = (
        Categorical(logits=each.distribution(choices).log_probs) for each in (scorer, start)
    )
    slots = batch._slots.long()
    ratio = (new.log_prob(slots) - old.log_prob(slots)).exp()
    assert ratio.min() < 0.8 < 1.2 < ratio.max()
    surrogate = torch.min(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages)
    terms = {
        "policy_loss": -surrogate,
        "value_loss": (scorer.values(choices.summaries).flatten() - batch.returns) ** 2,
        "entropy": new.entropy(),
        "reference_kl": kl_divergence(new, old),
        "approx_kl": ratio - 1 - ratio.log(),
        "clip_fraction": ((ratio - 1).abs() > 0.2).float(),
    }
    means = {name: term.mean().item() for name, term in terms.items()}
    loss = sum(trainer.model.loss(batch).values())
    logged = trainer._run.statistics.take(trainer.group)
    assert logged == pytest.approx(means, rel=1e-4, abs=2e-6)
    factors = {"policy_loss": 1, "value_loss": 0.7, "entropy": -0.1, "reference_kl": 0.3}
    total = sum(factor * means[name] for name, factor in factors.items())
    assert loss.item() == pytest.approx(total, abs=1e-4)


def test_each_epoch_takes_every_decision_once_in_a_new_order():
    trainer = trainer_for("republic", epochs=2, batch_size=32)
    batches = minibatches_of(trainer)
    trainer.iterate(0)
    assert [len(batch.returns) for batch in batches] == [32] * 8
    first, second = torch.cat([batch.returns for batch in batches]).view(2, 128).tolist()
    assert sorted(first) == sorted(second) == sorted(trainer.model.rollout_buffer.returns.flat)
    assert set(first[:32]) != set(second[:32])


def test_each_rollout_samples_with_its_own_random_numbers():
    trainer = trainer_for("republic", final_learning_rate=0)
    actions = []
    start = flat(trainer.network)
    for _ in range(2):
        trainer.begin()
        trainer.iterate(1)
        actions.append(trainer.model.rollout_buffer.actions.copy())
    assert torch.equal(flat(trainer.network), start)  # The same policy, on the same deals.
    assert (actions[0] != actions[1]).mean() > 0.5


def test_leaving_out_negligible_actions_keeps_the_gradient_and_drops_most_rows():
    gradients = []
    rows = []
    for negligible in (0, 0.002):
        trainer = trainer_for("republic", negligible=negligible, envs=64, batch_size=1024)
        with torch.no_grad():
            trainer.network.score[-1].weight.mul_(5000)
        trainer.league.current.set_weights(trainer.weights())
        model = trainer.model
        loss = trainer.model.loss
        model.loss = lambda batch, loss=loss: rows.append(len(batch.likely.rows)) or loss(batch)
        trainer.iterate(0)
        gradients.append(trainer.network.row.weight.grad.flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
    assert rows[1] < rows[0] / 2


@pytest.mark.parametrize("hidden", [[1], [32, 32], [50, 7, 33], [2048]])
def test_the_compiled_network_agrees_with_torch_and_samples_from_it(hidden):
    trainer = trainer_for("republic")
    seen = trainer.env.observation
    torch.manual_seed(0)
    scorer = Scorer(trainer.env.parts[0].seating.encoder.space(), None, hidden, hidden)
    with torch.no_grad():
        for weights in scorer.parameters():
            weights.add_(torch.randn_like(weights) / max(weights.shape[-1], 16) ** 0.5)
        tensors = {name: tensor.numpy() for name, tensor in scorer.state_dict().items()}
        rows, counts, summaries = map(torch.from_numpy, seen)
        choices = Choices(rows, summaries, *spread(counts), int(counts.max()))
        expected = scorer.distribution(choices).log_probs
    design = Design("republic", "scorer", {"hidden": hidden, "value_hidden": hidden}, {})
    network = flatten(checked(Weights(design, "features", tensors)).architecture, tensors, False)
    compiled = ScorerAgent("it", Weights(design, "features", tensors), 0).values_of(seen.summary)
    assert np.allclose(compiled, scorer.values(summaries).detach().flatten(), atol=1e-4)
    slots = np.empty(8, np.int64)
    found = np.empty(len(rows))
    drawn = np.zeros(choices.widest)
    for seed in range(1500):
        sample_packed(network, *seen, seed, slots, found)
        drawn[slots[0]] += 1 / 1500
    assert np.allclose(found, expected[choices.decision, choices.slot], atol=1e-4)
    assert np.allclose(drawn, expected[0].exp(), atol=0.04)
