"""What earlier releases wrote and showed. Never regenerate these samples: add new ones."""

import json
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

from fingerprints import CASES, fingerprints, kept_games
from hiddenranks import agents
from hiddenranks.envs import records
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import analyse, benchmark, tournament
from hiddenranks.text import grade
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv, resume, sweep, train
from playing import started

GOLDEN = Path(__file__).parent / "golden"
FINGERPRINTS = json.loads((GOLDEN / "fingerprints.json").read_text())


def test_seeded_play_and_observations_are_as_released(game):
    released = FINGERPRINTS[f"{game}_v0"]
    assert fingerprints(game) == released, "a changed layout must be a new _vN beside the old"


@pytest.mark.parametrize("features", ["features_v1", "features_v2"])
def test_later_features_are_as_networks_have_learned_them(game, features):
    assert fingerprints(game, [features]) == FINGERPRINTS[f"{game} {features}"]


@pytest.mark.parametrize("name", ["pretrained", "expert", "champion"])
def test_a_shipped_network_gives_the_probabilities_that_it_gave(game, name):
    released, agent = np.load(GOLDEN / "shipped-answers.npz"), agents.load(name)
    for case in CASES[game]:
        games, played = kept_games(game, case)
        answers = iter(released[f"{game} {case} {name}"])
        for step, actions in enumerate(played):
            if step % 9 == 0:
                best, probabilities, values = next(answers)
                now = agent.policy(games)[range(4), best.astype(int)]
                np.testing.assert_allclose(now, probabilities, atol=1e-4)
                np.testing.assert_allclose(agent.value(games), values, atol=1e-4)
            games.step(actions)


def assert_answers_as_saved(policy):
    then = json.loads((GOLDEN / "sb3" / "answers.json").read_text())
    seen = dict(np.load(GOLDEN / "sb3" / "observations.npz"))
    actions, values, log_probs = policy(policy.obs_to_tensor(seen)[0], deterministic=True)
    assert type(policy) is ScoringPolicy
    assert actions.tolist() == then["actions"]
    assert values[:, 0].tolist() == pytest.approx(then["values"], abs=1e-5)
    assert log_probs.tolist() == pytest.approx(then["log_probs"], abs=1e-5)


def test_a_model_saved_with_sb3_loads_and_trains_on():
    env = SingleSeatVecEnv("republic", 2, observation="features")
    model = MaskablePPO.load(GOLDEN / "sb3" / "model.zip", env, device="cpu")
    assert_answers_as_saved(model.policy)
    moments = model.policy.optimizer.state
    assert all(moments[each]["exp_avg"].shape == each.shape for each in model.policy.parameters())
    before = model.policy.parameters_to_vector()
    model.learn(64, reset_num_timesteps=False)
    assert not np.array_equal(before, model.policy.parameters_to_vector())


def test_a_policy_saved_with_sb3_loads():
    assert_answers_as_saved(ScoringPolicy.load(GOLDEN / "sb3" / "policy.pth", device="cpu"))


def test_format_1_weights_load_whole_with_their_runs_shaping(game):
    run = GOLDEN / f"{game}-run"
    now = agents.load(run).weights_for(started(game).game)
    assert now.reward.shaping == tomllib.loads((run / "config.toml").read_text())["ppo"]["shaping"]
    np.testing.assert_equal(now.tensors, load_file(run / "weights.safetensors"))


def test_a_format_1_run_resumes_with_its_history(game, tmp_path):
    run = shutil.copytree(GOLDEN / f"{game}-run", tmp_path / "run")
    before = (run / "metrics.csv").read_text()
    result = resume(run, steps=320, progress=False)
    assert (result.steps, [row["steps"] for row in result.anchors]) == (320, [128, 256, 320])
    assert (run / "metrics.csv").read_text().startswith(before)


def test_a_format_1_recipe_trains(tmp_path):
    recipe = GOLDEN / "republic-run" / "config.toml"
    result = train(recipe, out=tmp_path, progress=False)
    assert (result.steps, [row["steps"] for row in result.anchors]) == (256, [128, 256])
    now, then = (tomllib.loads(path.read_text()) for path in (tmp_path / "config.toml", recipe))
    assert_holds(now, then)
    assert len(json.loads((tmp_path / "run.json").read_text())["league"]) == 2
    assert len({path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()}) == 4


