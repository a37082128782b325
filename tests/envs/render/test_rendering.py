import copy
import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test

from hiddenranks import agents
from hiddenranks.envs import InputError
from junqi_board import duel
from playing import MODULES, over

VARIANTS = [("republic", {"num_players": players}) for players in (3, 4, 5, 6)]
VARIANTS += [("junqi", {"preset": name}) for name in ("standard", "double", "total", "classic")]
VARIANTS += [("republic", {"challenges": True}), ("junqi", {"deployment": "players", "arms": 1})]


def test_pettingzoos_render_test(game):
    render_test(MODULES[game].env)
    assert MODULES[game].env().metadata["render_modes"] == ["ansi", "rgb_array", "human"]


@pytest.mark.parametrize(("name", "rules"), VARIANTS, ids=str)
def test_a_seats_view_and_picture_show_only_what_it_knows(name, rules):
    env, player = MODULES[name].env(render_mode="rgb_array", **rules), agents.load("greedy")
    env.reset(seed=0)
    shape, step, differed = env.render().shape, 0, False
    while not over(env):
        if step % (17 if name == "republic" else 151) == 0:
            agent = env.possible_agents[step % len(env.agents)]
            twin = env.resample(agent, step)
            assert env.view(agent) == json.loads(json.dumps(twin.view(agent)))
            assert np.array_equal(env.render(agent), twin.render(agent))
            differed |= not np.array_equal(env.render("referee"), twin.render("referee"))
        env.step(player.act(env))
        step += 1
    assert differed
    assert (env.render().shape, env.render().dtype) == (shape, np.uint8)


def test_the_referees_view_agrees_with_the_snapshot(game):
    env = MODULES[game].env(render_mode="ansi", viewer="referee")
    env.reset(seed=0)
    view, truth = env.view("referee"), env.snapshot()
    if game == "republic":
        assert view["hands"] == truth["hands"]
    else:
        keys = truth["pieces"][0]
        assert [{key: each[key] for key in keys} for each in view["pieces"]] == truth["pieces"]
    assert "as the referee sees it" in env.render()
    with pytest.raises(InputError, match="unknown agent 'umpire'"):
        MODULES[game].env(viewer="umpire")


def test_junqis_arms_differ_in_shape_and_not_only_in_colour():
    shapes = set()
    for arm in ("rock", "scissors", "paper"):
        env = duel(f"{arm} major", "rock major").env
        env.render_mode = "rgb_array"
        shapes.add((env.render()[400:440, 30:82, 1] > 150).tobytes())
    assert len(shapes) == 3


def test_a_window_follows_the_game_from_one_seat_and_survives_a_copy(monkeypatch):
    shown = []
    monkeypatch.setattr(
        "hiddenranks.envs.render.screen.Screen._display", lambda *given: shown.append(given[2])
    )
    env = MODULES["republic"].env(render_mode="human")
    env.reset(seed=0)
    env.step(agents.load("greedy").act(env))
    twin = copy.deepcopy(env)
    twin.render_mode = "rgb_array"
    assert len(shown) == 2
    assert np.array_equal(shown[1], twin.render("player_0"))


def test_the_single_seat_environments_draw_the_learners_view():
    env = gymnasium.make("hiddenranks/Republic-v0", render_mode="rgb_array", seat=2)
    envs = gymnasium.make_vec("hiddenranks/Republic-v0", 2, render_mode="rgb_array", seat=2)
    env.reset(seed=0)
    envs.reset(seed=0)
    assert env.view()["seat"] == 2
    assert np.array_equal(env.render(), envs.render()[0])


def test_pygame_loads_only_for_a_picture_and_says_nothing():
    code = (
        "import sys; from hiddenranks.envs import republic_v0, records\n"
        "env = republic_v0.env(render_mode='rgb_array'); env.reset()\n"
        "print('pygame' in sys.modules); env.render(); print('pygame' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\nTrue\n"
