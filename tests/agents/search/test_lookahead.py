import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.agents import Lookahead
from hiddenranks.agents.identity import digest
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.weights import Reward
from hiddenranks.agents.search import lookahead
from hiddenranks.agents.search.candidates import weigh
from hiddenranks.agents.spec import Name
from hiddenranks.envs import InputError
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import imitate, resume, train
from junqi_board import Board
from own_networks import Flat, Tally
from playing import MODULES, RULES, SEEDS, TINY, legal, over, play, started
from republic_table import IMPEACH, OPPOSE, SOLDIER, SUPPORT, about_to_impeach


def quick(agent="pretrained", **settings):
    return Lookahead(agent, **{"worlds": 4, "candidates": 3, "depth": 1} | settings)


def fresh(kind, env):
    torch.manual_seed(0)
    return kind(env.observation_space("player_0"), env.action_space("player_0"))


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=4)
@given(data=st.data(), seed=SEEDS)
def test_it_plays_legally_under_any_options(name, data, seed):
    games = MODULES[name].batch(1, seed, **data.draw(RULES[name]))
    agent, dice = quick(seed=seed), np.random.default_rng(seed)
    for _ in range(500 if name == "junqi" else 120):
        actions = agent.act_batch(games)
        assert games.observe()["action_mask"][0, actions[0]]
        games.step(games.random_actions() if dice.random() < 0.3 else actions)


@pytest.mark.parametrize(
    ("name", "rules", "rival"),
    [
        ("republic", {}, "impeacher"),
        ("republic", {"num_players": 5, "challenges": True}, "impeacher"),
        ("junqi", {"preset": "total"}, "greedy"),
    ],
)
@pytest.mark.parametrize("network", ["pretrained", "expert", "champion"])
def test_what_a_seat_cannot_know_does_not_change_its_policy(name, rules, rival, network):
    env, script = started(name, 5, **rules), agents.load(rival)
    agent = quick(network, temperature=0.1)
    for step in range(120):
        if over(env):
            break
        other = env.resample(env.agent_selection, step)
        assert (agent.policy(env) == agent.policy(other)).all()
        assert agent.act(env) == agent.act(other)
        env.step(script.act(env))


def test_it_acts_alike_alone_and_in_a_batch_and_its_seed_matters(game):
    env, games, differs = started(game, 3), MODULES[game].batch(2, 3), False
    for _ in range(30):
        actions = quick(seed=1).act_batch(games)
        assert quick(seed=1).act(env) == actions[0]
        differs |= quick(seed=2).act(env) != actions[0]
        games.step(actions)
        env.step(actions[0])
    assert differs


def test_the_compiled_network_and_its_torch_form_search_alike(game):
    env, network = started(game, 2), agents.load("pretrained").network(game)
    compiled, in_torch, gaps = quick(temperature=0.05), quick(network, temperature=0.05), []
    for _ in range(20):
        gaps.append(abs(compiled.policy(env) - in_torch.policy(env)).max())
        env.step(compiled.act(env))
    assert np.quantile(gaps, 0.8) < 1e-3  # Rounding may turn a rollout where two actions tie.


def test_it_takes_the_shaping_from_the_weights_unless_it_is_told():
    env = started("republic", 1)
    own, told, other = (
        quick("expert", temperature=0.1, **given).policy(env)
        for given in ({}, {"shaping": 0.005}, {"shaping": 0.003})
    )
    assert np.array_equal(own, told)
    assert not np.array_equal(own, other)


def test_with_nothing_to_gain_its_policy_is_the_networks_own():
    env = started("republic")
    network = fresh(Flat, env)
    with torch.no_grad():
        network.out.weight[-1] = 0
    searcher = quick(network, candidates=64, pull=0.5, temperature=0.5, shaping=0, rival="greedy")
    assert searcher.policy(env) == pytest.approx(agents.load(network).policy(env))
    drawn = {quick(network, pull=1, temperature=1, seed=seed).act(env) for seed in range(20)}
    assert len(drawn) > 1
    assert sorted(set(quick(network, deterministic=True).policy(env))) == [0, 1]


@pytest.mark.parametrize(
    ("chips", "vote"), [([50, 0, 101, 100], SUPPORT), ([103, 0, 0, 100], OPPOSE)]
)
def test_an_untrained_network_finds_the_casting_vote_that_wins_the_game(chips, vote):
    def last_turn_with_a_bonus_of_2(seen):
        return not seen["deck"] and seen["new_card"] in seen["board"][SOLDIER]

    env = about_to_impeach(last_turn_with_a_bonus_of_2, topped_up=True, open_ballot=True)
    env.raw_states["public"]["chips"][:, :4] = np.roll(chips, env.snapshot()["actor"])
    play(env, IMPEACH, SUPPORT, OPPOSE)
    assert quick(fresh(Flat, env)).policy(env)[vote] == 1


def last_voter(*ballots):
    env = about_to_impeach(lambda seen: not any(seen["out"]) and not seen["deck"], topped_up=True)
    env.raw_states["public"]["chips"][:, :4] = np.roll([1000, 0, 0, 900], env.snapshot()["actor"])
    return play(env, IMPEACH, *ballots)


