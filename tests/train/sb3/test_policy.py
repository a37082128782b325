"""`ScoringPolicy` behind wrappers, and with masks of the user's own."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from hiddenranks.envs import InputError
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv

pytestmark = pytest.mark.usefixtures("one_thread")


def games(kind=SingleSeatVecEnv):
    return kind("republic", 8, seed=0, observation="features", skip_forced=True)


def model_for(env, n_steps=8):
    return MaskablePPO(ScoringPolicy, env, n_steps=n_steps, batch_size=64, seed=0, device="cpu")


def test_stacked_frames_are_refused():
    with pytest.raises(InputError, match="VecFrameStack"):
        model_for(VecFrameStack(games(), 2))


@pytest.mark.parametrize("keys", [None, ["summary"], ["observation"]])
def test_normalised_observations_are_refused(keys):
    model = model_for(VecNormalize(games(), norm_obs_keys=keys))
    with pytest.raises(InputError, match="norm_obs=False"):
        model.learn(64)
    with pytest.raises(InputError, match="norm_obs=False"):
        model.predict(model.env.reset())


def test_normalised_rewards_are_fine():
    plain = model_for(games(), 32).learn(256).rollout_buffer
    model = model_for(VecNormalize(games(), norm_obs=False), 32)
    start = copy.deepcopy(model.policy.state_dict())
    scaled = model.learn(256).rollout_buffer
    assert model.num_timesteps == 256
    assert np.array_equal(scaled.actions, plain.actions)
    assert np.array_equal(np.sign(scaled.rewards), np.sign(plain.rewards))
    assert np.abs(scaled.rewards).max() > 2 * np.abs(plain.rewards).max() > 0
    for name in ("scorer.row.weight", "scorer.summary.weight"):  # the actor's and the critic's
        assert not torch.equal(model.policy.state_dict()[name], start[name])


def test_a_deterministic_action_is_the_most_probable_one():
    model = model_for(games())
    seen = model.env.reset()
    probs = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0]).distribution.probs
    actions = model.predict(seen, deterministic=True)[0]
    assert torch.equal(probs[range(8), actions], probs.max(1).values)


class WithoutTheFirstAction(SingleSeatVecEnv):
    def action_masks(self):
        masks = super().action_masks()
        return masks & (masks.cumsum(axis=1) > 1)


def test_a_narrower_mask_is_honoured_everywhere():
    model = model_for(games(WithoutTheFirstAction)).learn(64)
    buffer = model.rollout_buffer
    policy = model.policy
    assert np.take_along_axis(buffer.action_masks, buffer.actions.astype(int), axis=1).all()

    arrays = model.env.reset()
    masks = model.env.action_masks()
    seen = policy.obs_to_tensor(arrays)[0]
    expected = policy.get_distribution(seen)
    expected.apply_masking(masks)
    probabilities = expected.distribution.probs
    entropy = expected.entropy()
    actions, _, sampled = policy(seen, action_masks=masks)
    _, evaluated, spread = policy.evaluate_actions(seen, actions, torch.tensor(masks).float())
    assert torch.allclose(sampled.exp(), probabilities[range(8), actions], atol=1e-5)
    assert torch.allclose(evaluated, sampled)
    assert torch.allclose(spread, entropy, atol=1e-5)
    narrowed = policy.get_distribution(seen, masks).distribution.probs
    assert torch.allclose(narrowed, probabilities, atol=1e-5)

    only = masks.argmax(axis=1)
    alone = np.eye(masks.shape[1], dtype=bool)[only]
    assert policy(seen, True, alone)[0].tolist() == only.tolist()
    first = {key: array[0] for key, array in arrays.items()}
    assert model.predict(first, action_masks=alone[0])[0] == only[0]


def test_a_mask_cannot_allow_an_illegal_action_or_rule_out_all():
    model = model_for(games())
    seen = model.env.reset()
    legal = model.env.action_masks()
    assert legal[range(8), model.predict(seen, action_masks=np.ones_like(legal))[0]].all()
    with pytest.raises(InputError, match="rules out every legal action"):
        model.predict(seen, action_masks=~legal)
    with pytest.raises(InputError, match="must have shape"):
        model.predict(seen, action_masks=legal[:, :5])


@pytest.mark.parametrize(
    "keyword", [{"net_arch": [64]}, {"activation_fn": torch.nn.Tanh}, {"ortho_init": False}]
)
def test_a_keyword_that_is_ignored_warns(keyword):
    with pytest.warns(UserWarning, match=f"{next(iter(keyword))} is ignored: .*(hidden|own)"):
        MaskablePPO(ScoringPolicy, games(), policy_kwargs=keyword)


@pytest.mark.filterwarnings("error")
def test_a_saved_policy_loads_without_a_warning(tmp_path):
    policy = model_for(games()).policy
    policy.save(tmp_path / "policy")
    loaded = ScoringPolicy.load(tmp_path / "policy")
    assert torch.equal(loaded.scorer.row.weight, policy.scorer.row.weight)
