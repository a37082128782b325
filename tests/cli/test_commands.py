import json
import shlex
import subprocess
import sys

import pytest

from hiddenranks.envs import InputError

RECIPE = 'game = "republic"\n[ppo]\nenvs = 16\nrollout_steps = 8\n[evaluation]\ngames = 8'


def test_eval_prints_one_json_object(cli):
    status, out, _ = cli(
        "eval Republic heuristic greedy --games 1e2 --json "
        "--rule num_players=5 --rule challenges=True"
    )
    result = json.loads(out)
    assert status == 0
    assert result["low"] < result["score"] < result["high"]
    assert (result["games"], len(result["by_seat"]), result["rules"]["challenges"]) == (
        100,
        5,
        True,
    )


@pytest.mark.parametrize("typed", ["[9,8,7,6,5,0]", "9,8,7,6,5,0", "(9,8,7,6,5,0)", "9/8/7/6/5/0"])
def test_r17_pay_is_typed_as_a_list_and_a_reports_command_repeats_it(cli, typed):
    line = f"tournament republic greedy random --games 4 --rule pay={typed} --rule chips=20"
    result = json.loads(cli(f"{line} --json")[1])
    assert (result["rules"]["pay"], result["rules"]["chips"]) == ([9, 8, 7, 6, 5, 0], 20)
    again = json.loads(cli(shlex.join([*shlex.split(result["command"])[1:], "--json"]))[1])
    assert (again["rules"], again["pairs"]) == (result["rules"], result["pairs"])


def test_r17_a_sweeps_grid_varies_pay_and_chips(cli, tmp_path):
    grid = "[grid]\npay = [[60, 30, 20, 10, 6, 2], [1, 2, 3, 4, 5, 6]]\nchips = [0, 50]"
    play = '[play]\nagents = ["greedy"]\ngames = 4'
    (tmp_path / "amounts.toml").write_text(f'game = "republic"\n{grid}\n{play}')
    cases = json.loads(cli("sweep amounts.toml --json")[1])["cases"]
    found = [(case["rules"]["pay"][0], case["rules"]["chips"]) for case in cases]
    assert found == [(60, 0), (60, 50), (1, 0), (1, 50)]


def test_eval_reports_in_words(cli):
    out = cli("eval republic greedy random --games 8")[1]
    for words in ("95% interval", "by seat", "endings", "turns on average", "agent: scripted"):
        assert words in out


def test_what_a_users_agent_prints_stays_off_stdout(cli, tmp_path):
    code = "class A:\n def act(self, env):\n  print('hm')\n  "
    code += "return env.last()[0]['action_mask'].argmax()"
    (tmp_path / "chatty.py").write_text(code)
    assert json.loads(cli("eval republic chatty:A greedy --games 4 --json")[1])["games"] == 4
    (tmp_path / "small.toml").write_text(RECIPE + '\n[opponents]\n"chatty:A" = 1')
    assert json.loads(cli("train small.toml --steps 128 --allow-imports --json")[1])["steps"] == 128


def test_tournament_and_sweep_report_in_words_and_in_json(cli, tmp_path):
    out = cli("tournament republic random greedy heuristic --games 1e2")[1]
    for words in ("95% interval", "Nash score", "random never won", "report.html"):
        assert words in out
    result = json.loads(cli("tournament republic greedy heuristic --games 400 --json")[1])
    assert [row["agent"] for row in result["ratings"]] == ["heuristic", "greedy"]
    assert "verdict  better" in cli("eval republic heuristic random --until-decided")[1]
    (tmp_path / "a.toml").write_text(
        'game = "republic"\nplay = {agents = ["greedy", "random"], games = 8}'
    )
    assert "greedy +0" in cli("sweep a.toml")[1]
    assert json.loads(cli("sweep a.toml --json --rule num_players=3")[1])["cases"][0]["games"] == 12