def test_a_format_1_record_replays_to_its_end(game):
    (record,) = records.read(GOLDEN / f"{game}.jsonl")
    assert list(record.env().rewards.values()) == record.rewards
    assert record.agents[:2] == ["heuristic", "greedy"]


def test_format_1_junqi_setups_and_positions_load():
    layout, grid = Setup.load(GOLDEN / "junqi-setup.jql"), Setup.load(GOLDEN / "junqi-setup.txt")
    assert (layout.rows[2][4], grid.rows[2][14]) == (("rock", "marshal"), ("paper", "marshal"))
    path = GOLDEN / "junqi-position.json"
    pieces = started("junqi", options={"position": path}).snapshot()["pieces"]
    assert pieces == json.loads(path.read_text())["pieces"]


@pytest.mark.parametrize("name", ["tournament", "sweep", "played-sweep"])
def test_a_format_1_experiment_gives_its_results_with_no_game_played(name, tmp_path, monkeypatch):
    out = shutil.copytree(GOLDEN / name, tmp_path / "out")
    monkeypatch.setattr("hiddenranks._jobs.job.Job.run", None)
    if name == "tournament":
        now = tournament("republic", ["greedy", "heuristic"], 40, out=out).as_dict()
    else:
        now = sweep(GOLDEN / name / "sweep.toml", out=out, progress=False).as_dict()
    then = json.loads((GOLDEN / name / "results.json").read_text())
    for results in (now, then):
        del results["versions"], results["command"]
    assert_holds(now, then)


