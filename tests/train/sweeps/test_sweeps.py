import csv
import dataclasses
import json
import tomllib

import pytest

from hiddenranks._common.configs import CONFIGS
from hiddenranks.envs import InputError
from hiddenranks.eval import tournament
from hiddenranks.train import sweep, train
from hiddenranks.train.sweeps.config import load_sweep
from playing import SMALL_SWEEP, TINY

SMALL = tomllib.loads(SMALL_SWEEP)
PLAY = {"game": "republic", "play": {"agents": ["greedy"], "games": 40}}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return sweep(SMALL, out=tmp_path_factory.mktemp("sweep"), progress=False)


def test_a_sweep_trains_each_case_with_each_seed_and_summarises_them(swept):
    assert [case["case"] for case in swept.cases] == ["ppo.entropy=0.01", "ppo.entropy=0.1"]
    for case in swept.cases:
        scores = [run["score"] for run in case["runs"]]
        assert case["low"] <= case["score"] == pytest.approx(sum(scores) / 2)
        assert [point["steps"] for point in case["curve"]] == [128, 256]
    assert json.loads((swept.folder / "results.json").read_text()) == swept.as_dict()
    runs = table(swept.folder / "runs.csv")
    assert [(row["ppo.entropy"], row["seed"]) for row in runs] == [
        (entropy, seed) for entropy in ("0.01", "0.1") for seed in "01"
    ]
    page = (swept.folder / "report.html").read_text()
    for words in (
        "Learning curves",
        "Seat effects",
        "How games ended",
        "hiddenranks sweep",
        "torch",
    ):
        assert words in page


def test_two_cases_are_compared_across_their_seeds(swept):
    def case(name, scores):
        return {"case": name, "runs": [{"score": x, "low": x, "high": x} for x in scores]}

    cases = [case("ours", [0.31, 0.52, 0.73]), case("theirs", [0.3, 0.5, 0.7])]
    found = dataclasses.replace(swept, cases=cases).compare("ours", "theirs")
    assert (found.difference, found.low, found.high) == pytest.approx((0.02, -0.0048, 0.0448), 0.01)
    first, second = swept.cases
    found = swept.compare(first["case"], second["case"])
    assert found.low < found.difference == first["score"] - second["score"] < found.high
    with pytest.raises(InputError, match="unknown case 'ours'"):
        swept.compare("ours", first["case"])


def test_each_runs_own_curve_is_kept(swept):
    points = table(swept.folder / "run_curves.csv")
    assert [(row["seed"], row["steps"]) for row in points[:4]] == [
        (seed, steps) for seed in "01" for steps in ("128", "256")
    ]
    last = [float(row["score"]) for row in points[:4] if row["steps"] == "256"]
    assert swept.cases[0]["curve"][-1]["score"] == pytest.approx(sum(last) / 2)


def test_a_run_of_a_sweep_is_the_run_that_train_gives(swept, tmp_path):
    settings = TINY | {"ppo": TINY["ppo"] | {"entropy": 0.1}}
    train("republic", steps=256, seed=1, out=tmp_path, settings=settings, progress=False)
    theirs = swept.folder / swept.cases[1]["runs"][1]["folder"] / "weights.safetensors"
    assert theirs.read_bytes() == (tmp_path / "weights.safetensors").read_bytes()


def test_two_workers_give_the_same_sweep(swept, tmp_path):
    assert sweep(SMALL, out=tmp_path, workers=2, progress=False).as_dict() == swept.as_dict()


def test_a_grown_sweep_trains_only_what_is_new(swept, tmp_path):
    first = sweep(
        SMALL | {"seeds": 1, "grid": {"ppo.entropy": [0.1]}}, out=tmp_path, progress=False
    )
    assert (first.cases[0]["low"], first.cases[0]["curve"][0]["low"]) == (None, None)
    weights = next(tmp_path.glob("runs/*/seed-0/weights.safetensors"))
    written = weights.stat().st_mtime_ns
    assert sweep(SMALL, out=tmp_path, progress=False).as_dict() == swept.as_dict()
    assert weights.stat().st_mtime_ns == written
    next(tmp_path.glob("jobs/*/seed-1.json")).write_text('{"format": 1, "ste')
    assert sweep(SMALL, out=tmp_path, progress=False).as_dict() == swept.as_dict()


