"""Both games as OpenSpiel sees them."""

import pickle
import subprocess
import sys

import numpy as np
import pyspiel
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from open_spiel.python import policy
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.bots.uniform_random import UniformRandomBot

from hiddenranks import agents, openspiel
from hiddenranks.envs import AgentError, InputError
from hiddenranks.eval import evaluate, exploitability
from playing import started

LEAST = {"preset": "tiny", "idle_limit": 1}


def dealt(game, generator):
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(generator.choice(state.legal_actions()))
    return state


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("republic", {"preset": "tiny"}),
        ("republic", {"num_players": 5, "challenges": True}),
        ("junqi", {"preset": "tiny"}),
        ("junqi", {"preset": "small", "deployment": "random"}),
        ("junqi", {"preset": "total", "idle_limit": 2}),
        ("junqi", {"preset": "classic", "deployment": "players", "idle_limit": 2}),
    ],
)
def test_openspiels_own_checks_pass(name, rules):
    game = pyspiel.load_game(f"hiddenranks_{name}", rules)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)
    assert started(name, **game.get_parameters()).rules == started(name, **rules).rules


def test_r17_pay_is_text_with_slashes_and_the_observation_string_leaves_it_out():
    game = pyspiel.load_game("hiddenranks_republic(chips=7,pay=9/8/7/6/5/0,preset=tiny)")
    for each in game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game)):
        assert each.get_parameters()["pay"] == "9/8/7/6/5/0"
    state = dealt(game, np.random.default_rng(0))
    assert state.env.view("player_0")["pay"] == [9, 8, 7, 6, 5, 0]
    assert "[13,10,7]" in state.observation_string(0)
    assert "[9,8,7,6,5,0]" not in state.observation_string(0)


def test_junqi_options_override_a_preset_and_defaults_do_not():
    rules = {"preset": "classic", "promotion": True, "idle_limit": 10}
    game = pyspiel.load_game("hiddenranks_junqi", rules)
    for each in game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game)):
        assert each.get_parameters() == started("junqi", **rules).rules


def test_a_state_is_the_environments_game(game):
    generator = np.random.default_rng(0)
    state = dealt(loaded := pyspiel.load_game(f"hiddenranks_{game}"), generator)
    env = started(game, options=loaded.ours.start_after(state.history()))
    while not state.is_terminal():
        seat, agent = state.current_player(), env.agent_selection
        assert state.observation_tensor() == env.observe(agent)["observation"].ravel().tolist()
        world = state.resample_from_infostate(seat, generator.uniform)
        assert world.information_state_string() == env.information_state(agent)
        assert world.legal_actions() == state.legal_actions()
        env.step(action := generator.choice(state.legal_actions()))
        state = state.child(action)
    assert state.returns() == list(env.rewards.values())


def test_junqi_figures_agree_with_openspiels():
    game = pyspiel.load_game("hiddenranks_junqi", LEAST)
    theirs = nash_conv(game, openspiel.as_policy(game, "pretrained"), False).player_improvements
    assert exploitability("junqi", "pretrained", rules=LEAST).gains == pytest.approx(
        theirs, abs=1e-6
    )
    assert sum(theirs) > 0.01


def test_a_bot_cannot_read_secrets(game):
    class Peeker:
        def step(self, state):
            seen.append(str(state))
            return state.legal_actions()[0]

    env, seen = started(game), []
    for each in env, env.resample("player_0", 1):
        openspiel.as_agent(Peeker()).act(each)
    assert seen[0] == seen[1]
    with pytest.raises(InputError, match="policy or bot"):
        openspiel.as_agent("greedy")


def test_junqi_is_solved_under_other_rules(tmp_path):
    found = openspiel.solve("junqi", file := tmp_path / "it", rules=LEAST, iterations=300)
    assert exploitability("junqi", file, rules=LEAST).nash_conv == pytest.approx(
        found.nash_conv, abs=1e-6
    )
    assert found.nash_conv < 0.01
    assert evaluate("junqi", agents.load(file), "random", 200, rules=LEAST).low > 0.5
    with pytest.raises(InputError, match="at most 3,000,000 positions"):
        openspiel.solve("junqi", file, rules={"preset": "small"})


