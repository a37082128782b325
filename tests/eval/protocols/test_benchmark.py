import csv
import json
import shutil
import threading
import tomllib
from pathlib import Path

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks._jobs.runner import Backend
from hiddenranks.envs import InputError
from hiddenranks.eval import benchmark, exploitability
from hiddenranks.train import sweep, train
from own_agents import Seeded
from playing import SMALL_SWEEP, TINY

OWN = {"population": ["greedy", "heuristic"], "games": 40}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    named = {"greedy": "greedy", "=50% of_it & <b>": "heuristic"}
    return benchmark("republic-v1", named, quick=True, out=tmp_path_factory.mktemp("benchmark"))


@pytest.fixture
def jobs_done(monkeypatch):
    done = []
    finish = Backend.finish

    def noting(backend, jobs, *rest):
        done.extend(jobs)
        finish(backend, jobs, *rest)

    monkeypatch.setattr(Backend, "finish", noting)
    return done


def test_the_mean_is_of_every_scenario_and_the_worst_is_played_again(quick):
    for row in quick.agents:
        own = [each for each in quick.scenarios if each["agent"] == row["agent"]]
        assert len(own) == 16
        assert row["mean"] == pytest.approx(np.mean([each["score"] for each in own]))
        assert row["mean_low"] < row["mean"] < row["mean_high"]
        lowest = min(own, key=lambda each: each["score"])
        assert row["worst_scenario"] == lowest["scenario"]
        assert row["worst_low"] < row["worst"] < row["worst_high"]
        assert row["worst"] != lowest["score"]


def test_scores_at_other_tables_are_restated_for_four_seats(quick):
    assert {row["seats"] for row in quick.scenarios} == {3, 4, 5, 6}
    for row in quick.scenarios:
        assert row["score"] / quick.fair_share == pytest.approx(row["share"] * row["seats"])
        assert row["low"] < row["score"] < row["high"]


def test_a_quick_run_says_everywhere_that_it_is_not_the_protocol(quick):
    assert (quick.protocol, quick.quick) == ("republic-v1 (quick)", True)
    for name in ("report.html", "table.tex"):
        assert "is not the protocol" in (quick.folder / name).read_text("utf-8")
    for name in ("agents.csv", "scenarios.csv"):
        with (quick.folder / name).open(encoding="utf-8-sig", newline="") as file:
            assert {row["protocol"] for row in csv.DictReader(file)} == {quick.protocol}


def test_the_files_hold_the_result_and_names_stay_text(quick):
    assert json.loads((quick.folder / "results.json").read_text()) == quick.as_dict()
    assert ",'=50% of_it" in (quick.folder / "agents.csv").read_text()
    assert "of_it &amp; &lt;b&gt;" in (quick.folder / "report.html").read_text()
    table = (quick.folder / "table.tex").read_text()
    assert table == quick.latex()
    mean = 100 * quick.agents[1]["mean"]
    assert rf"=50\% of\_it \& \textless{{}}b\textgreater{{}} & {mean:.1f} " in table
    assert len(quick.to_frame("scenarios")) == 32


def test_known_scores_come_out():
    """An agent takes exactly its fair share from itself, and `heuristic` always beats `random`."""
    greedy = agents.load("greedy")
    result = benchmark("republic", [greedy], population={"mirror": greedy}, games=40)
    (row,) = result.agents
    assert (row["mean"], row["worst"], result.games) == (0.25, 0.25, 120)
    population = ["random", "pretrained", ["random", "greedy"]]
    result = benchmark("republic", ["heuristic"], population=population, games=80)
    assert [row["scenario"] for row in result.scenarios][1:] == ["pretrained", "random or greedy"]
    assert (result.scenarios[0]["score"], result.agents[0]["worst_scenario"]) == (1, "pretrained")
    assert result.protocol == "republic (own population)"


def test_an_agents_figures_do_not_depend_on_its_company_or_on_workers():
    together = benchmark("republic", ["opposer", Seeded], **OWN, workers=2)
    alone = benchmark("republic", [Seeded], **OWN)
    assert (alone.agents, alone.scenarios) == (together.agents[1:], together.scenarios[2:])


def test_it_plays_only_what_its_folder_lacks(tmp_path, jobs_done):
    first = benchmark("republic", ["opposer"], **OWN, out=tmp_path)
    assert len(jobs_done) == 3
    jobs_done[0].result.write_bytes(b"half a file")
    jobs_done.clear()
    assert benchmark("republic", ["opposer"], **OWN, out=tmp_path) == first
    assert len(jobs_done) == 1
    grown = benchmark("republic", ["impeacher", "opposer"], **OWN, out=tmp_path)
    assert (len(jobs_done), grown.agents[1]) == (4, first.agents[0])
    with pytest.raises(InputError, match="other games"):
        benchmark("republic", ["opposer"], **OWN | {"games": 80}, out=tmp_path)


def test_another_agent_under_an_old_name_gets_none_of_its_games(tmp_path):
    class Locked:
        traits = agents.Traits(stateless=True)

        def __init__(self, name):
            self.lock = threading.Lock()
            self.act_batch = agents.load(name).act_batch

    for make in (str, Locked):
        weak, strong = (
            benchmark("republic", {"mine": make(name)}, **OWN, out=tmp_path).agents[0]["mean"]
            for name in ("random", "heuristic")
        )
        assert weak == 0 < strong


