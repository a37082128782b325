import re
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from hiddenranks.envs import IllegalActionError, InputError, junqi_v0, republic_v0
from playing import MODULES, OBSERVATIONS, legal, same, started


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_pettingzoos_own_checks(game, observation):
    api_test(MODULES[game].env(observation=observation), num_cycles=300)
    seed_test(lambda: MODULES[game].env(observation=observation))


def test_both_games_are_in_the_registry(game):
    env = pettingzoo.make("aec", f"hiddenranks/{game}-v0", render_mode="ansi")
    env.reset(seed=3)
    assert env.render() == started(game, 3).render()


def test_observations_are_fresh_arrays(game):
    env = started(game)
    first = env.observe("player_0")
    for array in env.observe("player_0").values():
        array[...] = 7
    assert same(first, env.observe("player_0"))
    assert first["action_mask"].dtype == np.int8


def test_a_seed_begins_a_repeatable_run_of_different_deals(game):
    first, second = started(game, 2**70), started(game, 2**70)
    dealt = first.snapshot()
    first.reset()
    second.reset()
    assert first.snapshot() == second.snapshot() != dealt


def test_feature_widths_are_the_same_for_every_table_and_board():
    for module, variants in (
        (republic_v0, [{"num_players": 3}, {"num_players": 6}]),
        (junqi_v0, [{"preset": "classic"}, {"preset": "double"}]),
    ):
        spaces = [
            module.env(observation="features", **v).observation_space("player_0") for v in variants
        ]
        assert len({(each["observation"].shape[-1], each["summary"].shape) for each in spaces}) == 1


@pytest.mark.parametrize("action", [-1, 10**30, 384, 1.0, "3", None, True, [1], np.array([1, 2])])
def test_actions_that_are_no_action_are_refused(game, action):
    env = started(game)
    before = env.snapshot()
    with pytest.raises(IllegalActionError, match=r"whole number|run from 0"):
        env.step(action)
    assert env.snapshot() == before


@pytest.mark.parametrize("kind", [np.int16, np.uint64, np.array])
def test_numpy_integers_are_actions(game, kind):
    plain, other = started(game), started(game)
    other.step(kind(legal(other)[0]))
    plain.step(legal(plain)[0])
    assert same(plain.last()[0], other.last()[0])


@pytest.mark.parametrize("action", [0, -5, 10**30])
def test_forfeit_ends_the_game_and_the_others_share_the_win(game, action):
    env = started(game, illegal="forfeit")
    env.step(action)
    expected = {"republic": [-1 / 3, 1 / 9, 1 / 9, 1 / 9], "junqi": [-1, 1]}[game]
    assert list(env.rewards.values()) == pytest.approx(expected)
    assert env.snapshot()["ending"] == "forfeit"


