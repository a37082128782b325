"""SB3's callbacks, logger, spaces and `predict`, in a run."""

import csv
import json

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import (
    BaseCallback,
    CheckpointCallback,
    StopTrainingOnMaxEpisodes,
)
from stable_baselines3.common.logger import configure

from hiddenranks import agents
from hiddenranks.envs import InputError, republic_v0
from hiddenranks.eval import evaluate
from hiddenranks.train import PPO, SingleSeatVecEnv, resume, train
from hiddenranks.train.recipe.loading import load_recipe
from planning import StopAt, in_threads
from playing import TINY

SETTINGS = TINY | {"device": "cpu", "evaluation.anchors": ["greedy"], "evaluation.anchor_games": 8}


def run(out, callback, steps=512, **options):
    given = {"steps": steps, "settings": SETTINGS, "progress": False} | options
    return train("republic", out=out, callback=callback, **given)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


class Watching(BaseCallback):
    def __init__(self):
        super().__init__()
        self.events = []
        self.rows = []

    def _on_training_start(self):
        self.events.append("start")

    def _on_rollout_start(self):
        self.events.append("(")
        self.rows.append((dict(self.model.metrics), dict(self.logger.name_to_value)))

    def _on_step(self):
        self.events.append(self.num_timesteps)
        assert self.locals["rewards"].shape == self.locals["dones"].shape == (16,)
        self.logger.record_mean("mine/draw", torch.rand(()).item())
        return True

    def _on_rollout_end(self):
        self.events.append(")")
        assert self.logger.name_to_value["not there"] == 0
        self.logger.record("words", "no number")
        if self.num_timesteps == 384:
            self.logger.record("=late", torch.tensor(3.0))

    def _on_training_end(self):
        self.events.append("end")


def test_a_callback_hears_each_event_reads_the_metrics_and_logs_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks.train.runs.loop.CHECKPOINT_SECONDS", 0)
    watching = Watching()
    watched = run(tmp_path / "watched", [watching]).folder
    assert weights(watched) == weights(run(tmp_path / "alone", None).folder)
    rollouts = [["(", *range(at + 16, at + 129, 16), ")"] for at in range(0, 512, 128)]
    assert watching.events == ["start", *(each for events in rollouts for each in events), "end"]

    rows = rows_of(watched / "metrics.csv")
    assert list(rows[0])[-3:] == ["learning_rate", "mine/draw", "'=late"]
    assert [row["'=late"] for row in rows] == ["", "", "3", ""]
    assert watching.rows[0] == ({}, {})
    for row, (metrics, in_logger) in zip(rows, watching.rows[1:], strict=False):
        written = {key.lstrip("'"): float(cell) for key, cell in row.items() if cell}
        assert metrics == in_logger == pytest.approx(written, rel=1e-5, abs=0.01)
    assert watching.model.metrics["anchors/greedy"] == float(
        rows_of(watched / "anchors.csv")[-1]["score"]
    )


def test_sb3s_output_formats_get_every_row(tmp_path):
    class Logging(StopAt):
        def _on_training_start(self):
            self.model.set_logger(configure(str(tmp_path / "sb3"), ["csv", "json"]))

    callback = Logging(10**9)
    ours = rows_of(run(tmp_path / "run", callback).folder / "metrics.csv")
    callback.logger.close()
    lines = (tmp_path / "sb3/progress.json").read_text().splitlines()
    for theirs in (rows_of(tmp_path / "sb3/progress.csv"), map(json.loads, lines)):
        for row, logged in zip(ours, theirs, strict=True):
            for key in ("steps", "entropy", "value_loss"):
                assert float(logged[key]) == pytest.approx(float(row[key]), rel=1e-5)


def test_a_callback_stops_the_run_cleanly_and_resume_carries_it_on(tmp_path):
    stop = StopAt(150)
    stopped = run(tmp_path / "cut", stop)
    assert (stop.num_timesteps, stopped.steps, stopped.evaluation.games) == (160, 256, 8)
    assert [row["steps"] for row in stopped.anchors] == [256]
    assert resume(stopped.folder, progress=False, callback=StopAt(300)).steps == 384
    assert resume(stopped.folder, progress=False).steps == 512
    assert weights(stopped.folder) == weights(run(tmp_path / "whole", None).folder)


