"""The text environments, with scripted replies in place of a model."""

import copy
import pickle
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import api_test

from hiddenranks.envs import InputError
from hiddenranks.text import Coach, Prompter, TextAECEnv, TextEnv
from playing import RULES, SEEDS, started

QUICK_COACH = "champion+search:2"


def make(game, **settings):
    return gymnasium.make(f"hiddenranks/{game.title()}Text-v0", **settings)


def played(env, info, steps=10_000):
    """Each step's result, for replies that depend only on the legal moves."""
    results = []
    while info["legal"] and len(results) < steps:
        reply = f"<think>...</think> {info['legal'][len(results) % len(info['legal'])]}"
        results.append(env.step(reply))
        info = results[-1][-1]
    return results


def test_gymnasium_accepts_it(game):
    check_env(make(game), skip_render_check=True)
    envs = gymnasium.make_vec(f"hiddenranks/{game.title()}Text-v0", 2)
    prompts, infos = envs.reset(seed=0)
    assert prompts == tuple(make(game).reset(seed=seed)[0] for seed in (0, 1))
    *_, infos = envs.step((infos["legal"][0][0], "?"))
    assert [each is None for each in infos["error"]] == [True, False]


@pytest.mark.filterwarnings("ignore::UserWarning")  # It advises arrays.
def test_pettingzoo_accepts_it_but_for_wanting_arrays(game, monkeypatch):
    module = sys.modules[api_test.__module__]
    monkeypatch.setattr(
        module, "_test_observation_space_compatibility", lambda *given, **more: None
    )
    api_test(TextAECEnv(game, preset="tiny"), 100)


@pytest.mark.parametrize("game", RULES)
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS, language=st.sampled_from(["en", "zh"]))
def test_whole_games_under_any_rules(game, data, seed, language):
    env = make(game, language=language, **data.draw(RULES[game]))
    _, first = env.reset(seed=seed)
    *before, (_, reward, terminated, truncated, last) = played(env, first)
    assert (terminated, truncated, last["legal"]) == (True, False, [])
    winners = env.view()["winners"]
    assert reward >= 0 if first["seat"] in winners else reward < 0
    for _, reward, terminated, _, info in before:
        assert (reward, terminated, info["error"]) == (0, False, None)
        assert len(info["legal"]) > 1
        assert info["system"] == first["system"]
    with pytest.raises(InputError, match="the game is over"):
        env.step("pass")


def test_it_plays_the_games_of_the_numeric_environment(game):
    env = make(game, opponent="champion")
    plain = gymnasium.make(f"hiddenranks/{game.title()}-v0", opponent="champion", skip_forced=True)
    for seed in range(3):
        env.reset(seed=seed), plain.reset(seed=seed)
        assert env.view() == plain.view()


