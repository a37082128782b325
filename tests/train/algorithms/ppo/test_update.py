"""The optimiser, and filtering by advantage."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from hiddenranks.envs import InputError
from hiddenranks.train.algorithms.ppo.soap import Soap, side_shapes
from hiddenranks.train.recipe.loading import load_recipe
from planning import collect, linked_groups, trainer_of
from playing import TINY

pytestmark = pytest.mark.usefixtures("one_thread")


def fitted(make, correlated, steps=1000):
    """The squared error in the weights of a noisy linear fit to inputs of unequal spread."""
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(shape, generator=generator)

    turn = torch.linalg.qr(normal(12, 12))[0] if correlated else torch.eye(12)
    mix = torch.logspace(0, -2, 12).diag() @ turn
    right = torch.ones(6, 12) @ turn
    weights = torch.zeros(6, 12, requires_grad=True)
    optimizer = make([weights], lr=0.1, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / steps)
        optimizer.zero_grad()
        (normal(32, 12) @ mix @ (weights - right).T + normal(32, 6) / 30).square().mean().backward()
        optimizer.step()
    return (weights - right).square().mean().item()


def test_soap_is_not_slowed_by_correlated_inputs_as_adam_is():
    assert fitted(Soap, True) < fitted(torch.optim.Adam, True) / 10
    assert max(fitted(Soap, False), fitted(torch.optim.Adam, False)) < 0.001


@pytest.mark.parametrize("shape", [(5,), (1, 7), (4, 3, 2, 2), (600, 3)])
def test_soap_keeps_what_a_checkpoint_expects(shape):
    weights = torch.ones(shape, requires_grad=True)
    optimizer = Soap([weights], lr=0.01, fused=True)
    for _ in range(25):
        weights.grad = weights.detach().clone()
        optimizer.step()
    kept = {key: each.shape for key, each in optimizer.state[weights].items()}
    assert kept == {"step": (), "exp_avg": shape, "exp_avg_sq": shape} | side_shapes(weights)
    assert weights.square().mean() < 1


def test_workers_that_share_out_soaps_axes_take_the_steps_of_one_alone():
    def stepped(group):
        generator = torch.Generator().manual_seed(0)
        layers = [torch.zeros(shape, requires_grad=True) for shape in [(4, 9), (1, 5), (7, 3)]]
        optimizer = Soap(layers, lr=0.01, fused=True)
        optimizer.workers = group
        for _ in range(25):
            for weights in layers:
                weights.grad = torch.randn(weights.shape, generator=generator)
            optimizer.step()
        return [weights.tolist() for weights in layers]

    with linked_groups(3) as groups, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(stepped, groups)) == 3 * [stepped(Soap.workers)]


def first_batch(advantage_filter):
    changes = {"ppo": {"advantage_filter": advantage_filter}}
    trainer = trainer_of(load_recipe("republic", [TINY, changes], False))
    trainer.begin()
    collect(trainer)
    return next(trainer.model.minibatches())


def test_the_policy_learns_from_the_largest_advantages_and_the_values_from_all():
    whole = first_batch(advantage_filter=1)
    filtered = first_batch(advantage_filter=0.25)
    largest = whole.advantages.abs().sort().values[-len(whole.advantages) // 4 :]
    assert torch.equal(filtered.compact().advantages.abs().sort().values, largest)
    assert torch.equal(filtered.returns, whole.returns)


@pytest.mark.parametrize("network", ["scorer", "cards"])
def test_a_phase_has_a_bonus_of_its_own_for_its_entropy(network):
    ppo = {"phase_entropy": {"Dismiss": 3}, "negligible": 0}
    changes = {"ppo": ppo, "network": network, "algorithm": "mmd"}
    trainer = trainer_of(load_recipe("republic", [TINY, changes], False))
    trainer.begin()
    collect(trainer)
    (batch,) = next(trainer.model.minibatches()).parts
    dismissing = (batch.actions >= 324) & (batch.actions < 380)
    assert torch.equal(batch.phases == 1, dismissing)
    assert 0 < dismissing.sum() < len(batch)
    entropies = -(batch.logits.softmax(1) * batch.logits.log_softmax(1)).sum(1)
    wanted = -3 * (entropies * dismissing).mean()
    assert trainer.model.loss(batch)["phase_entropy"].item() == pytest.approx(
        wanted.item(), rel=1e-4
    )


def test_a_phase_that_the_game_lacks_is_refused():
    with pytest.raises(InputError, match=r"ppo\.phase_entropy: unknown phase 'place'"):
        load_recipe("republic", [{"ppo.phase_entropy.place": 1}], False)
