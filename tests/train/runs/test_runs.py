import csv
import json
import os
import shutil
import signal
import tomllib
from pathlib import Path

import pytest
import torch

from hiddenranks import agents
from hiddenranks._common.folders import unused
from hiddenranks.envs import FolderLockedError, InputError
from hiddenranks.eval import evaluate
from hiddenranks.train import resume, train
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.runs import loop
from hiddenranks.train.runs.folder import RunFolder
from hiddenranks.train.trainer import Trainer
from playing import TINY

SETTINGS = TINY | {"device": "cpu"}


def run(game, out, steps=1024, **options):
    return train(game, steps=steps, out=out, **{"settings": SETTINGS, "progress": False} | options)


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def after_iteration(monkeypatch, steps, event):
    iterate = Trainer.iterate

    def watched(self, progress):
        measured = iterate(self, progress)
        if self.steps == steps:
            event()
        return measured

    monkeypatch.setattr(Trainer, "iterate", watched)


def test_ppo_learns_and_sees_losses(tmp_path, monkeypatch, trained):
    final_rewards, step_wait = [], RolloutEnv.step_wait

    def watched(self):
        seen, rewards, done, infos = step_wait(self)
        final_rewards.extend(rewards[done])
        return seen, rewards, done, infos

    monkeypatch.setattr(RolloutEnv, "step_wait", watched)
    settings = {"ppo": {"envs": 128, "batch_size": 256}, "evaluation": {"games": 1000}}
    learned = run("republic", tmp_path, steps=60_000, settings=settings).evaluation
    assert evaluate("republic", trained("republic"), "greedy", 200).high < 0.1
    assert learned.low > 0.27
    assert sum(reward < 0 for reward in final_rewards) > len(final_rewards) / 2
    assert max(final_rewards) > 0.5


def test_a_run_folder_holds_what_reproduces_it(game, trained):
    folder = trained(game)
    config = tomllib.loads((folder / "config.toml").read_text())
    about = json.loads((folder / "run.json").read_text())
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    assert (config["format"], config["game"], config["steps"], config["ppo"]["envs"]) == (
        1,
        game,
        512,
        16,
    )
    assert (about["format"], about["seed"], about["steps"]) == (1, 0, 512)
    assert {"hiddenranks", "python", "torch", "numba"} <= about["versions"].keys()
    assert about["evaluation"]["score"] == evaluate(game, folder, "greedy", 8).score
    assert [int(row["steps"]) for row in rows] == [128, 256, 384, 512]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_same_seed_and_steps_give_the_same_weights(game, tmp_path):
    before = torch.get_rng_state()
    first = run(game, tmp_path / "a").folder
    assert torch.equal(before, torch.get_rng_state())
    assert weights(first) == weights(
        train(first / "config.toml", out=tmp_path / "b", progress=False).folder
    )
    assert weights(first) != weights(run(game, tmp_path / "c", seed=1).folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_resumes_to_the_very_same_weights(game, tmp_path, monkeypatch, number):
    whole, handler = run(game, tmp_path / "whole").folder, signal.getsignal(number)
    after_iteration(monkeypatch, 640, lambda: signal.raise_signal(number))
    with pytest.raises(KeyboardInterrupt, match=r"saved at step 640.*--resume"):
        run(game, tmp_path / "cut")
    assert signal.getsignal(number) == handler
    assert resume(tmp_path / "cut", progress=False).steps == 1024
    assert weights(tmp_path / "cut") == weights(whole)


def test_a_crash_loses_only_the_time_since_the_last_checkpoint(tmp_path, monkeypatch):
    whole = run("republic", tmp_path / "whole").folder
    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        after_iteration(patch, 640, lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run("republic", tmp_path / "cut")
    assert json.loads((tmp_path / "cut" / "run.json").read_text())["steps"] == 512
    assert weights(resume(tmp_path / "cut", progress=False).folder) == weights(whole)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    RunFolder(tmp_path).write("file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        RunFolder(tmp_path).write("file", b"new")
    assert contents(tmp_path) == {"file": b"old"}


def test_a_finished_run_goes_further_only_with_a_larger_total(trained, tmp_path):
    folder = shutil.copytree(trained("republic"), tmp_path / "run")
    assert resume(folder, progress=False).steps == 512
    assert weights(folder) == weights(trained("republic"))
    with pytest.raises(InputError, match="already trained for 512 steps"):
        resume(folder, steps=256)
    assert resume(folder, steps=768, progress=False).steps == 768
    assert tomllib.loads((folder / "config.toml").read_text())["steps"] == 768


def test_nothing_is_ever_overwritten(trained, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for folder, message in (
        (trained("republic"), "already holds a run"),
        (tmp_path, "not an empty folder"),
    ):
        before = contents(folder)
        with pytest.raises(InputError, match=message):
            run("republic", folder)
        assert contents(folder) == before


def test_default_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({unused("republic") for _ in range(3)}) == 3


def test_two_processes_cannot_share_a_run(trained):
    with (
        RunFolder(trained("republic")).locked(),
        pytest.raises(FolderLockedError, match="another process"),
    ):
        resume(trained("republic"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponents": {"hider": 1}}, "plays only junqi"),
        ({"evaluation": {"opponent": "gready"}}, "did you mean 'greedy'"),
        ({"opponents": {"greedy": 0}}, "weight above 0"),
        ({"evaluation": {"anchors": ["hider"]}}, "plays only junqi"),
        ({"opponents": {"builtins:object": 1}}, "has no act"),
        ({"format": 7}, "format is 7"),
        ({"variants": [{"rules": {"num_players": 9}}]}, r"variants\[0\].rules: num_players"),
        ({"device": "tpu"}, "device must be auto, cpu, or a card"),
        ({"device": "cuda:99"}, "'cuda:99' is not available here; choose from: auto, cpu"),
    ],
)
def test_a_refused_run_leaves_no_folder(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        run("republic", tmp_path / "run", settings=settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "edit", [("envs = 16", "envs = 32"), ("seed = 0", "seed = 1"), ("players = 4", "players = 5")]
)
def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(trained, tmp_path, edit):
    folder = shutil.copytree(trained("republic"), tmp_path / "run")
    config = folder / "config.toml"
    config.write_text(config.read_text().replace(*edit))
    before = contents(folder)
    with pytest.raises(InputError, match=r"does not fit config\.toml"):
        resume(folder)
    assert contents(folder) == before


def test_an_earlier_run_can_be_an_opponent(trained, tmp_path):
    settings = SETTINGS | {"opponents": {trained("republic"): 1, "greedy": 1}}
    assert run("republic", tmp_path / "first", steps=256, settings=settings).steps == 256
    # Training is repeatable, so equal weights mean that the opponents played alike.
    strong = shutil.copytree(trained("republic"), tmp_path / "strong")
    shipped = Path(agents.__file__).parent / "republic" / "weights" / "pretrained.safetensors"
    shutil.copy(shipped, strong / "weights.safetensors")
    for out, opponent in (("by path", strong), ("by name", "pretrained")):
        settings = SETTINGS | {"opponents": {opponent: 1, "greedy": 1}}
        run("republic", tmp_path / out, steps=256, settings=settings)
    assert weights(tmp_path / "by path") == weights(tmp_path / "by name")
    assert weights(tmp_path / "by path") != weights(tmp_path / "first")