def test_a_seed_and_a_copy_give_the_same_game(game):
    env = make(game, opponent=["champion", "random"])
    _, info = env.reset(seed=5)
    *_, (*_, info) = opening = played(env, info, 3)
    copies = [env.clone(), copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    rest = played(env, info, 12)
    assert all(played(each, info, 12) == rest for each in copies)
    assert played(env, env.reset(seed=5)[1], 3) == opening
    assert env.reset()[0] != env.reset(seed=5)[0]


def test_an_opponent_that_draws_starts_afresh_with_a_seed():
    class Dice:
        def reseed(self, seed):
            self.generator = np.random.default_rng(seed)

        def act(self, env):
            mask = env.observe(env.agent_selection)["action_mask"]
            return self.generator.choice(np.flatnonzero(mask))

    env = make("republic", opponent=Dice())
    assert played(env, env.reset(seed=1)[1]) == played(env, env.reset(seed=1)[1])


def test_a_bad_reply_costs_is_explained_and_has_a_limit(game):
    env = make(game, bad_reply_cost=0.25, retries=1)
    prompt, info = env.reset(seed=0)
    before = env.view()
    again, reward, terminated, _, refused = env.step("I resign.")
    assert (reward, terminated, env.view(), refused["played"]) == (-0.25, False, before, None)
    assert again == f"{prompt}\n\nYour last reply was refused: {refused['error']}. Try again."

    following, reward, _, _, last = env.step("")
    assert (reward, last["error"]) == (-0.25, "it holds no answer")
    assert last["played"] in info["legal"]
    assert "You had no tries left." in following
    assert env.step("")[-1]["played"] is None  # The next decision has its own retries.


def test_without_a_fallback_the_limit_forfeits(game):
    env = make(game, retries=0, fallback=None, bad_reply_cost=0)
    env.reset(seed=0)
    _, reward, terminated, *_ = env.step("?")
    assert (reward < 0, terminated, env.view()["ending"]) == (True, True, "forfeit")


def test_half_a_move_is_a_bad_reply():
    env = make("junqi")
    _, info = env.reset(seed=0)
    assert "not where that goes" in env.step(info["legal"][0].split()[0])[-1]["error"]


def test_chinese_replies_are_read_and_refused_in_chinese():
    env = make("republic", language="zh", seat=0)
    card = env.reset(seed=0)[1]["legal"][0].split()[0]
    assert "不是合法行动" in env.step(f"{card} 国王")[-1]["error"]
    assert "不是一个行动" in env.step("我认输")[-1]["error"]
    assert env.step(f"行动\uff1a任命{card}为士兵。")[-1]["played"] == f"{card} soldier"
    env = make("junqi", language="zh")
    move = env.reset(seed=0)[1]["legal"][0]
    assert env.step(move.replace(" ", "到"))[-1]["played"] == move


@settings(max_examples=60)
@given(reply=st.text(st.characters(exclude_categories=())), times=st.sampled_from([1, 3, 3000]))
def test_any_reply_is_only_text(reply, times):
    env = make("republic")
    env.reset(seed=0)
    prompt, *_ = env.step(reply * times)
    assert len(prompt.encode()) < 4000


def test_a_huge_reply_is_refused_unread_and_a_number_is_the_programs_fault():
    env = make("junqi")
    with pytest.raises(InputError, match="call reset"):
        env.step("a6 a7")
    env.reset(seed=0)
    assert "longer than 2,097,152" in env.step("<think>" * 1_000_000)[-1]["error"]
    with pytest.raises(InputError, match="a reply is text, not 3"):
        env.step(3)


def test_the_coachs_regret_is_taken_from_the_reward(game):
    found = Coach(QUICK_COACH).judge(started(game))
    env = TextAECEnv(game, coach=QUICK_COACH, coach_weight=2)
    worst = found.moves[found.regrets.argmax()]
    for reply, regret in (found.best, 0), (worst, found.regrets.max()):
        env.reset(seed=0)
        env.step(reply)
        info = env.infos["player_0"]
        assert (info["best"], info["regret"]) == (found.best, regret)
        assert env.rewards["player_0"] == -2 * regret
    assert regret > 0


def test_a_bad_reply_is_never_cheaper_than_the_move_that_is_played_for_it():
    env = make("republic", coach=QUICK_COACH, retries=0)
    env.reset(seed=2)
    twin = env.clone()
    _, reward, *_, info = env.step("?")
    assert info["regret"] > 0
    assert reward == pytest.approx(twin.step(info["played"])[1] - 0.1)


def test_all_seats_play_a_whole_game_and_rewards_add_up(game):
    env = pettingzoo.make("aec", f"hiddenranks/{game}_text-v0")
    env.reset(seed=0)
    assert env.observe("player_0") == Prompter().prompt(started(game))
    assert "Legal actions" not in env.observe("player_1")
    env.step("?")
    twin = env.clone()
    totals = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        prompt, reward, terminated, _, info = env.last()
        totals[agent] += reward
        assert terminated or prompt.count(", ".join(info["legal"])) == 1
        assert all(not each["legal"] for other, each in env.infos.items() if other != agent)
        env.step(None if terminated else info["legal"][-1])
    assert sum(totals.values()) == pytest.approx(-0.1)
    assert twin.last()[1:4] == (-0.1, False, False)


def test_a_seat_that_runs_out_of_tries_can_forfeit_among_all_seats(game):
    env = TextAECEnv(game, retries=0, fallback=None)
    env.reset(seed=0)
    env.step("?")
    assert all(env.terminations.values())
    assert env.rewards["player_0"] < 0 < env.rewards["player_1"]


@pytest.mark.parametrize("kind", [TextEnv, TextAECEnv])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"bad_reply_cost": -1}, "bad_reply_cost must be a number from 0"),
        ({"coach_weight": float("nan")}, "coach_weight must be"),
        ({"coach": "heuristic"}, "needs a network's values"),
        ({"langauge": "zh"}, "did you mean 'language'"),
    ],
)
def test_bad_settings_are_refused(kind, given, cause):
    with pytest.raises(InputError, match=cause):
        kind("republic", **given)
