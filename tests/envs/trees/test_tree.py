"""The small presets, and the tree of all their games."""

import functools

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError, records
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.eval import evaluate
from playing import MODULES, OBSERVATIONS, started

SMALL = [("republic", "tiny"), ("junqi", "tiny"), ("junqi", "small")]


@functools.cache
def tiny(game):
    return grow(make_game(game, {"preset": "tiny"}), whole=True)


def test_the_number_of_games(game):
    assert len(tiny(game).winners) == {"republic": 178_896, "junqi": 22_038}[game]


def test_its_information_states_are_those_of_the_environment(game):
    tree, env, pairs = tiny(game), started(game, preset="tiny"), set()
    places = np.random.default_rng(0).integers(1, len(tree.seat), 80)
    places = np.append(places, places[:40] // 2 + 1)
    nodes = np.flatnonzero(np.isin(tree.information, np.append(places, places - 1)))[:1500]
    for node, deal, actions in zip(
        nodes, tree.paths(nodes)[0], tree.paths(nodes)[1].T, strict=True
    ):
        env.reset(options=tree.game.start_of(tree.deals[deal]))
        for action in actions[actions >= 0]:
            env.step(action)
        pairs.add((tree.information[node], env.information_state(env.agent_selection)))
    assert len(pairs) == len(dict(pairs)) == len({text for _, text in pairs}) < len(nodes)


def test_in_tiny_republic_every_seat_can_win_and_votes_occur():
    assert {1, 2, 4} <= {*tiny("republic").winners.tolist()}
    env = started("republic", preset="tiny", options={"deck": [0, 1, 3, 6, 13, 27]})
    assert env.snapshot()["chips"] == [16, 13, 10]
    assert [len(hand) for hand in env.snapshot()["hands"]] == [2, 1, 1]
    assert {380, 381} <= {*tiny("republic").action.tolist()}


@pytest.mark.parametrize(("name", "preset"), SMALL)
def test_every_agent_plays_and_the_records_replay(name, preset, tmp_path):
    for agent in agents.names(name):
        evaluate(name, agent, "random", 2, rules={"preset": preset}, record=tmp_path / "games")
    for record in records.read(tmp_path / "games"):
        env = record.env(render_mode="rgb_array")
        assert list(env.rewards.values()) == pytest.approx(record.rewards)
    assert env.render().ndim == 3


@pytest.mark.parametrize(("name", "preset"), SMALL)
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_a_world_looks_the_same_to_its_seat(name, preset, observation):
    env, player = started(name, preset=preset, observation=observation), agents.load("random")
    for seed in range(20):
        env.reset(seed=seed)
        while env.in_play:
            agent = env.agent_selection
            seen, world = env.observe(agent), env.resample(agent, seed)
            assert env.observation_space(agent).contains(seen)
            assert all((world.observe(agent)[key] == seen[key]).all() for key in seen)
            env.step(player.act(env) if seed else seen["action_mask"].argmax())


@pytest.mark.parametrize(
    ("name", "rules", "options", "cause"),
    [
        ("republic", {"num_players": 4}, None, "at least 8, not 6"),
        ("republic", {}, {"deck": [0, 1, 2, 3, 4, 5]}, r"lacks \[6, 13, 27\]"),
        ("junqi", {}, {"setups": {"red": "grid"}}, "full field"),
    ],
)
def test_what_does_not_fit_a_small_game_is_refused(name, rules, options, cause):
    with pytest.raises(InputError, match=cause):
        MODULES[name].env(preset="tiny", **rules).reset(options=options)