@pytest.mark.parametrize(
    ("typed", "address", "field"),
    [
        ("a b --ray", "local", ["a", "b"]),
        ("--ray search:16 b", "local", ["search:16", "b"]),
        ("a --ray b c", "local", ["a", "b", "c"]),
        ("a b --ray --json", "local", ["a", "b"]),
        ("--ray head:6379 a", "head:6379", ["a"]),
        ("a b --ray=auto", "auto", ["a", "b"]),
        ("a b", None, ["a", "b"]),
    ],
)
def test_rays_address_is_optional(cli, monkeypatch, typed, address, field):
    def stop(game, agents, *settings, **keywords):
        raise InputError(str(agents))

    addresses = []
    monkeypatch.setattr("hiddenranks._jobs.ray_cluster.check", addresses.append)
    monkeypatch.setattr("hiddenranks.eval.tournaments.api.plan_tournament", stop)
    assert cli(f"tournament republic {typed}")[2] == f"Error: {field}\n"
    assert addresses == ([address] if address else [])


def test_exploit_states_a_lower_bound(cli):
    line = "exploit republic greedy --method train --steps 1 --games 8"
    assert "That is a lower bound" in cli(line)[1]
    result = json.loads(cli(f"{line} --json")[1])
    assert result["low"] <= result["score"] <= result["high"]
    assert (result["lower_bound"], result["curve"][0]["steps"]) == (0, result["steps"])


def test_train_resume_and_evaluate(cli, tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE)
    _, out, progress = cli("train small.toml --steps 256 --seed 3 --rule num_players=3 --json")
    result = json.loads(out)
    assert (result["steps"], result["evaluation"]["fair_share"]) == (256, 1 / 3)
    assert "100%, 256 steps" in progress
    assert "Trained for 384 steps" in cli(f"train --resume {result['folder']} --steps 384")[1]
    assert json.loads(cli(f"eval republic {result['folder']} greedy --games 4 --json")[1])[
        "sampled"
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval chess greedy greedy", "choose from: republic, junqi"),
        ("eval republic best greedy", "unknown agent 'best'"),
        ("eval republic greedy greedy --rule num_players=7", "from 3 to 6"),
        ("eval republic greedy greedy --rule challenges", "NAME=VALUE"),
        ("eval republic greedy greedy --games many", "not a whole number"),
        ("eval republic greedy greedy --seed -1", "seed must be"),
        ("exploit republic hider", "plays only junqi"),
        ("exploit republic greedy --games 0", "games must be"),
        ("exploit go greedy", "choose from: republic, junqi"),
        ("eval republic greedy greedy --margin 0.1", "belong to --until-decided"),
        ("eval republic greedy greedy --games " + "9" * 400, "games must be"),
        ("tournament republic greedy", "at least two agents"),
        ("tournament republic greedy random --ray 1.2.3", "a Ray address is"),
        ("sweep republic-balanse", "did you mean 'republic-balance'"),
        ("play republic --seat 4", "unknown seat '4'"),
        ("play republic --setup a.jql", "is for junqi"),
        ("play republic hider --terminal", "plays only junqi"),
        ("play republic --port 70000", "port must be"),
        ("replay missing.jsonl", "cannot be read"),
        ("replay a --check --browser", "give one of"),
        ("train", "name a game"),
        ("train republik", "did you mean 'republic'"),
        ("train missing.toml", "no recipe file"),
        ("train republic --minutes 1 --steps 5", "not both"),
        ("train republic --minutes nan", "minutes must be a number above 0"),
        ("train republic --resume somewhere", "--resume keeps"),
        ("train --resume somewhere", "not a run folder"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(cli, tmp_path, line, message):
    status, out, error = cli(line)
    assert (status, out) == (2, "")
    assert message in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["hiddenranks", "hiddenranks.train", "hiddenranks.eval"])
def test_help_loads_nothing_heavy(module, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {row.rsplit("|", 1)[-1].strip() for row in done.stderr.splitlines()}
    assert "Usage:" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numba", "matplotlib", "pygame"}
