"""A draw depends on the agent's seed, the seat's information state and the seat's private key."""

import numpy as np
import pytest
from scipy import stats

from hiddenranks import agents
from playing import MODULES, started

TINY = {"preset": "tiny"}


@pytest.mark.parametrize("name", ["random", "nash", "pretrained"])
def test_a_mixed_policy_draws_afresh_when_a_position_recurs(name):
    agent, env = agents.load(name), started("junqi", **TINY)
    policy, counts = agent.policy(env), np.zeros(env.action_space("player_0").n)
    for _ in range(600):
        env.reset()
        counts[agent.act(env)] += 1
    likely = policy > 0.01
    assert likely.sum() > 1
    expected = policy[likely] / policy[likely].sum() * counts[likely].sum()
    assert stats.chisquare(counts[likely], expected).pvalue > 0.001


def test_a_fixed_start_draws_afresh_each_time_and_leaves_the_run_of_deals_alone():
    agent, env, other = agents.load("random"), started("republic"), started("republic")
    actions = set()
    for _ in range(20):
        env.reset(options={"deck": list(range(54))})
        actions.add(agent.act(env))
    assert len(actions) > 5
    env.reset()
    other.reset()
    assert env.snapshot() == other.snapshot()


def test_games_of_a_batch_with_one_start_draw_apart():
    games = MODULES["republic"].batch(20, seed=0)
    games.reset(options={"deck": list(range(54))})
    assert len(set(agents.load("random").act_batch(games))) > 5


def test_a_seed_gives_the_same_draws_and_reseeding_gives_that_seeds(game):
    games, agent = MODULES[game].batch(32, seed=0), agents.load("random", seed=1)
    first = agent.act_batch(games).tolist()
    assert agent.act_batch(MODULES[game].batch(32, seed=0)).tolist() == first
    agent.reseed(2)
    assert agent.act_batch(games).tolist() == agents.load("random", 2).act_batch(games).tolist()
    assert agent.act_batch(games).tolist() != first


def test_a_world_keeps_its_own_seats_key_and_none_of_the_others(game):
    env = started(game)
    real, worlds = env.raw_states["keys"][0], env.worlds("player_0", 50, 0).raw_states["keys"]
    assert (worlds[:, 0] == real[0]).all()
    assert len({real[1], *worlds[:, 1]}) == 51


def test_a_seats_key_says_nothing_of_the_deal():
    games = MODULES["republic"].batch(4000, seed=0)
    keys, top_cards = games.raw_states["keys"][:, 0], games.raw_states["deck"][:, 5]
    for bits in (keys & 3, keys >> 30):
        table = stats.contingency.crosstab(bits, top_cards).count
        assert stats.chi2_contingency(table).pvalue > 0.001


@pytest.mark.parametrize("name", ["greedy", "search:8", "pretrained+search:4"])
def test_in_a_small_game_a_policy_is_one_strategy_whatever_the_deals_keys(name):
    policies = [agents.load(name).policy(started("junqi", seed, **TINY)) for seed in range(8)]
    assert all(np.array_equal(each, policies[0]) for each in policies)
