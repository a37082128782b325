"""What earlier releases wrote and showed. Never regenerate these samples: add new ones."""

import json
import shutil
from pathlib import Path

from fingerprints import fingerprints
from hiddenranks.eval import evaluate
from hiddenranks.train import resume, train

GOLDEN = Path(__file__).parent / "golden"


def test_seeded_play_and_observations_are_as_released(game):
    released = json.loads((GOLDEN / "fingerprints.json").read_text())[f"{game}_v0"]
    assert fingerprints(game) == released, "a changed layout must be a new _vN beside the old"


def test_format_1_weights_play_as_they_did(game):
    run = GOLDEN / f"{game}-run"
    then = json.loads((run / "run.json").read_text())["evaluation"]
    now = evaluate(game, run, "greedy", then["games"]).as_dict()
    for key in ("score", "by_seat", "endings", "length"):
        assert now[key] == then[key]


def test_a_format_1_run_resumes_with_its_history(game, tmp_path):
    run = shutil.copytree(GOLDEN / f"{game}-run", tmp_path / "run")
    before = (run / "metrics.csv").read_text()
    result = resume(run, steps=320, progress=False)
    assert (result.steps, [row["steps"] for row in result.anchors]) == (320, [128, 256, 320])
    assert (run / "metrics.csv").read_text().startswith(before)


def test_a_format_1_recipe_trains(tmp_path):
    recipe = GOLDEN / "republic-run" / "config.toml"
    assert train(recipe, out=tmp_path, progress=False).steps == 256