def test_calls_out_of_order_are_explained(game):
    env = MODULES[game].env(illegal="forfeit")
    for call in (
        env.last,
        env.snapshot,
        env.agent_iter,
        lambda: env.step(0),
        lambda: env.observe("player_0"),
    ):
        with pytest.raises(InputError, match=r"call reset\(\) first"):
            call()
    env.reset()
    with pytest.raises(InputError, match="unknown agent 'player_9'"):
        env.observe("player_9")
    env.step(-1)
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(InputError, match="the game is over"):
        env.step(None)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("republic", {"num_players": 7}, "num_players must be a whole number from 3 to 6, not 7"),
        ("republic", {"num_players": "4"}, "from 3 to 6, not '4'"),
        ("republic", {"num_player": 4}, "did you mean 'num_players'?); choose from: num_players, "),
        ("republic", {"majority": "all"}, "one of 'table', 'voters', 'with_proposer', not 'all'"),
        ("republic", {"challenges": "no"}, "challenges must be true or false"),
        ("republic", {"observation": "pixels"}, "choose from: planes, features"),
        ("republic", {"illegal": "ignore"}, "choose from: raise, forfeit"),
        ("republic", {"render_mode": "svg"}, "choose from: ansi"),
        ("junqi", {"preset": "clasic"}, "did you mean 'classic'?); choose from: standard, double"),
        ("junqi", {"arms": 2}, "arms must be one of 1, 3, not 2"),
        ("junqi", {"arms": True}, "arms must be one of 1, 3"),
        ("junqi", {"idle_limit": 1001}, "from 1 to 1000"),
    ],
)
def test_bad_options_name_the_cause_and_the_choices(name, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        MODULES[name].env(**options)


def test_junqi_options_override_the_preset():
    rules = junqi_v0.env(preset="Classic", idle_limit=np.int64(20)).rules
    assert (rules["arms"], rules["idle_limit"], rules["idle_result"]) == (1, 20, "draw")


def piece(post, side, kind, **more):
    return {"post": post, "side": side, "arm": "rock", "kind": kind, **more}


ARMIES = [piece(1, "blue", "flag"), piece(20, "blue", "major"), piece(166, "red", "flag")]
MAJOR = piece(100, "red", "major")


def position(*pieces, **more):
    return {"position": {"pieces": [*ARMIES, *pieces], **more}}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("republic", {"deck": list(range(53))}, "54 cards, not 53"),
        ("republic", {"deck": [0, *range(53)]}, "repeats [0] and lacks [53]"),
        ("republic", {"deck": [*range(53), 54]}, "deck[53] must be a whole number from 0 to 53"),
        ("republic", {"deck": [*range(53), 53.5]}, "deck[53]"),
        ("junqi", {"position": {"pieces": np.array(False)}}, "pieces must be"),
        ("republic", {"deck": "shuffled"}, "deck must list the card numbers"),
        ("republic", {"decks": list(range(54))}, "did you mean 'deck'"),
        ("republic", position(), "choose from: deck"),
        ("republic", [1], "options must be a dict"),
        ("junqi", {"position": 3}, "must be a table of names and values, not 3"),
        ("junqi", {"position": {}}, "pieces is missing"),
        ("junqi", position(), "red has no bomb, engineer or officer"),
        ("junqi", {"position": {"pieces": []}}, "red has no flag"),
        ("junqi", position(piece(168, "red", "major")), "red has no legal move"),
        ("junqi", position(MAJOR, MAJOR), "pieces[4] is a second piece on post 100"),
        (
            "junqi",
            position(MAJOR | {"post": 180}),
            "pieces[3].post must be a whole number from 0 to 179",
        ),
        ("junqi", position(MAJOR | {"post": -1}), "from 0 to 179, not -1"),
        ("junqi", position(MAJOR | {"kind": "spy"}), "pieces[3].kind must be one of 'engineer', "),
        ("junqi", position(MAJOR | {"reveal": True}), "did you mean 'revealed'"),
        ("junqi", position(MAJOR, round=0), "round must be a whole number from 1"),
        ("junqi", position(MAJOR, to_move="green"), "one of 'red', 'blue'"),
        ("junqi", position(*[MAJOR] * 100_000), "cannot stand on 180 posts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_start_is_refused_and_the_game_goes_on(name, options, message):
    env, twin = started(name), started(name)
    with pytest.raises(InputError, match=re.escape(message)):
        env.reset(seed=5, options=options)
    assert env.snapshot() == twin.snapshot()
    env.reset()
    twin.reset()
    assert env.snapshot() == twin.snapshot()


def test_junqi_refuses_an_arm_that_is_not_in_play():
    with pytest.raises(InputError, match="must be 'rock' when arms is 1"):
        started(
            "junqi", 0, {"position": {"pieces": [piece(3, "red", "flag", arm="paper")]}}, arms=1
        )


def test_junqi_starts_from_its_own_snapshot():
    env = started("junqi", 0, position(MAJOR | {"revealed": True}, round=4, to_move="blue"))
    assert started("junqi", 1, {"position": env.snapshot()}).snapshot() == env.snapshot()
    assert (env.agent_selection, env.snapshot()["round"]) == ("player_1", 4)


def test_junqi_has_a_feature_row_for_every_action_on_a_crowded_board():
    crowd = [piece(post, "red", "engineer") for post in range(30, 165) if post % 15 % 3]
    seen = started("junqi", 0, position(*crowd), observation="features").last()[0]
    assert seen["observation"].any(axis=1).sum() == seen["action_mask"].sum() > 75


@pytest.mark.parametrize("seed", [-1, 1.5, "7"])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(InputError, match="seed must be a whole number, 0 or more"):
        republic_v0.env().reset(seed=seed)


def test_importing_the_environments_loads_nothing_heavy():
    code = (
        "import sys; from hiddenranks.envs import junqi_v0, republic_v0; import hiddenranks.agents;"
        "print(sorted({'torch', 'pygame', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