def test_sb3s_own_callbacks_work_and_their_files_load(tmp_path):
    games = SingleSeatVecEnv("republic", 2, "greedy", observation="features", seed=0)
    with pytest.warns(UserWarning, match="not of the same type"):
        result = run(
            tmp_path / "run",
            [
                CheckpointCallback(8, tmp_path / "saved"),
                MaskableEvalCallback(games, n_eval_episodes=2, eval_freq=8, warn=False, verbose=0),
                StopTrainingOnMaxEpisodes(1),
            ],
            steps=10**6,
            algorithm="mmd",
        )
    assert result.steps < 1024
    assert -1 <= float(rows_of(result.folder / "metrics.csv")[0]["eval/mean_reward"]) <= 1
    model = PPO.load(tmp_path / "saved/rl_model_128_steps.zip", games)
    assert type(model) is MaskablePPO
    assert evaluate("republic", model, "random", 4).games == 4
    assert model.learn(1).num_timesteps == 16


@pytest.mark.parametrize("network", ["scorer", "own_networks:Remembering"])
def test_the_model_has_the_games_spaces_and_predicts_as_its_agent_plays(network, tmp_path):
    callback = StopAt(10**9)
    run(tmp_path, callback, network=network)
    model = callback.model
    agent = agents.load(tmp_path, deterministic=True, allow_imports=True)
    kind = model.network.observation
    games = republic_v0.batch(8, seed=1, observation=kind, skip_forced=True)
    assert isinstance(model, MaskablePPO)
    assert model.observation_space == games.observation_space
    assert model.action_space == games.action_space
    seen = games.observe()
    actions, state = model.predict(seen, deterministic=True)
    assert np.array_equal(actions, agent.act_batch(games))
    assert (state is None) == (network == "scorer")
    one = {key: each[0] for key, each in seen.items()}
    assert {one["action_mask"][model.predict(one)[0]] for _ in range(20)} == {1}
    last = np.arange(384) == one["action_mask"].nonzero()[0][-1]
    assert model.predict(one, action_masks=last)[0] == last.argmax()
    with pytest.raises(InputError, match=f'observation="{kind}"'):
        model.predict(one["observation"])


def test_a_callbacks_own_exception_passes_through_and_a_bad_one_is_refused(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run(tmp_path / "run", lambda *_: 1 / 0)
    assert resume(tmp_path / "run", progress=False).steps == 512
    with pytest.raises(InputError, match="an instance of SB3's BaseCallback"):
        run(tmp_path / "other", StopAt)
    assert not (tmp_path / "other").exists()


class Annealing(BaseCallback):
    def _on_training_start(self):
        self.model.gamma = 0.9
        self.model.n_epochs = 3
        self.model.lr_schedule = lambda remaining: remaining / 1024
        self.model.clip_range = lambda _: 16 / self.num_timesteps

    def _on_rollout_start(self):
        self.model.weight /= 2

    def _on_step(self):
        self.model.gamma = 0.5
        return True

    def _on_rollout_end(self):
        self.model.ent_coef = self.num_timesteps / 1024
        next(self.model.network.parameters()).data.fill_(self.model.weight)


def updated_twice(callback, workers):
    """Each worker's learner."""
    algorithm = {"class": "own_algorithms:Noting", "options": {"weight": 1}}
    recipe = load_recipe("republic", [SETTINGS, {"workers": workers, "algorithm": algorithm}], True)

    def update_twice(leader):
        with leader.watched_by(callback):
            leader.iterate(0)
            leader.iterate(0.5)

    trainers, _ = in_threads(recipe, update_twice)
    return [trainer.model for trainer in trainers]


@pytest.mark.usefixtures("one_thread")
def test_what_a_callback_sets_holds_in_every_worker():
    leader, follower = updated_twice(Annealing(), workers=2)
    assert leader.noted == follower.noted
    assert follower.noted == {
        "weight": [1 / 2, 1 / 4],
        "ent_coef": [1 / 8, 1 / 4],
        "n_epochs": [3, 3],
        "learning_rate": [1 / 1024, 1 / 2048],
        "clip_range": [1 / 8, 1 / 16],
        "gamma": [0.9, 0.5],
        "first_layer": [1 / 2, 1 / 4],
    }
    assert leader.best_return != follower.best_return  # No callback has set it.


class BonusEachStep(BaseCallback):
    def _on_step(self):
        self.locals["rewards"] += 100
        return True


class BonusAtTheEnd(BaseCallback):
    def _on_step(self):
        return True

    def _on_rollout_end(self):
        self.model.rollout_buffer.returns = self.model.rollout_buffer.returns + 100


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("bonus", [BonusEachStep, BonusAtTheEnd])
def test_a_callback_may_change_the_rollout_only_if_it_sees_all_the_games(bonus):
    (alone,) = updated_twice(bonus(), workers=1)
    assert alone.best_return > 90
    with pytest.raises(InputError, match="only the first worker's games"):
        updated_twice(bonus(), workers=2)
