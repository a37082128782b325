"""The examples that need no other library. Each must learn, or win, on the public interface."""

import ast
import json
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

from api_reference import PUBLIC_MODULES
from hiddenranks import agents
from hiddenranks.envs import records
from hiddenranks.eval import evaluate, exploitability

EXAMPLES = Path(__file__).parents[1] / "examples"
LEAST = {"preset": "tiny", "idle_limit": 1}


@pytest.fixture
def scores(monkeypatch, capsys, tmp_path):
    def scores(line, pattern=r"([\d.]+)%"):
        name, *arguments = line.split()
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(each) for each in re.findall(pattern, capsys.readouterr().out)]

    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    yield scores
    torch.set_num_threads(threads)


def test_magnetic_mirror_descent_learns(scores):
    before, after = scores("mmd_self_play.py republic --steps 150000 --games 400 --out weights")
    assert before < 2 < 18 < after


def test_information_set_mcts_wins(scores):
    assert scores("ismcts.py --games 32 --waves 3")[0] > 30


def test_a_recurrent_network_learns(scores):
    assert scores("recurrent_network.py republic --steps 80000")[0] > 18


def test_an_auxiliary_head_learns_what_is_hidden_while_its_network_learns_to_play(scores):
    first, last, score = scores("belief_head.py --steps 40000", r"\d+\.\d+")
    assert first > 1.6 > 1.3 > last
    assert score > 10


def test_neurd_nears_an_equilibrium(scores):
    *_, last = scores("neurd.py --idle-limit 1 --steps 60000", r": ([\d.]+)")
    assert last < exploitability("junqi", "random", rules=LEAST).nash_conv / 2


@pytest.mark.parametrize("name", ["belief_head.py", "neurd.py"])
def test_a_rule_of_ones_own_takes_under_60_lines(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 60


def test_optuna_prunes_some_trials_and_they_stop_early(scores):
    pruned, _ = scores(
        "optuna_tuning.py republic --trials 5 --steps 49152 --games 40", r": ([\d.]+)"
    )
    steps = [json.loads(x.read_text())["steps"] for x in Path("runs/optuna").glob("*/run.json")]
    assert 0 < sum(each < 49152 for each in steps) <= pruned < 5


def test_openspiels_cfr_nears_an_equilibrium_of_junqi(scores):
    theirs, ours = scores("openspiel_cfr.py --idle-limit 1 --iterations 10", r": ([\d.]+)")
    assert theirs == pytest.approx(ours, abs=1e-6)
    assert ours < exploitability("junqi", "random", rules=LEAST).nash_conv / 2


def test_openspiels_mcts_wins(scores):
    score, fair_share = scores("openspiel_ismcts.py --games 45 --simulations 16")
    assert score > fair_share + 5


def test_openspiels_nfsp_updates_its_junqi_policy(scores):
    """To learn anything it needs minutes."""
    before, after = scores("openspiel_nfsp.py --idle-limit 1 --episodes 200", r": ([\d.]+)")
    assert 0 < after != before


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("hang", "no reply to GO in 1.0 s"),
        ("die", "the engine died"),
        ("illegal", "never moves (J6)"),
        ("babble", "answered GO with 'hello'"),
        ("army", "its ARRAY lacks a flag"),
    ],
)
def test_a_faulty_junqi_engine_forfeits_with_the_cause(scores, fault, cause):
    engine = f"{sys.executable} {EXAMPLES.parent / 'tests/support/tiny_engine.py'} {fault}"
    seconds = 1 if fault == "hang" else 60
    line = f"championship_engine.py --games 2 --seconds {seconds} --opponent random {engine}"
    assert sum(scores(line, rf"forfeited (\d): .*{re.escape(cause)}")) == 2


def test_our_junqi_agent_plays_through_the_protocol_as_it_does_at_home(scores):
    player = f"{sys.executable} {EXAMPLES / 'championship_player.py'} greedy --seed 0"
    line = (
        f"championship_engine.py --games 2 --seconds 300 --opponent hider --record it -- {player}"
    )
    assert scores(line, r"forfeited (\d)") == []
    greedy, agreed = agents.load("greedy"), []
    for record in records.read("it"):
        env, me = record.env(0), f"player_{record.agents.index('engine')}"
        for action in record.actions:
            if env.agent_selection == me and not env.view(me)["deploying"]:
                agreed.append(greedy.act(env) == action)
            env.step(action)
    assert len(agreed) > 40
    assert sum(agreed) > len(agreed) / 3  # It breaks ties otherwise.


@pytest.mark.parametrize(("limit", "loser"), [(11, "red"), (10, "blue")])
def test_the_junqi_referee_counts_both_sides_idle_moves_together(limit, loser, tmp_path):
    class Shuffling:
        def act(self, env):
            view = env.view(env.agent_selection)
            if view["deploying"]:
                return agents.load("heuristic").act(env)
            path = (34, 38) if view["round"] % 2 else (38, 34)
            return path[view["choice"] is not None]

    example = runpy.run_path(str(EXAMPLES / "championship_engine.py"))
    players = [example["OnTheClock"](Shuffling(), name, limit) for name in "ab"]
    rules = example["RULES"] | {"idle_limit": limit // 2 + 1}
    evaluate("junqi", *players, 2, rules=rules, on_error="forfeit", record=tmp_path / "it")
    for record in records.read(tmp_path / "it"):
        view = record.env().view("referee")
        assert view["moves"] + record.forfeit == limit
        assert view["winners"] == [int(loser == "red")]


@pytest.mark.parametrize("limit", [10, 31])
def test_our_junqi_agent_beats_an_engine_that_only_waits(scores, limit):
    engine = f"{sys.executable} {EXAMPLES.parent / 'tests/support/tiny_engine.py'} none"
    line = f"championship_engine.py --games 2 --limit {limit} --opponent greedy {engine}"
    assert scores(line, r"(\d) (?:wins|draws|losses)") == [0, 0, 2]


def test_an_engine_is_told_how_each_game_ended(tmp_path):
    engine = [sys.executable, EXAMPLES.parent / "tests/support/tiny_engine.py", "none"]
    example = runpy.run_path(str(EXAMPLES / "championship_engine.py"))
    seated = example["OnTheClock"](
        example["Engine"]([*engine, tmp_path / "heard"], 11, 60), "it", 11
    )
    for result, line in {"loss": "END 0", "draw": "END 2"}.items():
        rules = example["RULES"] | {"idle_limit": 6, "idle_result": result}
        found = evaluate("junqi", seated, "hider", 2, rules=rules)
        heard = (tmp_path / "heard").read_text().splitlines()
        assert sorted(heard) == [line] * (found.losses + found.draws) + ["END 1"] * found.wins
        assert len(heard) == 2
        (tmp_path / "heard").unlink()


@pytest.mark.parametrize("seat", [0, 1])
def test_our_junqi_player_attacks_rather_than_make_the_last_idle_move(seat):
    example = runpy.run_path(str(EXAMPLES / "championship_player.py"))
    player = example["Player"](agents.load("hider"), seat, 11 - seat, 0)
    rival, env = agents.load("hider"), player.env
    for _ in range(10 - seat):
        for _ in range(2):
            env.step(rival.act(env))
        assert env.view("referee")["last"][-1]["fight"] is None
    player.choose()
    assert player.move[1] in player.pieces(env, 1 - seat)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_uses_only_the_public_interface(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hiddenranks"):
            assert node.module in PUBLIC_MODULES
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            assert not re.match("_(?!_)", node.attr)
