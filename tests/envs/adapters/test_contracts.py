"""What PettingZoo, Gymnasium and SB3 promise their users about any environment."""

import sys
from types import ModuleType

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.vec_env import VecVideoRecorder

from hiddenranks.envs import IllegalActionError, InputError
from hiddenranks.envs.records import GameRecord
from hiddenranks.train import SingleSeatVecEnv
from playing import MODULES, legal, same, started

MAKERS = [gymnasium.make, lambda name: gymnasium.make_vec(name, 3)]


@pytest.mark.parametrize("flags", ["terminations", "truncations"])
@pytest.mark.parametrize("everyone", [True, False])
def test_a_wrapper_can_end_the_game(game, flags, everyone):
    env, retired = started(game), {}
    for step, agent in enumerate(env.agent_iter(99)):
        if step == 5:
            getattr(env, flags).update(dict.fromkeys(env.agents if everyone else [agent], True))
            with pytest.raises(IllegalActionError, match="only valid action is None"):
                env.step(legal(env)[0])
        _, reward, terminated, truncated, _ = env.last()
        if step >= 5:
            retired[agent] = reward, terminated, truncated
        env.step(None if terminated or truncated else legal(env)[0])
    first, *others = retired.values()
    assert (sorted(retired), env.agents) == (env.possible_agents, [])
    assert first == (0, flags == "terminations", flags == "truncations")
    assert set(others) == {first if everyone else (0, False, True)}
    with pytest.raises(InputError, match="not over"):
        GameRecord.of(env)
    env.reset()
    assert env.last()[2:4] == (False, False)


def test_there_is_a_raw_env(game):
    env = MODULES[game].raw_env(render_mode="ansi")
    env.reset(seed=0)
    assert env.snapshot() == started(game).snapshot()


@pytest.mark.parametrize("make", MAKERS)
def test_np_random_seed_deals_an_unseeded_game_again(make):
    first, second = make("hiddenranks/Republic-v0"), make("hiddenranks/Republic-v0")
    assert same(first.reset()[0], second.reset(seed=first.np_random_seed)[0])
    assert same(first.reset()[0], second.reset()[0])


@pytest.mark.parametrize("make", MAKERS)
def test_an_assigned_generator_decides_the_deals(make):
    env, seen = make("hiddenranks/Republic-v0"), []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        seen.append(env.reset()[0])
    assert [same(seen[0], other) for other in seen[1:]] == [True, False]
    assert env.np_random_seed == -1


def test_an_action_may_be_an_array_of_one(game):
    env, twin = started(game), started(game)
    env.step(np.array(legal(env)[:1]))
    twin.step(legal(twin)[0])
    assert env.snapshot() == twin.snapshot()
    with pytest.raises(IllegalActionError, match="whole number"):
        env.step(np.array(legal(env)[:1] * 2))
    single = gymnasium.make(f"hiddenranks/{game.title()}-v0")
    mask = single.reset(seed=0)[0]["action_mask"]
    assert not single.step(np.flatnonzero(mask)[:1])[2]


def test_each_game_of_a_vector_environment_has_its_own_options():
    decks = [started("republic", seed) for seed in (1, 2)]
    decks = [{"deck": each.game.start_of(each.raw_states[0])["deck"]} for each in decks]
    found = []
    for options in (decks[0], {}, decks[1], [decks[0], {}, decks[1]]):
        env = SingleSeatVecEnv("republic", 3, seed=0, seat=0)
        env.set_options(options)
        found.append(env.reset()["observation"])
    *alone, mixed = found
    assert [np.array_equal(mixed[at], each[at]) for at, each in enumerate(alone)] == [True] * 3
    assert not np.array_equal(mixed[0], mixed[2])


def test_sb3_records_a_video(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "moviepy", ModuleType("moviepy"))
    games = SingleSeatVecEnv("republic", 4, seed=0, render_mode="rgb_array")
    env = VecVideoRecorder(games, str(tmp_path), lambda step: step == 0)
    env.reset()
    env.step(games.action_masks().argmax(1))
    (first, second), env.recorded_frames = env.recorded_frames, []
    height, width, _ = games.get_images()[0].shape
    assert (first.shape, env.frames_per_sec) == ((2 * height, 2 * width, 3), 4)
    assert not np.array_equal(first, second)
