import csv
import json
import random
import re
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

import own_agents
from hiddenranks import agents
from hiddenranks.envs import AgentError, InputError, WorkerError, records
from hiddenranks.eval import tournament
from hiddenranks.eval.stats.cycles import cycles
from hiddenranks.eval.stats.intervals import interval

FIELD = ["random", "greedy", "heuristic"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_ranks_the_baselines_and_writes_tables_that_agree(game, tmp_path):
    result = tournament(game, FIELD, 600 if game == "republic" else 60, out=tmp_path)
    assert [row["agent"] for row in result.ratings] == FIELD[::-1]
    assert (result.anchor, result.ratings[1]["rating"], result.cycles) == ("greedy", 0, [])
    assert all(row["low"] <= row["rating"] <= row["high"] for row in result.ratings)
    assert result.nash[0] == {"agent": "heuristic", "score": 0.5, "weight": 1}
    assert json.loads((tmp_path / "results.json").read_text()) == result.as_dict()

    played = rows(tmp_path / "games.csv")
    assert len({row["game"] for row in played}) == result.games
    for rated in result.ratings:
        shares = [float(row["share"]) for row in played if row["agent"] == rated["agent"]]
        assert np.mean(shares) == pytest.approx(rated["score"], abs=1e-5)
    first = [float(row["share"]) for row in played if row["seat"] == "0"]
    assert np.mean(first) == pytest.approx(result.seats[0]["share"], abs=1e-5)
    assert sum(row["share"] for row in result.endings) == pytest.approx(1)
    assert result.matrix["greedy"]["heuristic"] + result.matrix["heuristic"]["greedy"] == 1


def test_the_matrix_counts_each_winner_against_each_other_seat(tmp_path):
    result = tournament("republic", ["greedy", "heuristic", "opposer"], 120, out=tmp_path)
    played, wins = rows(tmp_path / "games.csv"), {"greedy": 0, "heuristic": 0}
    for first in range(0, len(played), 4):
        table = played[first : first + 4]
        for one, other in (wins, reversed(wins)):
            share = sum(float(row["share"]) for row in table if row["agent"] == one)
            wins[one] += share * sum(row["agent"] == other for row in table)
    expected = wins["greedy"] / sum(wins.values())
    assert result.matrix["greedy"]["heuristic"] == pytest.approx(expected, abs=1e-4)


def test_seat_effects_and_draws_take_a_whole_deal_as_one_sample(tmp_path):
    result = tournament("republic", ["greedy", "opposer"], 200, out=tmp_path)
    shares = np.reshape([float(row["share"]) for row in rows(tmp_path / "games.csv")], (50, 4, 4))
    assert (shares == 0.5).any()
    by_game = [*shares.transpose(2, 0, 1), shares.max(axis=2) < 1]
    for found, games in zip([*result.seats, result.draws], by_game, strict=True):
        expected = games.mean(), *interval(games.mean(axis=1))
        assert (found["share"], found["low"], found["high"]) == pytest.approx(expected, abs=1e-5)


def test_a_cycle_that_is_only_luck_is_not_reported():
    equals = dict.fromkeys("abcdefghij", "greedy")
    result = tournament("republic", equals, 2000)
    ahead = [[a != b and result.matrix[a][b] > 0.5 for b in equals] for a in equals]
    assert cycles(np.array(ahead))
    assert result.cycles == []


def test_each_deal_is_played_in_every_rotation_and_recording_changes_nothing(game, tmp_path):
    path, field = tmp_path / "games.jsonl", ["greedy", "random"]
    path.symlink_to(tmp_path / "real.jsonl")
    for count in (4, 8, 8):
        result = tournament(game, field, count, record=path, out=tmp_path / "out")
    assert path.is_symlink()
    assert result.as_dict() == tournament(game, field, 8).as_dict()
    games, seats = list(records.read(path)), len(result.seats)
    assert len(games) == 8
    assert all(each.start == games[0].start != games[seats].start for each in games[:seats])
    assert games[1].agents == games[0].agents[-1:] + games[0].agents[:-1]


def test_any_mix_of_agents_takes_part(trained, tmp_path):
    run = trained("republic")
    field = [run, run / "checkpoints", "GREEDY", "greedy", "own_agents:Seeded", own_agents.Careless]
    result = tournament("republic", [*field, agents.load("opposer")], 1, out=tmp_path)
    checkpoints = {f"{run}@{steps}" for steps in (128, 256, 384, 512)}
    assert {row["agent"] for row in result.ratings} == checkpoints | {
        str(run),
        "greedy",
        "greedy (2)",
        "own_agents:Seeded",
        "Careless",
        "opposer",
    }
    assert "Learning curves" in (tmp_path / "report.html").read_text()


def test_the_command_in_the_report_repeats_the_result(tmp_path):
    rules = {"num_players": 3, "challenges": True}
    result = tournament("republic", FIELD, 50, seed=7, rules=rules, anchor="heuristic")
    line = [sys.executable, "-m", *result.command.split(), "--json", "--out", str(tmp_path)]
    assert json.loads(subprocess.check_output(line)) == result.as_dict() | {"folder": str(tmp_path)}


def test_the_command_keeps_the_anchor_of_named_agents():
    field = {"script": "heuristic", "base": "greedy", "twin": "greedy"}
    assert "--anchor heuristic" in tournament("republic", field, 4).command
    assert "--anchor 'greedy (2)'" in tournament("republic", field, 4, anchor="twin").command


def test_results_are_the_same_for_any_number_of_workers(trained):
    field = [trained("republic"), "own_agents:Seeded", own_agents.Careless(), "greedy"]
    before = random.getstate()
    alone = tournament("republic", field, 200)
    assert random.getstate() == before
    assert tournament("republic", field, 200, workers=2) == alone


def test_finished_jobs_are_kept_and_damaged_ones_are_played_again(tmp_path):
    field = ["own_agents:Seeded", "greedy"]
    tournament("republic", field, 140, out=tmp_path)
    kept, damaged, *_ = sorted((tmp_path / "jobs").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"\x77")
    written = kept.stat().st_mtime_ns
    longer = tournament("republic", field, 200, out=tmp_path)
    assert longer.as_dict() == tournament("republic", field, 200).as_dict()
    assert kept.stat().st_mtime_ns == written


def test_a_folder_refuses_another_tournament(trained, tmp_path):
    weights, out = tmp_path / "mine.safetensors", tmp_path / "out"
    first, second, *_ = sorted((trained("republic") / "checkpoints").iterdir())
    shutil.copy(first, weights)
    tournament("republic", [weights, "greedy"], 4, out=out)
    with pytest.raises(InputError, match="other seed: 0, not 1"):
        tournament("republic", [weights, "greedy"], 4, out=out, seed=1)
    with pytest.raises(InputError, match="not an empty folder"):
        tournament("republic", [weights, "greedy"], 4, out=tmp_path)
    shutil.copy(second, weights)
    with pytest.raises(InputError, match="other agents"):
        tournament("republic", [weights, "greedy"], 4, out=out)


@pytest.fixture
def fate(tmp_path, monkeypatch):
    monkeypatch.setenv("FATE", str(tmp_path / "fate"))
    return tmp_path / "fate"


UNLUCKY = "republic", ["greedy", "own_agents:Unlucky"], 400


@pytest.mark.parametrize(
    ("what", "workers", "message"),
    [("raise", 1, "raised ZeroDivisionError: oops"), ("illegal", 2, "cannot play 383")],
)
def test_a_failing_agent_is_named_and_finished_results_survive(
    fate, tmp_path, what, workers, message
):
    whole = tournament(*UNLUCKY, out=tmp_path / "out")
    jobs = sorted((tmp_path / "out" / "jobs").iterdir())
    for job in jobs[1:]:
        job.unlink()
    fate.write_text(what)
    with pytest.raises(AgentError, match=f"agent own_agents:Unlucky.*{message}") as failed:
        tournament(*UNLUCKY, out=tmp_path / "out", workers=workers)
    assert "Finished jobs are kept" in failed.value.__notes__[0]
    assert jobs[0].exists()
    fate.unlink()
    assert tournament(*UNLUCKY, out=tmp_path / "out") == whole


def test_a_killed_workers_job_is_retried_and_counted_once(fate):
    fate.write_text("die once")
    survived = tournament(*UNLUCKY, workers=2)
    assert not fate.exists()
    assert survived == tournament(*UNLUCKY)


def test_a_job_that_always_kills_its_worker_is_given_up(fate, monkeypatch):
    monkeypatch.setattr("hiddenranks._jobs.runner._MOST_TRIES", 2)
    fate.write_text("die")
    with pytest.raises(WorkerError, match="2 workers in a row died on deals"):
        tournament(*UNLUCKY, workers=2)


def test_names_stay_text_in_the_page_and_in_spreadsheets(tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", "@SUM(A1)", "1e5", "军棋", "a;=2", "{{ 7*7 }}"]
    tournament("republic", dict.fromkeys(names, "greedy"), 1, out=tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in html
    assert "{{ 7*7 }}" in html
    assert not re.search(r"<script|(src|href)=\"(?!data:|#)", html)
    safe = {names[0], "'=1+1", "'@SUM(A1)", "'1e5", "军棋", "a;'=2", names[-1]}
    for table in ("ratings", "pairs", "nash", "games"):
        assert {row["agent"] for row in rows(tmp_path / f"{table}.csv")} == safe
        assert (tmp_path / f"{table}.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_an_agent_that_cannot_be_pickled_plays_in_this_process_only():
    agent = own_agents.Seeded()
    agent.lock = threading.Lock()
    result = tournament("republic", [agent, "greedy"], 4)
    assert result.games == 4
    assert result.ratings == tournament("republic", [own_agents.Seeded(), "greedy"], 4).ratings
    agent.reseed = print
    with pytest.raises(InputError, match="Seeded cannot be pickled"):
        tournament("republic", [agent, "greedy"], 4, workers=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": ["greedy"]}, "at least two"),
        ({"agents": "greedy"}, "must be a list"),
        ({"agents": ["greedy"] * 101}, "at most 100"),
        ({"agents": ["greedy", "hider"]}, "plays only junqi"),
        ({"agents": ["greedy", 7]}, "an object with act"),
        ({"agents": ["greedy", "gredy"]}, "did you mean 'greedy'"),
        ({"anchor": "search"}, "unknown anchor"),
        ({"games": 0}, "games must be"),
        ({"workers": 0}, "workers must be"),
        ({"ray": "not an address"}, "a Ray address is"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tournament(**{"game": "republic", "agents": FIELD, "out": tmp_path / "out"} | changes)
    assert not list(tmp_path.iterdir())


def test_no_figure_is_shown_as_minus_zero(tmp_path):
    from hiddenranks._cli.evaluation import standings

    result = tournament("republic", FIELD, 24, out=tmp_path)
    result.ratings[0].update(rating=-0.3, low=-0.4)
    assert not re.search(r"-0(?![.\d])", standings(result))
    assert "-0.0," not in (tmp_path / "results.json").read_text()
