"""One run, spread over several processes."""

import contextlib
import gc
import json
import signal
import subprocess
import sys
import threading
import time
import weakref
from multiprocessing import Pipe

import loky
import numpy as np
import psutil
import pytest
import torch

from hiddenranks._jobs.backends import in_file
from hiddenranks._jobs.local_group import start_group
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.spec import Parser
from hiddenranks.envs import AgentError, InputError, WorkerError
from hiddenranks.train import resume, train
from hiddenranks.train.algorithms.ppo import optimizers
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.runs import loop, workers
from hiddenranks.train.runs.starting import plan_run
from hiddenranks.train.trainer import Trainer
from own_agents import Seeded
from own_networks import Awkward, Remembering
from planning import in_threads, trainer_of
from playing import TINY

pytestmark = pytest.mark.usefixtures("one_thread")

QUIET = TINY | {"device": "cpu", "evaluation": {"games": 0, "anchors": []}}


def run(recipe, out, steps=512, **options):
    settings = QUIET | options.pop("settings", {})
    return train(recipe, steps=steps, out=out, settings=settings, progress=False, **options)


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def followers(process=None):
    children = (process or psutil.Process()).children()
    return [each for each in children if "popen_loky" in " ".join(each.cmdline())]


def test_workers_share_out_the_very_games_that_one_would_play():
    changes = QUIET | {"ppo": {"envs": 17}}
    alone = trainer_of(load_recipe("republic-league", [changes], False))
    alone.begin()
    recipe = load_recipe("republic-league", [changes, {"workers": 3}], False)
    trainers, _ = in_threads(recipe, lambda leader: None)
    for rank, trainer in enumerate(trainers):
        for field in ("deck", "actor", "legal", "episode"):
            mine, whole = (
                np.concatenate([part.seating.states[field] for part in each.env.parts])
                for each in (trainer, alone)
            )
            assert np.array_equal(mine, whole[rank::3])


def test_workers_step_on_the_mean_gradient_and_keep_one_league(monkeypatch):
    own = {}
    average = optimizers.average_and_clip

    def gradient(model):
        return torch.cat([each.grad.flatten() for each in model.policy.parameters()])

    def watched(group, parameters, max_norm):
        own[group.rank] = torch.cat([each.grad.flatten() for each in parameters])
        return average(group, parameters, max_norm)

    monkeypatch.setattr(optimizers, "average_and_clip", watched)
    changes = {
        "workers": 3,
        "ppo": {"envs": 24, "rollout_steps": 32, "batch_size": 256, "max_grad_norm": 1000},
        "league": {"snapshot_every": 1, "all_seats": True},
    }
    recipe = load_recipe("republic-league", [QUIET, changes], False)
    trainers, rows = in_threads(recipe, lambda leader: [leader.iterate(0) for _ in range(2)])
    leader = trainers[0]
    assert not torch.allclose(own[0], own[1], atol=1e-3)
    assert leader.steps == 2 * 24 * 32
    assert rows[1]["games"] == sum(each.model.rollout_buffer.done.sum() for each in trainers) > 0
    assert len(leader.league.members()) == 3
    for trainer in trainers:
        assert torch.allclose(gradient(trainer.model), sum(own.values()) / 3, atol=1e-6)
        assert trainer.league.members() == leader.league.members()


@pytest.fixture(scope="module")
def spare_process():
    executor = loky.ProcessPoolExecutor(1)
    yield executor
    executor.shutdown(kill_workers=True)


@pytest.fixture
def warm_follower(spare_process, monkeypatch, tmp_path_factory):
    """Runs of two workers reuse one follower, since each new one takes seconds to import torch."""

    @contextlib.contextmanager
    def start_warm_group(size, follow):
        ours, theirs = Pipe()
        store = str(tmp_path_factory.mktemp("store") / "store")
        following = spare_process.submit(
            lambda pipe: follow(ProcessGroup(1, size, [pipe], in_file(store, size))), theirs
        )
        following.add_done_callback(lambda _: theirs.close())
        with ours:
            yield ProcessGroup(0, size, [ours], in_file(store, size))

    monkeypatch.setattr(workers, "start_group", start_warm_group)