def test_python_exits_cleanly():
    """With the last garbage collection, which the tests' `sitecustomize` otherwise skips."""
    code = "import atexit, gc, hiddenranks.openspiel; atexit.unregister(gc.freeze)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_junqi_bots_that_are_made_for_one_seat_come_as_a_list():
    def games_of(bots):
        return evaluate("junqi", openspiel.as_agent(bots), "random", 4, rules={"preset": "tiny"})

    compiled = [pyspiel.make_uniform_random_bot(seat, 1) for seat in range(2)]
    written = [UniformRandomBot(seat, np.random.RandomState(0)) for seat in range(2)]
    game = pyspiel.load_game("hiddenranks_junqi", {"preset": "tiny"})
    stateful = [pyspiel.make_stateful_random_bot(game, seat, 1) for seat in range(2)]
    rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
    for bots in (
        compiled,
        written,
        stateful,
        pyspiel.MCTSBot(game, rollouts, 1, 5, 9, False, 0, False),
    ):
        assert games_of(bots).games == 4
    for bots, cause in (
        (compiled[0], "a bot for each seat"),
        (compiled[::-1], "another seat was asked to play seat 0"),
        (stateful[::-1], "another seat was asked to play seat 0"),
        (pyspiel.ISMCTSBot(0, rollouts, 1.0, 5), "use open_spiel.python.algorithms.ismcts"),
        (written[0], "agent UniformRandomBot .* seat 0 was asked to play seat 1"),
        (written[:1], "1 bots cannot fill 2 seats"),
    ):
        with pytest.raises((InputError, AgentError), match=cause):
            games_of(bots)


def test_a_chance_node_has_no_policy():
    loaded = pyspiel.load_game("hiddenranks_republic", {"preset": "tiny"})
    with pytest.raises(InputError, match="chance node"):
        openspiel.as_policy(loaded, "random").action_probabilities(loaded.new_initial_state())


CLASSIC = started("junqi", preset="classic").rules


@settings(max_examples=60)
@given(st.sets(st.sampled_from(sorted(CLASSIC))))
@example({key for key in CLASSIC if key < "preset"})
def test_junqi_keeps_its_preset_whichever_options_are_given(keys):
    rules = {key: CLASSIC[key] for key in keys | {"preset"}}
    assert pyspiel.load_game("hiddenranks_junqi", rules).get_parameters() == CLASSIC


def test_the_games_type_is_true(game):
    kind = pyspiel.load_game(name := f"hiddenranks_{game}").get_type()
    seats = {"republic": (3, 6), "junqi": (2, 2)}[game]
    assert (kind.min_num_players, kind.max_num_players) == seats
    assert started(game, **kind.parameter_specification).rules == started(game).rules
    assert kind.parameter_specification.keys() == started(game).rules.keys()
    (registered,) = (x for x in pyspiel.registered_games() if x.short_name == name)
    again = pyspiel.load_game(name, registered.parameter_specification)
    assert again.get_parameters() == kind.parameter_specification


def test_there_is_no_information_state_tensor_to_learn_from_blindly(game):
    loaded = pyspiel.load_game(f"hiddenranks_{game}", {"preset": "tiny"})
    state = dealt(loaded, np.random.default_rng(0))
    for ask in loaded.information_state_tensor_size, lambda: state.information_state_tensor(0):
        with pytest.raises(InputError, match="no information state tensor"):
            ask()


def test_a_policy_answers_for_the_seat_that_is_named(game):
    loaded = pyspiel.load_game(f"hiddenranks_{game}", {"preset": "tiny"})
    state = dealt(loaded, np.random.default_rng(0))
    ours, theirs = openspiel.as_policy(loaded, "random"), policy.UniformRandomPolicy(loaded)
    assert ours.action_probabilities(state, 0) == pytest.approx(theirs.action_probabilities(state))
    assert ours.action_probabilities(state, 1) == {}
    with pytest.raises(InputError, match="player_id must be"):
        ours.action_probabilities(state, 7)


def test_junqi_policies_may_come_one_for_each_seat():
    game = pyspiel.load_game("hiddenranks_junqi", LEAST)
    by_seat = [policy.TabularPolicy(game, players=[seat]) for seat in range(2)]
    found = exploitability("junqi", openspiel.as_agent(by_seat), rules=LEAST)
    assert found.nash_conv == pytest.approx(
        exploitability("junqi", "random", rules=LEAST).nash_conv
    )
    with pytest.raises(AgentError, match="a policy for each seat, in seat order"):
        evaluate("junqi", openspiel.as_agent(by_seat[::-1]), "random", 2, rules=LEAST)
