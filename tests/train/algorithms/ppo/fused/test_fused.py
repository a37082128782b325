"""The update's kernels, against torch's own operations."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks.train import PPO
from hiddenranks.train.algorithms.ppo import packed
from hiddenranks.train.algorithms.ppo.fused.batch import FusedBatch, can_fuse
from hiddenranks.train.algorithms.ppo.packed_batch import PackedBatch
from hiddenranks.train.recipe.loading import load_recipe
from planning import collect, trainer_of

pytestmark = pytest.mark.usefixtures("one_thread")

SMALL = {"envs": 13, "rollout_steps": 17, "batch_size": 1000, "epochs": 1, "kl": 0.3}


def trainer_for(game="republic", **changes):
    base = {"device": "cpu", "opponents": {"greedy": 1}, "ppo": SMALL}
    trainer = trainer_of(load_recipe(game, [base, changes], True))
    trainer.begin()
    return trainer


def shake(network, seed):
    """A new network's logits are all alike."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weights in network.parameters():
            noise = torch.randn(weights.shape, generator=generator)
            weights.add_(noise / max(weights.shape[-1], 16) ** 0.5)


def both_batches(trainer):
    """One minibatch, fused and plain, for a network that has moved since it played."""
    shake(trainer.network, 0)
    trainer.league.current.set_weights(trainer.weights())
    collect(trainer)
    shake(trainer.network, 1)
    batches = []
    for fuses in (True, False):
        trainer.collector._may_fuse = fuses
        torch.manual_seed(0)
        batches.append(next(trainer.model.minibatches()))
    assert list(map(type, batches)) == [FusedBatch, PackedBatch]
    return batches


def assert_close(fused, plain):
    for ours, torchs in zip(fused, plain, strict=True):
        assert torch.allclose(ours, torchs, rtol=1e-3, atol=1e-4 * torchs.abs().max().item() + 1e-6)


def terms_and_gradients(trainer, batch):
    terms = trainer.model.loss(batch)
    gradients = torch.autograd.grad(sum(terms.values()), list(trainer.network.parameters()))
    return [*terms.values(), *gradients]


layers = st.lists(st.sampled_from([1, 7, 16, 33, 64, 130]), min_size=1, max_size=3)


@settings(max_examples=8)
@given(layers, layers, st.sampled_from([0.25, 1]), st.sampled_from([0, 0.02]), st.booleans())
def test_the_loss_and_its_gradients_are_torchs(hidden, value_hidden, kept, negligible, all_seats):
    trainer = trainer_for(
        network={"hidden": hidden, "value_hidden": value_hidden},
        ppo={"advantage_filter": kept, "negligible": negligible},
        league={"current": 1, "all_seats": all_seats},
    )
    assert_close(*(terms_and_gradients(trainer, each) for each in both_batches(trainer)))


def test_so_are_they_for_the_experts_recipe(game):
    trainer = trainer_for(f"{game}-expert")
    fused, plain = (terms_and_gradients(trainer, each) for each in both_batches(trainer))
    assert all(each.abs().max() > 0 for each in plain[:-1])
    assert_close(fused, plain)


def test_so_are_they_with_a_bonus_for_the_entropy_of_one_phase():
    trainer = trainer_for(ppo={"phase_entropy": {"dismiss": 3}, "advantage_filter": 0.5})
    assert_close(*(terms_and_gradients(trainer, each) for each in both_batches(trainer)))


@pytest.mark.parametrize("what", ["ent_coef", "vf_coef", "advantages", "returns"])
def test_a_gradient_reaches_a_weight_or_a_target_that_an_algorithm_learns(what):
    trainer = trainer_for()
    scale = torch.tensor(0.5, requires_grad=True)
    found = []
    for batch in both_batches(trainer):
        if hasattr(batch, what):
            setattr(batch, what, scale * getattr(batch, what))
        else:
            setattr(trainer.model, what, scale)
        found.append(torch.autograd.grad(sum(trainer.model.loss(batch).values()), scale))
    assert found[1][0] != 0
    assert_close(*found)


def test_a_loss_may_assign_targets_and_change_or_drop_the_stock_terms():
    trainer = trainer_for(league={"current": 1, "all_seats": True})
    found = []
    for batch in both_batches(trainer):
        batch.advantages = batch.advantages.sign()
        batch.returns = 1 - batch.returns
        terms = trainer.model.loss(batch)
        terms["entropy"] *= 30
        del terms["value"]
        found.append(torch.autograd.grad(sum(terms.values()), list(trainer.network.parameters())))
    assert_close(*found)


def test_the_policy_and_the_values_can_each_have_a_backward_pass_of_their_own():
    trainer = trainer_for()
    scorer = trainer.network
    for batch in both_batches(trainer):
        scorer.zero_grad()
        terms = trainer.model.loss(batch)
        terms["policy"].backward()
        assert scorer.summary.weight.grad is None
        terms["value"].backward()
        assert scorer.summary.weight.grad.any()


def test_a_term_keeps_the_targets_that_it_was_worked_out_from():
    trainer = trainer_for()
    found = []
    for batch in both_batches(trainer):
        term = trainer.model.loss(batch)["policy"]
        batch.advantages = -batch.advantages
        found.append(torch.autograd.grad(term, trainer.network.row.weight, create_graph=True))
    assert_close(*found)


def test_a_loss_may_read_every_logit_and_take_a_gradient_of_a_gradient():
    trainer = trainer_for(algorithm={"class": "mmd"}, ppo={"advantage_filter": 0.5})
    parameters = list(trainer.network.parameters())
    teacher = copy.deepcopy(trainer.network)
    found = []
    for batch in both_batches(trainer):
        imitating = (batch.logits_of(teacher).softmax(1) * batch.logits.log_softmax(1)).mean()
        loss = imitating + sum(PPO.loss(trainer.model, batch).values())
        first = torch.autograd.grad(loss, parameters, create_graph=True)
        penalty = sum(each.square().sum() for each in first)
        found.append([imitating, *first, *torch.autograd.grad(penalty, parameters)])
    assert_close(*found)


@pytest.mark.parametrize(
    "change",
    [
        lambda scorer: scorer.row.register_forward_hook(lambda *_: None),
        lambda scorer: scorer.score.__setitem__(0, torch.nn.Tanh()),
        lambda scorer: scorer.score.insert(0, torch.nn.ReLU()),
        lambda scorer: scorer.value.__setitem__(0, torch.nn.Linear(64, 64)),
        lambda scorer: torch.nn.utils.parametrizations.weight_norm(scorer.row),
        lambda scorer: setattr(scorer.summary, "bias", None),
        lambda scorer: scorer.double(),
    ],
)
def test_a_scorer_that_an_algorithm_has_changed_is_left_to_torch(change):
    scorer = trainer_for().network
    assert can_fuse(scorer)
    change(scorer)
    assert not can_fuse(scorer)


def test_a_whole_update_is_the_plain_one(monkeypatch):
    def learned():
        trainer = trainer_for(ppo={"batch_size": 64, "epochs": 2})
        start = torch.nn.utils.parameters_to_vector(trainer.network.parameters()).detach()
        row = trainer.iterate(0)
        return row, torch.nn.utils.parameters_to_vector(trainer.network.parameters()) - start

    fused_row, fused = learned()
    monkeypatch.setattr(packed, "can_fuse", lambda scorer: False)
    plain_row, plain = learned()
    assert fused_row == pytest.approx(plain_row, rel=1e-3, abs=1e-5)
    assert (fused - plain).norm() < 0.01 * plain.norm()
