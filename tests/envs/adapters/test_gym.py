import collections

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from stable_baselines3.common.env_util import make_vec_env

from hiddenranks.envs import InputError
from playing import legal, same


def make(game, **options):
    return gymnasium.make(f"hiddenranks/{game.title()}-v0", **options)


def make_vec(game, size, **options):
    return gymnasium.make_vec(f"hiddenranks/{game.title()}-v0", size, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("observation", ["planes", "features"])
def test_gymnasiums_and_sb3s_own_checks(game, observation):
    check_env(make(game, observation=observation))
    sb3_check_env(make(game, observation=observation))


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_sb3_makes_the_environment_from_its_name(game):
    name = f"hiddenranks/{game.title()}-v0"
    assert make_vec_env(name, 2, seed=0).reset()["action_mask"].any(axis=1).all()
    model = MaskablePPO("MultiInputPolicy", name, n_steps=8, batch_size=8, n_epochs=1, seed=0)
    assert model.learn(8).num_timesteps == 8
    buffer = model.rollout_buffer
    assert np.array_equal(buffer.action_masks, buffer.observations["action_mask"])
    assert np.take_along_axis(buffer.action_masks, buffer.actions.astype(int), axis=1).all()


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_an_unknown_render_mode_is_an_input_error_and_a_type_error():
    for build in (make, lambda game, **options: make_vec(game, 2, **options)):
        with pytest.raises(InputError, match="unknown render_mode 'opengl'") as refused:
            build("republic", render_mode="opengl")
        assert isinstance(refused.value, TypeError)


def test_the_seat_rotates_unless_fixed(game):
    env = make(game, render_mode="ansi")
    seats = [env.reset(seed=0 if episode == 0 else None)[1]["seat"] for episode in range(5)]
    assert seats == {"republic": [0, 1, 2, 3, 0], "junqi": [0, 1, 0, 1, 0]}[game]
    assert {make(game, seat=1).reset(seed=seed)[1]["seat"] for seed in range(4)} == {1}
    assert "sees it" in env.render()


def test_an_illegal_action_forfeits_and_the_game_stays_over(game):
    env = make(game)
    env.reset(seed=0)
    seen, reward, terminated, _, _ = env.step(int(np.argmin(env.action_masks())))
    assert (reward < 0, terminated, seen["action_mask"].any()) == (True, True, False)
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


def test_the_vector_environment_is_native_and_matches_the_single_one(game):
    many, one = make_vec(game, 3), make(game)
    assert type(many).__name__ == "SingleSeatVectorEnv"
    (stacked, _), (seen, _), finished = many.reset(seed=4), one.reset(seed=4), 0
    while finished < 3:
        assert many.observation_space.contains(stacked)
        assert same(seen, {key: array[0] for key, array in stacked.items()})
        assert np.array_equal(many.action_masks(), stacked["action_mask"])
        actions = many.action_masks().argmax(axis=1)
        stacked, rewards, done, _, infos = many.step(actions)
        seen, reward, terminated, _, info = one.step(actions[0])
        assert (reward, terminated) == (rewards[0], done[0])
        if terminated:
            assert same(seen, infos["final_obs"][0])
            assert info["seat"] == infos["final_info"]["seat"][0]
            seen, finished = one.reset()[0], finished + 1


def test_reset_mask_deals_only_the_chosen_games(game):
    envs, twins = make_vec(game, 4), make_vec(game, 4)
    before, _ = envs.reset(seed=0)
    twins.reset(seed=0)
    chosen, (following, _) = np.array([True, False, False, True]), twins.reset()
    seen, info = envs.reset(options={"reset_mask": chosen})
    assert not np.array_equal(before["observation"], following["observation"])
    for key, array in seen.items():
        assert np.array_equal(array[chosen], following[key][chosen])
        assert np.array_equal(array[~chosen], before[key][~chosen])
    assert np.array_equal(info["_seat"], chosen)
    assert same(envs.reset(options={"reset_mask": np.zeros(4, bool)})[0], seen)
    assert same(envs.reset(seed=0, options={"reset_mask": np.ones(4, bool)})[0], before)


@pytest.mark.parametrize(
    ("seed", "options", "message"),
    [
        (None, {}, r"call reset\(\) first"),
        (0, {}, "leave out reset_mask"),
        (None, {"deck": list(range(54))}, "leave out reset_mask"),
        (None, {"reset_mask": np.array([1, 0])}, "array of 2 booleans"),
        (None, {"reset_mask": np.ones(3, bool)}, "array of 2 booleans"),
        (None, {"reset_mask": "all"}, "array of 2 booleans"),
    ],
)
def test_a_partial_reset_that_cannot_be_done_is_explained(seed, options, message):
    options = {"reset_mask": np.array([True, False])} | options
    with pytest.raises(InputError, match=message):
        make_vec("republic", 2).reset(seed=seed, options=options)


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_call_answers_as_gymnasiums_own_vector_environment(render_mode):
    ours = make_vec("republic", 1, render_mode=render_mode)
    theirs = make_vec("republic", 1, render_mode=render_mode, vectorization_mode="sync")
    ours.reset(seed=0)
    theirs.reset(seed=0)
    for name in ("action_masks", "render"):
        assert type(ours.call(name)) is tuple
        assert np.array_equal(ours.call(name), theirs.call(name))
    with pytest.raises(AttributeError, match="did you mean 'action_masks'"):
        ours.call("action_mask")


def test_next_step_autoreset_is_refused_with_a_way_that_works():
    make_vec("republic", 2, autoreset_mode=AutoresetMode.SAME_STEP)
    with pytest.raises(InputError, match='vectorization_mode="sync"'):
        make_vec("republic", 2, autoreset_mode=AutoresetMode.NEXT_STEP)
    envs = make_vec("republic", 2, vectorization_mode="sync")
    wrapped = vector.NormalizeObservation(vector.FlattenObservation(envs))
    wrapped.reset(seed=0)
    ended = [wrapped.step(np.argmax(envs.call("action_masks"), axis=1))[2] for _ in range(60)]
    assert np.any(ended[:-1])


@pytest.mark.skipif(gymnasium.__version__ < "1.4", reason="its wrapper miscounts same-step resets")
def test_episode_statistics_count_each_game_once():
    envs = vector.RecordEpisodeStatistics(make_vec("republic", 1))
    envs.reset(seed=0)
    for _ in range(3):
        length, done = 0, False
        while not done:
            _, rewards, done, _, info = envs.step(envs.unwrapped.action_masks().argmax(axis=1))
            length += 1
        assert (info["episode"]["l"][0], info["episode"]["r"][0]) == (length, rewards[0])


def test_skip_forced_asks_only_real_choices(game):
    envs = make_vec(game, 8, skip_forced=True)
    envs.reset(seed=0)
    for _ in range(100):
        assert envs.action_masks().sum(axis=1).min() > 1
        envs.step(envs.action_masks().argmax(axis=1))


def test_opponents_are_drawn_by_weight():
    calls = collections.Counter()

    class Counting:
        def act(self, env):
            calls[self] += env.snapshot()["phase"] == "pick"
            return legal(env)[0]

    often, seldom, never = Counting(), Counting(), Counting()
    make_vec("junqi", 400, opponent={often: 3, never: 0, seldom: 1}, seat=1).reset(seed=0)
    assert (calls[often] + calls[seldom], calls[never]) == (400, 0)
    assert calls[often] == pytest.approx(300, abs=30)


def test_a_fixed_start_reaches_the_learner():
    seen, _ = make("republic", seat=0).reset(options={"deck": list(range(54))})
    assert np.flatnonzero(seen["observation"][:54]).tolist() == [0, 1, 2, 3, 4, 20]


def test_junqi_games_that_end_before_the_learners_turn_are_passed_over():
    assert (
        make("junqi", opponent="random", idle_limit=1, seat=1).reset(seed=0)[0]["action_mask"].any()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "gready"}, "did you mean 'greedy'"),
        ({"opponent": "hider"}, "plays only junqi; for republic choose from: random, greedy"),
        ({"opponent": object()}, r"an object with act\(env\)"),
        ({"opponent": {"greedy": -1}}, "weight must be finite, and 0 or more"),
        ({"opponent": []}, "number of opponents"),
        ({"seat": 4}, "seat must be a whole number from 0 to 3"),
    ],
)
def test_bad_arguments_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        make("republic", **options)
