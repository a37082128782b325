"""What must hold in both games under any options."""

import copy
import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from playing import MODULES, OBSERVATIONS, RULES, SEEDS, legal, over, quick_agents, same, started

each_game = pytest.mark.parametrize("name", MODULES)


@each_game
@given(data=st.data(), seed=SEEDS, observation=st.sampled_from(OBSERVATIONS))
def test_games_end_in_zero_sum_rewards_with_sound_observations(name, data, seed, observation):
    env = started(name, seed, observation=observation, **data.draw(RULES[name]))
    styles = st.sampled_from([style for style in quick_agents(name) if style != "hider"])
    players = {agent: agents.load(data.draw(styles), seed) for agent in env.agents}
    rewards = {}
    for step, agent in enumerate(env.agent_iter(50_000)):
        seen, rewards[agent], terminated, truncated, _ = env.last()
        assert not truncated
        assert seen["action_mask"].any() != terminated
        if observation != "planes":
            rows = seen["observation"].any(axis=1)
            assert np.array_equal(rows, np.arange(len(rows)) < seen["action_mask"].sum())
        if terminated or step % 7 == 0:
            for other in env.agents:
                seen = env.observe(other)
                assert env.observation_space(other).contains(seen)
                assert other == agent or not seen["action_mask"].any()
        env.step(None if terminated else players[agent].act(env))
    assert not env.agents
    assert sum(rewards.values()) == pytest.approx(0)


@each_game
@given(data=st.data(), seed=SEEDS, observation=st.sampled_from(OBSERVATIONS))
def test_a_batch_and_an_environment_agree(name, data, seed, observation):
    rules = data.draw(RULES[name]) | {"observation": observation}
    env, games = started(name, seed, **rules), MODULES[name].batch(3, seed, **rules)
    for _ in range(400):
        assert env.agent_selection == f"player_{games.seats[0]}"
        assert same(env.last()[0], {key: array[0] for key, array in games.observe().items()})
        actions = games.random_actions()
        rewards, done = games.step(actions)
        env.step(actions[0])
        assert done[0] == over(env)
        assert np.allclose(rewards[0], list(env.rewards.values()))
        if done[0]:
            env.reset()


@each_game
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS)
def test_copies_carry_on_alone_from_every_phase(name, data, seed):
    env = started(name, seed, **data.draw(RULES[name]))
    player, copied = agents.load({"republic": "impeacher", "junqi": "heuristic"}[name], seed), set()
    for _ in range(600):
        before = env.snapshot()
        action = None if over(env) else player.act(env)
        copies = (
            []
            if before["phase"] in copied
            else [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        )
        copied.add(before["phase"])
        for each in copies:
            each.step(action)
            assert env.snapshot() == before == json.loads(json.dumps(before))
        env.step(action)
        for each in copies:
            assert each.snapshot() == env.snapshot()
            assert same(each.last()[0], env.last()[0])
        if action is None:
            break


@each_game
@given(data=st.data(), seed=SEEDS)
def test_an_illegal_action_is_explained_and_changes_nothing(name, data, seed):
    env, dice = started(name, seed, **data.draw(RULES[name])), np.random.default_rng(seed)
    player = agents.load("greedy", seed)
    for _ in range(150):
        if over(env):
            break
        before, allowed = pickle.dumps(env.raw_states), legal(env)
        for action in set(dice.integers(env.action_space("player_0").n, size=4)) - set(allowed):
            with pytest.raises(ValueError, match=rf"cannot play {action}: \w.*Legal actions: \["):
                env.step(action)
        assert pickle.dumps(env.raw_states) == before
        env.step(player.act(env))


@each_game
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS)
@pytest.mark.parametrize("kinds", [*itertools.pairwise(OBSERVATIONS[1:])], ids="-".join)
def test_later_features_begin_with_the_earlier_ones(name, kinds, data, seed):
    rules = data.draw(RULES[name]) | ({"challenges": False} if name == "republic" else {})
    old, new = (MODULES[name].batch(4, seed, observation=x, **rules) for x in kinds)
    for _ in range(200):
        longer = new.observe()
        for key, array in old.observe().items():
            assert np.array_equal(longer[key][..., : array.shape[-1]], array)
        actions = old.random_actions()
        old.step(actions)
        new.step(actions)