def assert_holds(now, then):
    """A later release may add keys. Intervals may move with NumPy's generator."""
    if isinstance(then, dict):
        for key in then.keys() - {"low", "high"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == pytest.approx(then)


def test_a_checkpoint_with_a_checksum_resumes(tmp_path):
    run = shutil.copytree(next(GOLDEN.glob("sweep/runs/*/seed-0")), tmp_path / "run")
    assert resume(run, steps=192, progress=False).anchors[0]["steps"] == 64


def test_a_format_2_run_resumes_with_its_history_and_its_opponent(tmp_path):
    run = shutil.copytree(GOLDEN / "format-2-run", tmp_path / "run")
    before = (run / "metrics.csv").read_text()
    (run / "metrics.csv").unlink()
    assert [row["steps"] for row in resume(run, steps=320, progress=False).anchors] == [
        128,
        256,
        320,
    ]
    assert (run / "metrics.csv").read_text().startswith(before)


def test_format_2_weights_answer_as_they_did(game):
    """They also hold the built-in networks to their layers."""
    env = started(game)
    for path in GOLDEN.glob(f"networks/{game}-*.safetensors"):
        agent, then = agents.load(path), json.loads(path.with_suffix(".json").read_text())
        assert agent.value(env) == pytest.approx(then["value"], abs=1e-5)
        assert agent.policy(env).max() == pytest.approx(then["top"], abs=1e-5)
    assert path


def test_a_forfeit_that_paid_the_forfeiters_other_seats_reads_corrected():
    lines = (GOLDEN / "forfeits.jsonl").read_text().splitlines()
    for line, record in zip(lines, records.read(GOLDEN / "forfeits.jsonl"), strict=True):
        assert (record.actions, sorted(record.rewards)[-1]) == (json.loads(line)["actions"], 1)
        assert record.agents[record.rewards.index(1)] == "greedy"


def test_a_junqi_tournament_without_traces_still_shows_its_replays(tmp_path, monkeypatch):
    out = shutil.copytree(GOLDEN / "replayed-tournament", tmp_path / "out")
    monkeypatch.setattr("hiddenranks._jobs.job.Job.run", None)
    now = tournament("junqi", ["greedy", "heuristic"], 8, rules={"preset": "tiny"}, out=out)
    assert (now.games, now.deals) == (8, 1)


def test_an_earlier_releases_analysis_is_known_as_ours(tmp_path):
    out = shutil.copytree(GOLDEN / "analysis", tmp_path / "out")
    assert analyse(GOLDEN / "republic.jsonl", out=out).games == 1
    tables = {"measures.csv", "values.csv", "turning_points.csv", "luck.csv"}
    assert {x.name for x in out.glob("[!.]*")} == tables | {"report.html", "results.json"}
    for name in ("results.json", "values.csv"):
        assert (out / name).read_bytes() != (GOLDEN / "analysis" / name).read_bytes()


@pytest.fixture
def format_2(tmp_path, monkeypatch):
    """The samples in the current folder, which has the user's modules as they were then."""
    folder = shutil.copytree(GOLDEN / "format-2", tmp_path / "samples")
    shutil.copytree(folder / "own-run" / "modules", folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    yield folder
    for module in ("golden_own", "golden_parts"):
        sys.modules.pop(module, None)


def test_every_kind_of_format_2_agent_answers_as_it_did(format_2):
    then = json.loads((format_2 / "answers.json").read_text())
    table = agents.load("table.safetensors")
    assert table.act(started("junqi", preset="tiny")) == then.pop("table.safetensors")["action"]
    env = started("republic")
    for path, answers in then.items():
        agent = agents.load(path, allow_imports=True)
        now = {"value": agent.value(env), "top": agent.policy(env).max()}
        assert now == pytest.approx(answers, abs=1e-5)


def test_a_format_2_run_of_a_users_classes_resumes_from_its_own_copies(tmp_path):
    run = shutil.copytree(GOLDEN / "format-2" / "own-run", tmp_path / "run")
    assert resume(run, steps=384, progress=False, allow_imports=True).steps == 384


@pytest.mark.parametrize("name", ["own-tournament", "own-sweep"])
def test_a_format_2_experiment_knows_a_users_agents_again(name, format_2, monkeypatch):
    from golden_own import Drawing

    monkeypatch.setattr("hiddenranks._jobs.job.Job.run", None)
    then = json.loads((format_2 / name / "results.json").read_text())
    if name == "own-sweep":
        now = sweep(f"{name}/sweep.toml", out=name, allow_imports=True, progress=False)
        (run,) = now.cases[0]["runs"]
        assert (format_2 / name / run["folder"] / "weights.safetensors").exists()
        del then["cases"][0]["runs"][0]["folder"]  # Its name now takes in the imported module.
        assert_holds(now.cases, then["cases"])
    else:
        field = {"class": Drawing, "object": Drawing(3), "named": "golden_own:Drawing"}
        field |= {"run": "own-run", "searching": "scorer-v1.safetensors+search:4"}
        now = tournament("republic", field, 20, out=name, allow_imports=True)
        assert_holds(now.pairs, then["pairs"])


def test_a_format_1_transcript_can_be_added_to(format_2):
    before = (format_2 / "transcript.jsonl").read_text()
    agents.TextAgent(lambda prompt: "?", transcript="transcript.jsonl").act(started("republic"))
    after = (format_2 / "transcript.jsonl").read_text()
    assert after.startswith(before)
    assert len({tuple(json.loads(line)) for line in after.splitlines()}) == 1


@pytest.mark.parametrize(("name", "steps"), [("league", 192), ("imitation", 96), ("beliefs", 3)])
def test_a_format_3_run_resumes_with_its_history(name, steps, tmp_path):
    run = shutil.copytree(GOLDEN / "format-3" / name, tmp_path / "run")
    before = (run / "metrics.csv").read_text()
    (run / "metrics.csv").unlink()
    assert resume(run, steps=steps, progress=False).steps == steps
    assert (run / "metrics.csv").read_text().startswith(before)


def test_a_benchmarks_folder_is_carried_on_without_a_game_played_again(tmp_path):
    folder = shutil.copytree(GOLDEN / "benchmark", tmp_path / "benchmark")
    stored = json.loads((folder / "results.json").read_text())
    jobs = {path: path.stat().st_mtime_ns for path in folder.glob("jobs/*/*/*")}
    result = benchmark("republic", ["heuristic"], population=["greedy"], games=8, out=folder)
    assert result.agents == [pytest.approx(row) for row in stored["agents"]]
    assert {path: path.stat().st_mtime_ns for path in folder.glob("jobs/*/*/*")} == jobs


def test_a_format_1_data_set_of_positions_is_still_graded():
    for line in (GOLDEN / "positions.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        assert grade(row, row["best"]) == (row["best"], 0, None)
