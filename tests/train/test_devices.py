"""Choosing a device, and using one that is only pretended."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from hiddenranks._jobs import backends
from hiddenranks._jobs.job import Context, Job
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks._jobs.processes import LocalPool
from hiddenranks.envs import InputError
from hiddenranks.train import devices
from hiddenranks.train.algorithms.ppo.critic import StateCritic
from hiddenranks.train.devices import pick_device
from hiddenranks.train.recipe.loading import load_recipe


def test_all_that_a_user_does_works_on_a_pretend_accelerator():
    """In a process of its own, since torch cannot forget a device."""
    line = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*line, Path(__file__).with_name("on_device.py")],
        env=os.environ | {"DEVICE": "pretend"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "skipped" not in done.stdout


def recipe(device, network="cards"):
    return load_recipe("republic", [{"device": device, "network": {"class": network}}], False)


@pytest.fixture
def three_cards(monkeypatch):
    """Torch counts them, and has no code for the last."""
    ones = torch.ones

    def ones_on(*shape, device):
        if device == "cuda:2":
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with more.")
        return ones(*shape)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch, "ones", ones_on)
    devices._fault_of.cache_clear()
    yield
    devices._fault_of.cache_clear()


@pytest.mark.usefixtures("three_cards")
def test_workers_take_the_cards_in_turn_unless_one_is_named():
    assert [pick_device(recipe("auto"), rank) for rank in (0, 1, 3)] == [
        "cuda:0",
        "cuda:1",
        "cuda:0",
    ]
    assert pick_device(recipe(" CUDA"), 1) == pick_device(recipe("cuda:1"), 0) == "cuda:1"
    assert pick_device(recipe("cuda:0"), 1) == "cuda:0"
    with pytest.raises(InputError, match="choose from: auto, cpu, cuda:0, cuda:1, cuda:2"):
        pick_device(recipe("cuda:3"))


@pytest.mark.usefixtures("three_cards")
@pytest.mark.parametrize("network", ["scorer", "Scorer_v1"])
def test_the_scorer_takes_a_card_only_on_request(network):
    assert pick_device(recipe("auto", network)) == "cpu"
    assert pick_device(recipe("cuda", network)) == "cuda:0"


@pytest.mark.usefixtures("three_cards")
def test_a_card_that_fails_its_first_operation_is_not_trusted(capsys):
    assert pick_device(recipe("auto"), 2) == "cpu"
    assert "so the processor is used: CUDA error: no kernel image" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"cuda:2 cannot run this build of torch: .* available$"):
        pick_device(recipe("cuda"), 2)


@pytest.mark.parametrize("name", ["gpu", "nn", "cpu:0", "cuda:", "cuda:-1", "cuda:01", "meta", ""])
def test_what_is_no_device_is_refused_with_the_recipe(name):
    with pytest.raises(InputError, match="device must be auto, cpu, or a card"):
        recipe(name)


def test_the_runs_of_a_pool_do_not_share_cards(tmp_path):
    def local_ranks(context, argument):
        return bytes(ProcessGroup(rank, 2).local_rank for rank in range(2))

    pool = LocalPool(Context(None), 2)
    ended = []
    try:
        for _ in range(2):
            pool.submit(Job("run", local_ranks, None, tmp_path, 1))
        while len(ended) < 2:
            ended += pool.wait()
    finally:
        pool.close()
    assert sorted(list(outcome) for _, outcome in ended) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("workers", "suits"),
    [
        ([("a", "cuda:0"), ("a", "cuda:1"), ("b", "cuda:0")], True),
        ([("a", "cuda:0"), ("a", "cuda:0")], False),
        ([("a", "cuda:0"), ("b", "cpu")], False),
    ],
)
def test_nccl_is_for_workers_that_each_have_a_card(workers, suits, monkeypatch):
    monkeypatch.setattr(backends.dist, "is_nccl_available", lambda: True)
    assert backends.suits_nccl(workers) is suits


@pytest.mark.parametrize("columns", [5, 10, 15, 30])
def test_the_critic_pools_as_its_stored_weights_expect(columns):
    space = type("Space", (), {"shape": (4, 12, columns)})
    layers = StateCritic(space).layers
    below = layers[:4](torch.rand(3, *space.shape, generator=torch.Generator().manual_seed(0)))
    assert torch.allclose(layers[4](below), torch.nn.AdaptiveAvgPool2d(2)(below), atol=1e-6)