@pytest.mark.parametrize("cast", [SUPPORT, OPPOSE])
def test_earlier_secret_ballots_are_the_rivals_whatever_was_really_cast(cast):
    """Among opposers its own ballot changes nothing, though by coin flips it often would."""
    env = last_voter(cast, cast)
    found = quick(worlds=32, rival="opposer", shaping=1).search(env)
    assert found.action_values[SUPPORT] == found.action_values[OPPOSE]


def test_it_takes_the_bonus_of_a_motion_that_carries_anyway_though_its_network_would_not():
    env = last_voter(OPPOSE, OPPOSE)
    network = fresh(Flat, env)
    with torch.no_grad():
        network.out.bias[OPPOSE] = 50
    assert quick(network, rival="greedy").policy(env)[SUPPORT] == 1
    assert quick(network, rival="opposer").policy(env)[OPPOSE] == pytest.approx(1)


def test_a_setup_that_blue_has_not_seen_is_the_rivals():
    """`heuristic` always sets up alike in the tiny game, so blue has one set-up to beat."""
    env = started("junqi", preset="tiny")
    while env.agent_selection == "player_0":
        env.step(agents.load("heuristic").act(env))
    agent = Lookahead("pretrained", 16, depth=20, rival="heuristic", shaping=0)
    agent.changes["skipped_phases"] = []
    values = agent.search(env).action_values[legal(env)]
    assert set(values) <= {-1, 0, 1}


def test_one_search_decides_both_halves_of_a_move(monkeypatch):
    env, agent, searches = started("junqi", 4), quick("expert", candidates=8, temperature=0.1), []
    monkeypatch.setattr(lookahead, "weigh", lambda *given: searches.append(1) or weigh(*given))
    compared = 0
    for _ in range(12):
        picks = agent.search(env)
        pick = agent.act(env)
        env.step(pick)
        searches.clear()
        moves = agent.search(env)
        assert not searches
        stranger = quick("expert", candidates=8, temperature=0.1)
        assert np.array_equal(stranger.policy(env), moves.policy)
        if len(legal(env)) > 1:
            assert picks.action_values[pick] == moves.action_values[moves.policy.argmax()]
            compared += 1
        env.step(agent.act(env))
        while env.snapshot()["phase"] != "pick":
            env.step(agent.act(env))
    assert compared


def test_a_piece_that_it_would_not_have_picked_gets_a_search_of_its_own():
    env, agent = started("junqi", 4), quick("expert")
    unwanted = (pick for pick in legal(env) if not agent.policy(env)[pick])
    picked = next(x for pick in unwanted if len(legal(x := play(env.clone(), pick))) > 2)
    found = agent.search(picked)
    assert np.count_nonzero(~np.isnan(found.action_values)) == 3
    assert found.policy[legal(picked)].sum() == pytest.approx(1)


def test_in_junqi_an_untrained_network_finds_the_move_that_takes_the_last_flag():
    board = Board({(1, 1): "red rock major"})
    agent = quick(fresh(Flat, board.env), candidates=64)
    for _ in ("pick", "move"):
        play(board.env, agent.act(board.env))
    assert board.result == ("flags", [1, -1])


def test_search_gives_the_policy_and_the_values_of_what_it_tried(game):
    games = MODULES[game].batch(4, 1, autoreset=False)
    for _ in range(6):
        games.step(games.random_actions())
    games.raw_states["actor"][3] = -1  # It is over.
    agent = Lookahead("pretrained", worlds=4, candidates=3, depth=1)
    policy, action_values, value = agent.search(games)
    assert np.array_equal(policy, agent.policy(games))
    tried = ~np.isnan(action_values)
    assert 2 <= tried.sum(axis=1).max() <= 3
    assert not (tried & (games.observe()["action_mask"] == 0)).any()
    for number in range(3):
        alone = agent.search(games.env(number))
        assert alone.value.shape == ()
        assert np.array_equal(alone.action_values, action_values[number], equal_nan=True)
        wanted = agents.load("pretrained").value(games)[number]
        if tried[number].any():
            wanted = policy[number, tried[number]] @ action_values[number, tried[number]]
        assert value[number] == pytest.approx(wanted)
    assert (policy[3].any(), tried[3].any(), value[3]) == (False, False, 0)


@pytest.mark.parametrize("weight", [1, 3])
def test_a_move_that_wins_is_worth_the_result_as_the_network_counts_it(weight):
    """Junqi's search counts a result double when it chooses, and not when it reports."""
    board = Board({(1, 1): "red rock major"})
    stored = agents.load("pretrained").weights_for(board.env.game)
    network = ScorerAgent("it", stored._replace(reward=Reward(0.0, weight)), 0)
    agent = quick(network, candidates=64)
    play(board.env, agent.act(board.env))
    found = agent.search(board.env)
    assert found.action_values[found.policy.argmax()] == weight


def test_in_junqi_the_network_alone_sets_up():
    env = started("junqi", deployment="players")
    assert (quick().policy(env) == agents.load("pretrained").policy(env)).all()