def test_a_rival_that_never_forgets_meets_no_deal_twice():
    class Watcher(Seeded):
        def game_over(self, env, seat):
            decks[env.game_id] = env.raw_states["deck"].tobytes()

    decks = {}
    result = benchmark("republic", ["greedy", "opposer"], population=[Watcher()], games=8)
    assert len(set(decks.values())) == len(decks) == result.games


def test_deterministic_leaves_the_rivals_sampling():
    top = agents.load("pretrained", deterministic=True)
    options = {"population": ["pretrained"], "games": 200}
    by_flag = benchmark("republic", ["pretrained"], deterministic=True, **options)
    assert by_flag.agents == benchmark("republic", [top], **options).agents
    assert by_flag.agents[0]["mode"] == "top action"


def test_junqi_tiny_has_the_exact_exploitability():
    class Plain(Seeded):
        traits = agents.Traits(games_at_once=64)

    result = benchmark("junqi-tiny-v1", ["random", Plain], quick=True)
    exact = exploitability("junqi", "random", rules={"preset": "tiny"}).nash_conv
    assert [row["nash_conv"] for row in result.agents] == [exact, None]
    assert "Plain has no policy" in result.notes()[-1]


def test_it_says_which_rivals_a_run_trained_against(tmp_path):
    def run(name, opponents, **more):
        settings = TINY | {"opponents": opponents}
        out = tmp_path / name
        return train(
            "republic", steps=128, out=out, settings=settings, progress=False, **more
        ).folder

    clean = run("clean", {"varied": 1, "held-out/miser": 0})
    tainted = run("tainted", {"held-out/naysayer": 1, str(clean): 1})
    child = run("child", {"greedy": 1}, init=tainted)
    field = [clean, tainted, child, agents.load(tainted), tainted / "weights.safetensors"]
    population = ["held-out/naysayer", "held-out/miser", clean]
    result = benchmark("republic", field, population=population, games=8)
    both = f"held-out/naysayer, {clean}"
    assert [row["trained_against"] for row in result.agents] == ["", both, both, both, both]
    assert [row["held_out"] for row in result.scenarios[3:6]] == [False, True, False]
    assert f"{tainted} trained against held-out/naysayer" in result.notes()[0]
    assert "(not held out)" in result.latex()


def test_runs_of_one_method_are_summarised_across_seeds(tmp_path):
    swept = sweep(tomllib.loads(SMALL_SWEEP), out=tmp_path / "sweep", progress=False)
    options = {"population": ["random"], "games": 40}
    result = benchmark("republic", [swept.folder, "greedy"], **options)
    assert [(row["method"], row["runs"]) for row in result.methods] == [
        (case["case"], 2) for case in swept.cases
    ]
    assert f"{swept.folder} greedy --games" in result.command
    method = result.methods[0]
    assert method["mean"] == pytest.approx(np.mean([row["mean"] for row in result.agents[:2]]))
    assert method["mean_low"] < method["mean"] < method["mean_high"]
    assert "each run's own" in result.latex()
    behind = result.compare(method["method"], "greedy")
    assert behind.difference == method["mean"] - result.agents[-1]["mean"]
    assert behind.low < behind.difference < behind.high < 0
    assert result.compare("greedy", method["method"]).low == pytest.approx(-behind.high)
    with pytest.raises(InputError, match="greedy"):
        result.compare("gredy", "greedy")

    runs = [
        shutil.copytree(swept.folder / run["folder"], tmp_path / f"mine-{run['seed']}")
        for run in swept.cases[0]["runs"]
    ]
    other = swept.folder / swept.cases[1]["runs"][0]["folder"]
    alone = benchmark("republic", {"Once": [other], "script": "greedy"}, **options)
    assert alone.compare("Once", "script").low is None
    named = benchmark("republic", {"mine": runs}, **options).methods
    found = benchmark("republic", [*runs, other], **options).methods
    assert named == [method | {"method": "mine"}]
    assert found == [method | {"method": f"{tmp_path / 'mine-'}*"}]


@pytest.mark.parametrize(
    ("name", "field", "options", "message"),
    [
        ("republic-v2", ["greedy"], {}, "did you mean 'republic-v1'"),
        ("republic", ["greedy"], {}, "needs a population"),
        ("republic-v1", ["greedy"], {"population": ["greedy"]}, "is frozen"),
        ("republic-v1", ["greedy"], {"games": 8}, "fixes its games"),
        ("republic-v1", ["greedy"], {"seed": 1}, "fixes its seed"),
        ("republic-v1", ["greedy"], {"rules": {"num_players": 3}}, "fixes its rules"),
        ("republic-v1", [], {}, "number of agents"),
        ("republic-v1", "greedy", {}, "must be a list"),
        ("republic-v1", {"mine": []}, {}, "number of runs"),
        ("republic-v1", ["hider"], {}, "plays only junqi"),
        ("republic", ["greedy"], {"population": []}, "number of scenarios"),
        ("republic", ["greedy"], {"population": 3}, "population must be a list"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(name, field, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        benchmark(name, field, **options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_prints_a_table_and_says_how_to_repeat_it(cli):
    status, out, _ = cli("benchmark republic heuristic --population greedy --games 8 --out one")
    assert (status, "worst" in out, "report.html" in out) == (0, True, True)
    first = json.loads(Path("one/results.json").read_text())
    status, out, _ = cli(first["command"].removeprefix("hiddenranks ") + " --json --out two")
    assert json.loads(out) == first | {"folder": "two"}
