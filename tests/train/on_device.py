"""All that a user does on an accelerator.

`test_devices.py` runs this on a pretend one, and `make test-gpu` on the one that DEVICE names.
"""

import csv
import json
import os

import numpy as np
import pytest
import torch

from hiddenranks import agents
from hiddenranks.eval import evaluate
from hiddenranks.train import PPO, imitate, learn_beliefs, resume, train
from planning import StopAt
from playing import MODULES, TINY

DEVICE = os.environ["DEVICE"]
KIND = torch.device(DEVICE).type
SETTINGS = TINY | {"device": DEVICE, "evaluation": {"games": 4, "anchors": []}}


class Noisy(PPO):
    """It draws on the device's generator."""

    def loss(self, batch):
        noise = torch.randn_like(batch.values)
        return super().loss(batch) | {"noise": (noise * batch.values).mean()}


class Drawing(StopAt):
    def _on_step(self):
        torch.rand(3, device=self.model.device)
        return super()._on_step()


def run(recipe, out, steps=256, settings=None, **options):
    settings = SETTINGS | (settings or {})
    return train(recipe, steps=steps, out=out, settings=settings, progress=False, **options).folder


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def metrics(folder):
    return list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))


def device_of(folder):
    return torch.device(json.loads((folder / "run.json").read_text())["device"])


@pytest.mark.parametrize(
    ("recipe", "network", "settings"),
    [
        ("republic", "scorer", {"ppo.optimizer": "soap", "ppo.kl": 0.1, "algorithm": "mmd"}),
        ("republic-league", "recurrent", {"league.snapshot_every": 1, "league.all_seats": True}),
        ("republic", "cards", {"ppo.advantage_filter": 0.5}),
        ("junqi-planes", "relational", {"network.critic": "state"}),
        ("junqi", "conv", {"network.options": {"width": 4, "depth": 1}}),
    ],
)
def test_every_network_trains_there_and_plays_as_on_the_processor(
    recipe, network, settings, tmp_path
):
    folder = run(recipe, tmp_path, network=network, settings=settings)
    assert device_of(folder).type == KIND
    assert any(float(row["approx_kl"]) > 1e-7 for row in metrics(folder))
    game = recipe.partition("-")[0]
    games = MODULES[game].batch(8, seed=0)
    at_home = agents.load(folder)
    there = agents.load(at_home.network().to(DEVICE))
    assert np.allclose(there.policy(games), at_home.policy(games), atol=1e-3)


def test_a_resumed_run_draws_what_it_would_have_drawn(tmp_path):
    options = {"network": "recurrent", "algorithm": Noisy, "steps": 384}
    whole = run("republic", tmp_path / "whole", **options)
    module = getattr(torch, KIND)
    module.manual_seed(123)
    before = module.get_rng_state(DEVICE)
    cut = run("republic", tmp_path / "cut", callback=Drawing(128), **options)
    assert torch.equal(module.get_rng_state(DEVICE), before)
    assert weights(cut) != weights(whole)
    resume(cut, progress=False, allow_imports=True)
    assert weights(cut) == weights(whole)


def test_a_run_moves_between_the_device_and_the_processor(tmp_path):
    run("republic", tmp_path, network="cards", steps=128, settings={"ppo.optimizer": "soap"})
    for steps, device in ((256, "cpu"), (384, DEVICE)):
        assert resume(tmp_path, steps=steps, settings={"device": device}).steps == steps
        assert device_of(tmp_path).type == torch.device(device).type


def test_each_of_two_workers_takes_its_own_card(tmp_path):
    class Telling(PPO):
        def train(self):
            super().train()
            self.logger.record("card", self.mean_over_workers(self.device.index))

    folder = run("republic", tmp_path, network="recurrent", algorithm=Telling, workers=2)
    has_two = KIND == DEVICE and getattr(torch, KIND).device_count() > 1
    assert float(metrics(folder)[-1]["card"]) == (0.5 if has_two else device_of(folder).index)


@pytest.mark.parametrize("network", ["scorer", "recurrent"])
def test_a_network_imitates_there(network, tmp_path):
    settings = {"device": DEVICE}
    clone = imitate(
        "republic", "greedy", network=network, steps=3000, out=tmp_path, settings=settings
    )
    assert device_of(tmp_path).type == KIND
    assert clone.agreement > clone.chance


def test_beliefs_are_learned_there(tmp_path):
    learned = learn_beliefs(
        "republic", "greedy", games=16, folder=tmp_path, settings={"device": DEVICE}
    )
    assert device_of(tmp_path).type == KIND
    assert np.isfinite(learned.log_loss)


def test_a_network_is_evaluated_and_searched_with_where_it_lives():
    network = agents.load("pretrained").network("republic").to(DEVICE)
    assert evaluate("republic", network, "random", 40, seed=0).score > 0.5
    searcher = agents.Lookahead(network, worlds=4)
    assert evaluate("republic", searcher, "random", 4, seed=0).games == 4
    assert next(network.parameters()).device.type == KIND


if KIND == "pretend":

    @pytest.mark.parametrize(
        "mistake",
        [
            lambda there: there + torch.ones(2, 2),
            lambda there: there @ there.to("pretend:1"),
            lambda there: torch.ones(2, 2)[there.long()],
            lambda there: there.numpy(),
            lambda there: there.double(),
            lambda there: torch.nn.functional.adaptive_max_pool2d(there[None], 1),
        ],
    )
    def test_the_pretend_accelerator_refuses_what_a_card_would(mistake):
        there = torch.ones(2, 2, device=DEVICE)
        assert (there @ there).sum().item() == 8
        with pytest.raises((RuntimeError, TypeError)):
            mistake(there)