def test_it_improves_a_weak_network(trained):
    alone = evaluate("republic", trained("republic"), "greedy", 32).score
    searcher = Lookahead(trained("republic"), 4, 36, 1, rival="greedy", shaping=0.1)
    assert evaluate("republic", searcher, "greedy", 32).score > alone + 0.03


def test_rollouts_begin_from_the_seats_memory_and_leave_it_as_it_was(game):
    env, seen = started(game), []

    class Watched(Tally):
        def forward(self, observation, memory):
            seen.append(int(memory.max()))
            return super().forward(observation, memory)

    network = agents.load(fresh(Watched, env))
    agent, decisions = quick(network, rival="greedy"), 0
    while decisions < 4:
        if env.agent_selection != "player_0" or len(legal(env)) == 1:
            env.step(agents.load("greedy").act(env))
            continue
        network.value(env)
        seen.clear()
        action = agent.act(env)
        assert min(seen) == decisions < max(seen)
        assert network.value(env) == decisions
        env.step(action)
        decisions += 1


def test_any_network_has_a_name_with_search(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained("republic"), "mine")
    assert agents.load(" Pretrained+Search:8 ").name == "pretrained+search:8"
    assert isinstance(agents.load("mine+search"), Lookahead)
    assert digest(agents.load("mine+search:8")) == digest(Lookahead("mine", 8))
    assert digest(agents.load("mine+search:8")) != digest(Lookahead("mine", 8, beliefs=False))
    assert Name.of("mine+search:8").seen_from(tmp_path, False) == f"{tmp_path}/mine+search:8"
    with pytest.raises(InputError, match="allow-imports"):
        Name.of("own_networks:Flat+search").seen_from(tmp_path, False)


@pytest.mark.parametrize("name", ["pretrained+search", "rusher", "expert", "champion", "master"])
def test_a_built_in_name_wins_over_a_path(name, trained, tmp_path, monkeypatch):
    shutil.copytree(trained("republic"), tmp_path / name)
    assert Name.of(name).seen_from(tmp_path, False) == name
    monkeypatch.chdir(tmp_path)
    assert not isinstance(agents.load(name), ScorerAgent)
    for path in f"./{name}/", Path(name), str(Name.of(Path(name))):
        assert isinstance(agents.load(path), ScorerAgent)


def test_a_run_keeps_its_own_copy_of_an_opponent_that_searches(trained, tmp_path):
    rival = shutil.copytree(trained("republic"), tmp_path / "rival")
    changes = TINY | {"opponents": {f"{rival}+search:1": 1}}
    train("republic", steps=128, out=tmp_path / "run", settings=changes, progress=False)
    shutil.rmtree(rival)
    assert resume(tmp_path / "run", steps=256, progress=False).steps == 256


def test_a_tournament_notices_that_the_network_behind_a_search_has_changed(trained, tmp_path):
    mine = shutil.copytree(trained("republic"), tmp_path / "mine")
    field = [f"{mine}+search:1", "greedy"]
    tournament("republic", field, 4, out=tmp_path / "out", progress=False)
    (mine / "weights.safetensors").unlink()
    agents.save(
        agents.load("pretrained").network("republic"), mine / "weights.safetensors", "republic"
    )
    with pytest.raises(InputError, match="other agents"):
        tournament("republic", field, 4, out=tmp_path / "out", progress=False)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: agents.load("greedy+search"), "only a network can look ahead, and greedy"),
        (lambda: agents.load("pretrained+search+search"), "more than once"),
        (lambda: agents.load("pretrained+search:0"), "worlds must be a whole number from 1"),
        (lambda: agents.load("best+search"), "unknown agent 'best'"),
        (lambda: quick(depth=2.5), "depth must be"),
        (lambda: quick(temperature=0), "temperature must be a number"),
        (lambda: quick(pull=float("nan")), "pull must be a number"),
        (lambda: quick(beliefs="yes"), "beliefs must be"),
        (lambda: quick(rival="hider").act(started("republic")), "plays only junqi"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def shaping(agent, game):
    return agents.load(agent).reward_in(started(game).game).shaping


def test_a_networks_shaping_stays_with_it_when_it_is_taken_out_or_saved(game, tmp_path):
    agents.save(expert := agents.load("expert"), tmp_path / "copy.safetensors", game=game)
    for copy in tmp_path / "copy.safetensors", expert.network(game), expert.network():
        assert shaping(copy, game) == {"junqi": 0.025, "republic": 0.005}[game]


@pytest.mark.parametrize(("teacher", "wanted"), [("expert", 0.005), ("greedy", 0)])
def test_a_clone_has_its_teachers_shaping(teacher, wanted, tmp_path):
    imitate("republic", teacher, steps=1, network="scorer_v1", out=tmp_path, progress=False)
    assert shaping(tmp_path, "republic") == wanted


def test_a_search_round_a_search_is_refused_with_the_right_name():
    with pytest.raises(InputError, match=r"as in expert\+search:4"):
        agents.load("master+search:4")
