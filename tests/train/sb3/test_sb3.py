"""The vector environment and the policy, against sb3-contrib's own parts."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from hiddenranks.envs import InputError
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv

pytestmark = pytest.mark.usefixtures("one_thread")


def model_for(game, **options):
    env = SingleSeatVecEnv(game, 8, observation="features")
    return MaskablePPO(
        ScoringPolicy, env, n_steps=16, batch_size=128, seed=0, device="cpu", **options
    )


def test_shaping_adds_the_change_in_lead_and_stays_out_of_scores(game):
    plain, shaped = (SingleSeatVecEnv(game, 4, seed=0, shaping=shaping) for shaping in (0, 0.5))
    first = plain.reset()
    _ = shaped.reset()
    kept = first["observation"].copy()
    bonuses = []
    finished = 0
    while finished < 4:
        actions = plain.action_masks().argmax(axis=1)
        _, rewards, done, infos = plain.step(actions)
        _, more, _, shaped_infos = shaped.step(actions)
        bonuses += (2 * (more - rewards)).tolist()
        assert not rewards[~done].any()
        for index in np.flatnonzero(done):
            finished += 1
            assert shaped_infos[index]["episode"]["r"] == rewards[index]
            assert shaped_infos[index]["score"] == infos[index]["score"]
            assert not infos[index]["terminal_observation"]["action_mask"].any()
    assert np.allclose(bonuses, np.round(bonuses), atol=1e-4)
    assert min(bonuses) < 0
    assert np.array_equal(kept, first["observation"])


def test_sb3s_stock_policy_trains_on_planes_without_a_forfeit():
    env = SingleSeatVecEnv("republic", 8, ["greedy", "impeacher"])
    model = MaskablePPO(
        "MultiInputPolicy", env, n_steps=32, n_epochs=1, seed=0, device="cpu"
    ).learn(256)
    buffer = model.rollout_buffer
    assert np.take_along_axis(buffer.action_masks, buffer.actions.astype(int), axis=1).all()
    assert model.ep_info_buffer


def test_the_lean_distribution_agrees_with_sb3s(game):
    model = model_for(game, learning_rate=0.01).learn(256)
    seen = model.policy.obs_to_tensor(model.env.reset())[0]
    actions, _, sampled = model.policy(seen)
    _, log_probs, entropy = model.policy.evaluate_actions(seen, actions)
    theirs = model.policy.get_distribution(seen)
    theirs.apply_masking(model.env.action_masks())
    assert torch.allclose(log_probs, theirs.log_prob(actions), atol=1e-5)
    assert torch.allclose(log_probs, sampled)
    assert torch.allclose(entropy, theirs.entropy(), atol=1e-5)


def test_sampling_follows_the_distribution():
    model = model_for("republic", learning_rate=0.02).learn(512)
    seen = model.policy.obs_to_tensor(model.env.reset())[0]
    many = {key: value[1:2].repeat_interleave(5000, 0) for key, value in seen.items()}
    drawn = model.policy(many)[0].bincount(minlength=384) / 5000
    assert torch.allclose(
        drawn, model.policy.get_distribution(seen).distribution.probs[1], atol=0.025
    )


def test_the_policy_survives_sb3s_save_and_load(tmp_path):
    model = model_for("republic", policy_kwargs={"hidden": [8]}).learn(128)
    model.save(tmp_path / "model")
    seen = model.env.reset()
    loaded = MaskablePPO.load(tmp_path / "model", device="cpu")
    assert np.array_equal(
        loaded.predict(seen, deterministic=True)[0], model.predict(seen, deterministic=True)[0]
    )


def test_the_policy_asks_for_features():
    with pytest.raises(InputError, match='observation="features"'):
        MaskablePPO(ScoringPolicy, SingleSeatVecEnv("republic", 2))