def test_a_sweep_can_just_play_under_each_rule_set(tmp_path):
    cases = [{"name": "=usual"}, {"majority": "voters"}]
    config = PLAY | {"seeds": 2, "cases": cases, "grid": {"NUM_PLAYERS": [3, 5]}}
    result = sweep(config, out=tmp_path, progress=False)
    assert [(case["case"], len(case["seats"]), case["games"]) for case in result.cases] == [
        ("=usual, num_players=3", 3, 80),
        ("=usual, num_players=5", 5, 80),
        ("majority=voters, num_players=3", 3, 80),
        ("majority=voters, num_players=5", 5, 80),
    ]
    first = table(tmp_path / "summary.csv")[0]
    assert (first["case"], first["rules.majority"]) == ("'=usual, num_players=3", "table")


def test_several_agents_play_the_tournament_of_each_rule_set(tmp_path):
    field = ["greedy", "heuristic"]
    config = PLAY | {"play": {"agents": field, "games": 40}, "grid": {"challenges": [True]}}
    (case,) = sweep(config, seed=3, rules={"num_players": 5}, out=tmp_path, progress=False).cases
    rules = {"challenges": True, "num_players": 5}
    assert case["ratings"] == tournament("republic", field, 40, seed=3, rules=rules).ratings


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("sweeps/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_sweeps_load_by_name(path):
    assert len(load_sweep(path.stem, None, None).cases) > 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"grids": {}}, "did you mean 'grid'"),
        ({"grid": {"ppo.entropi": [1]}}, "case ppo.entropi=1: ppo: .*did you mean 'entropy'"),
        ({"grid": {"num_player": [3]}}, "did you mean 'num_players'"),
        ({"grid": {"num_players": [3, 7]}}, "case num_players=7: .*from 3 to 6"),
        ({"grid": {"num_players": 3}}, "must be a list"),
        ({"grid": {"num_players": [3, 3]}}, "2 cases are called"),
        ({"grid": {"num_players": [3], "rules": {"num_players": [4]}}}, "given twice"),
        ({"grid": {"steps": list(range(99)), "threads": list(range(99))}}, "at most 1000 cases"),
        ({"cases": [{"ppo": {"entropy": 1}}]}, "also in the grid"),
        ({"seeds": [1, 2], "seed": 5}, "no first seed"),
        ({"seeds": [1, 1]}, "must all differ"),
        ({"seeds": 10**9}, "from 1 to 1000"),
        ({"format": 2}, "upgrade hiddenranks"),
        ({"opponents": {"hider": 1}}, "plays only junqi"),
        ({"evaluation": {"games": 0}}, "must be 1 or more"),
        ({"play": PLAY["play"]}, "a sweep that only plays 'steps'"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sweep(SMALL | changes, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "part", ['[play]\nagents = ["boom:A"]', '[grid]\nevaluation.opponent = ["boom:A"]']
)
def test_a_file_imports_nothing_without_leave(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "boom.py").write_text("open('ran', 'w').close()")
    (tmp_path / "sweep.toml").write_text(f'game = "republic"\n{part}')
    with pytest.raises(InputError, match="--allow-imports"):
        sweep("sweep.toml")
    assert not (tmp_path / "ran").exists()


def test_a_rule_cannot_be_set_and_varied(tmp_path):
    with pytest.raises(InputError, match="varies num_players"):
        sweep(PLAY | {"grid": {"num_players": [3]}}, rules={"num_players": 5}, out=tmp_path)


def test_a_sweep_warns_of_a_rating_that_rests_on_the_prior(tmp_path):
    sweep(PLAY | {"play": {"agents": ["random", "greedy"], "games": 8}}, out=tmp_path)
    assert "random never won" in (tmp_path / "report.html").read_text()


def test_training_logs_to_tensorboard(swept):
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = swept.folder / swept.cases[0]["runs"][0]["folder"]
    events = reading.EventAccumulator(str(run / "tensorboard")).Reload()
    entropies = [float(row["entropy"]) for row in table(run / "metrics.csv")]
    assert [each.value for each in events.Scalars("ppo/entropy")] == pytest.approx(entropies, 1e-4)
    assert [each.step for each in events.Scalars("anchors/greedy")] == [128, 256]