@pytest.mark.usefixtures("warm_follower")
@pytest.mark.parametrize(
    ("network", "signal_all"), [("scorer", False), (Awkward, True), (Remembering, False)]
)
def test_the_same_workers_give_the_same_weights_even_if_interrupted(
    network, signal_all, tmp_path, monkeypatch
):
    """With `signal_all` every process is signalled, as a terminal or a scheduler would."""
    whole = run("republic", tmp_path / "whole", network=network, workers=2)
    iterate = Trainer.iterate
    before = followers()

    def interrupted(self, progress):
        if self.steps == 128:
            if signal_all:
                (follower,) = set(followers()) - set(before)
                follower.send_signal(signal.SIGINT)
                follower.terminate()
            signal.raise_signal(signal.SIGTERM)
        return iterate(self, progress)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "iterate", interrupted)
        if signal_all:
            patch.setattr(workers, "start_group", start_group)
        with pytest.raises(KeyboardInterrupt, match="at step 256"):
            run("republic", tmp_path / "cut", network=network, workers=2)
    assert resume(tmp_path / "cut", progress=False, allow_imports=True).steps == 512
    assert weights(tmp_path / "cut") == weights(whole.folder)


def test_a_run_frees_the_one_before_it(tmp_path, monkeypatch):
    trainers = []
    begin = Trainer.begin
    monkeypatch.setattr(
        Trainer, "begin", lambda self: trainers.append(weakref.ref(self)) or begin(self)
    )
    gc.disable()
    try:
        for name in "ab":
            run("republic", tmp_path / name, steps=128)
    finally:
        gc.enable()
    assert trainers[0]() is None


def test_a_lost_worker_stops_the_run_and_fewer_can_finish_it(tmp_path, monkeypatch, cli):
    iterate = Trainer.iterate
    before = followers()

    def losing(self, progress):
        if self.steps == 256:
            (follower,) = set(followers()) - set(before)
            follower.kill()
        return iterate(self, progress)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(WorkerError, match="process was killed"):  # noqa: PT012
        patch.setattr(Trainer, "iterate", losing)
        run("republic", tmp_path / "run", workers=2)
    assert json.loads((tmp_path / "run/run.json").read_text())["steps"] == 256
    assert followers() == before
    status, out, _ = cli("train --resume run --workers 1 --json")
    assert (status, json.loads(out)["steps"]) == (0, 512)


def test_an_error_in_a_follower_is_the_runs_error(tmp_path):
    class Homesick:
        home = psutil.Process().pid

        def reseed(self, seed):
            pass

        def act(self, env):
            assert psutil.Process().pid == self.home, "far from home"
            return env.observe(env.agent_selection)["action_mask"].argmax()

    with pytest.raises(AgentError, match="far from home"):
        run("republic", tmp_path / "run", workers=2, settings={"opponents": {Homesick(): 1}})
    stuck = Homesick()
    stuck.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to other workers"):
        run("republic", tmp_path / "unsent", workers=2, settings={"opponents": {stuck: 1}})
    assert not (tmp_path / "unsent").exists()


def test_killing_the_leader_leaves_no_process(tmp_path):
    line = f"-m hiddenranks train republic --workers 2 --minutes 5 --out {tmp_path}"
    with subprocess.Popen([sys.executable, *line.split()]) as leader:
        while not (tmp_path / "run.json").exists():
            assert leader.poll() is None
            time.sleep(0.1)
        children = psutil.Process(leader.pid).children()
        assert len(followers(psutil.Process(leader.pid))) == 1
        leader.kill()
    _, alive = psutil.wait_procs(children, 5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (0, "workers must be a whole number from 1"),
        (5, "twice as many ppo.envs"),
        (True, "workers"),
    ],
)
def test_a_bad_number_of_workers_is_refused(count, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run("republic", tmp_path, workers=count, settings={"ppo": {"envs": 8}})


def test_an_opponent_that_cannot_be_reseeded_keeps_the_run_on_one_worker(tmp_path, capsys):
    run("republic", tmp_path, workers=2, settings={"opponents": {Seeded(): 1}})
    assert "the run has one worker" in capsys.readouterr().err
    assert load_recipe(tmp_path / "config.toml", [], False).workers == 1


def test_each_worker_gives_a_users_opponent_a_seed_of_its_own():
    changes = {"opponents": {"own_agents:Seeded": 1}}
    plan = plan_run("republic", [changes], Parser(allow_imports=False))
    draws = {plan.opponent("own_agents:Seeded", rank).dice.random() for rank in range(3)}
    assert len(draws) == 3
