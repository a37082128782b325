"""A resumed tournament must not mix the games of two agents."""

import json
import os
import shutil
import subprocess
import sys
import threading

import pytest
import torch

import own_agents
from hiddenranks import agents
from hiddenranks.agents.identity import digest
from hiddenranks.envs import InputError
from hiddenranks.eval import tournament
from hiddenranks.train import sweep

SCRIPT = """
import numpy as np, torch
class Mine:
    def __init__(self):
        self.names, self.net = {"a", "b", "c", "d"}, torch.nn.Linear(2, 2)
    def act(self, env):
        return np.flatnonzero(env.observe(env.agent_selection)["action_mask"])[PLACE]
"""


def play(agent, out, games=8, **options):
    return tournament("republic", {"mine": agent, "greedy": "greedy"}, games, out=out, **options)


def picking(place):
    class Picker:
        def act(self, env):
            return own_agents.legal(env)[place]

    return Picker


def with_network(seed):
    agent = own_agents.Seeded()
    torch.manual_seed(seed)
    agent.network = torch.nn.Linear(3, 3)
    return agent


@pytest.mark.parametrize(
    "make",
    [
        own_agents.Seeded,
        picking,
        lambda number: picking(number)(),
        with_network,
        lambda number: agents.load(["heuristic", "opposer"][number]),
        lambda number: agents.load(f"search:{number + 1}"),
    ],
)
def test_an_equal_agent_resumes_and_another_is_refused(make, tmp_path):
    first = play(make(0), tmp_path)
    assert play(make(0), tmp_path).ratings == first.ratings
    with pytest.raises(InputError, match=r"'mine' has changed.*allow_mixing"):
        play(make(1), tmp_path)


def test_weights_are_known_under_any_name_and_not_by_their_path(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(trained("republic"), tmp_path / "run")
    first = tournament("republic", ["run", "greedy"], 8, out="out")
    monkeypatch.setattr("hiddenranks._jobs.job.Job.run", None)
    for spelling in ("./run/", run, run / "weights.safetensors", trained("republic")):
        again = tournament("republic", [spelling, "greedy"], 8, out="out")
        assert again.ratings[1] == first.ratings[1] | {"agent": os.fspath(spelling)}
    tournament("republic", ["run", "greedy"], 8, out="out")
    shutil.copy(min(run.glob("checkpoints/*")), run / "weights.safetensors")
    with pytest.raises(InputError, match="'run' has changed"):
        tournament("republic", ["run", "greedy"], 8, out="out")


def test_an_agent_that_cannot_be_looked_into_resumes_only_when_told(tmp_path, capsys):
    agent = own_agents.Seeded()
    agent.lock = threading.Lock()
    play(agent, tmp_path)
    with pytest.raises(InputError, match="cannot be compared"):
        play(agent, tmp_path)
    assert play(agent, tmp_path, allow_mixing=True).games == 8
    assert "the results mix the two" in capsys.readouterr().err


def test_an_edited_module_is_another_agent(cli, tmp_path):
    line = "tournament republic edited:Mine greedy --games 8 --out out"
    config = {"game": "republic", "play": {"agents": ["edited:Mine", "greedy"], "games": 8}}
    for place, status in ((0, 0), (0, 0), (-1, 2)):
        (tmp_path / "edited.py").write_text(SCRIPT.replace("PLACE", str(place)))
        sys.modules.pop("edited", None)
        assert cli(line)[0] == status
        sweep(config, out="sweep", progress=False)
    assert cli(f"{line} --allow-mixing")[0] == 0
    assert len(list(tmp_path.glob("sweep/jobs/*"))) == 2


def test_a_format_1_folder_knows_a_class_by_name_and_an_object_not_at_all(tmp_path):
    def as_released(identity):
        plan = json.loads((tmp_path / "experiment.json").read_text())
        plan["agents"][0][1] = identity
        (tmp_path / "experiment.json").write_text(json.dumps(plan))

    first = play("own_agents:Seeded", tmp_path)
    as_released("own_agents:Seeded")
    assert play("own_agents:Seeded", tmp_path).ratings == first.ratings
    as_released("an object")
    with pytest.raises(InputError, match="cannot be compared"):
        play(own_agents.Seeded(), tmp_path)


def test_a_scripts_agent_is_the_same_in_every_process():
    code = f"PLACE = 0{SCRIPT}from hiddenranks.agents.identity import digest\n"
    code += "torch.manual_seed(0); print(digest(Mine()))"
    found = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": x}
        )
        for x in "12"
    }
    assert [len(each.strip()) for each in found] == [len(digest(0))]


def test_a_table_that_is_held_open_stops_nothing(held_open, tmp_path, capsys):
    with held_open("ratings.csv"):
        assert play("random", tmp_path).games == 8
    assert "cannot write" in capsys.readouterr().err
    assert (tmp_path / "report.html").exists()
    play("random", tmp_path)
    assert (tmp_path / "ratings.csv").exists()


def test_workers_end_where_no_program_can_be_found():
    code = "from hiddenranks.eval import tournament\n"
    code += "tournament('republic', ['greedy', 'random'], 8, workers=2)"
    line = [sys.executable, "-W", "error::UserWarning", "-c", code]
    assert subprocess.run(line, env=os.environ | {"PATH": ""}, timeout=200).returncode == 0


def test_in_a_large_field_an_agent_that_never_won_has_a_low_nash_score(cli):
    field = {"loser": "random"} | {f"copy {number}": "greedy" for number in range(39)}
    result = tournament("republic", field, 80)
    (rated,), (averaged,) = (
        [x for x in rows if x["agent"] == "loser"] for rows in (result.ratings, result.nash)
    )
    assert any(pair["games"] == 0 for pair in result.pairs)
    assert rated["score"] == 0
    assert averaged["score"] < 0.2
