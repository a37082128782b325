"""The coach, where the best move is known."""

import itertools

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError
from hiddenranks.text import Coach, Prompter
from playing import play, share_private_key, started


def piece(post, side, kind):
    return {"post": post, "side": side, "arm": "rock", "kind": kind}


@pytest.mark.parametrize("name", ["champion", "pretrained+search:8"])
def test_taking_the_last_flag_is_best_and_running_the_clock_out_is_worst(name):
    pieces = [piece(56, "red", "flag"), piece(6, "red", "major")]
    pieces += [piece(1, "blue", "flag"), piece(3, "blue", "major")]
    pieces[2]["revealed"] = True
    start = {"position": {"pieces": pieces}}
    found = Coach(name).judge(started("junqi", options=start, arms=1, idle_limit=1))
    assert found.best == "b11 b12"
    assert sorted(found.regrets)[0] == 0 < 1 < sorted(found.regrets)[1]


def test_a_sure_bankruptcy_is_never_clearly_better_than_a_vote_and_often_worse():
    def positions():
        for seed in itertools.count():
            env, player = started("republic", seed), agents.load("random", seed)
            while env.in_play:
                prompt = Prompter(template="$task $legal").prompt(env)
                if "which bankrupts you" in prompt and prompt.endswith(": settle, impeach"):
                    yield env
                env.step(player.act(env))

    found = [Coach().judge(env) for env in itertools.islice(positions(), 12)]
    settling, impeaching = np.transpose([each.regrets - 3 * each.errors for each in found])
    assert impeaching.max() <= 0
    assert settling.max() > 0.3


def test_it_judges_from_the_seats_knowledge_alone(game):
    env, player, coach = started(game), agents.load("heuristic"), Coach("champion+search:4")
    for step in range(25):
        if step % 8 == 0:
            world = env.resample(env.agent_selection, step)
            share_private_key(env, world, env.actor())
            assert np.array_equal(coach.judge(env).values, coach.judge(world).values)
        env.step(player.act(env))


def test_a_recurrent_network_is_shown_the_seats_earlier_decisions():
    from hiddenranks.agents.networks.recurrent import Recurrent

    env, player = started("republic", observation="features"), agents.load("greedy")
    spaces = env.observation_space("player_0"), env.action_space("player_0")
    search = agents.Lookahead(Recurrent(*spaces), worlds=4, depth=1)
    watched = env.clone()
    for _ in range(12):
        search.unaided.policy(watched)
        action = player.act(env)
        play(env, action), play(watched, action)
    search.unaided.policy(watched)
    found = Coach(search).judge(env)
    assert np.array_equal(found.values, search.returns_of(watched, found.actions).mean(axis=1))
    assert not np.array_equal(found.values, search.returns_of(env, found.actions).mean(axis=1))


def test_it_has_no_opinion_of_a_set_up_and_needs_a_network():
    assert Coach().judge(started("junqi", deployment="players")) is None
    with pytest.raises(InputError, match="greedy has none"):
        Coach("greedy")
