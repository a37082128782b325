"""Follows docs/tutorial.md from top to bottom, with less training and fewer games."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image

from hiddenranks import __version__

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")
CUTS = {"--steps": 262_144, "--games": 200}
SKIPPED = ("python3 -m venv ", "source ", "pip install ", "hiddenranks play ")


def shapes(text):
    """Its lines, without what a shorter run changes: numbers, padding, cards, worst scenarios."""
    text = re.sub(r"appointed \w+ as \w+", "appointed", text)
    text = re.sub(r"(?<=%)  +[a-z][a-z, -]*$", " SCENARIO", text, flags=re.MULTILINE)
    text = re.sub(r"(?<!\w)[+-]?\d[\d,.]*", "N", text)
    return {" ".join(line.split()) for line in text.splitlines()} - {"", "..."}


def follow(cli, capsys):
    """Runs each block, checks the output shown after it, and returns all that each step printed."""
    printed, latest = {}, ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "text":
            assert shapes(block) <= shapes(latest)
        elif language == "python":
            exec(block, {})
            latest = capsys.readouterr().out
            printed.setdefault("python", []).append(latest)
        else:
            for line in block.splitlines():
                if line.startswith(SKIPPED):
                    continue
                for flag, value in CUTS.items():
                    line = re.sub(rf"{flag} \S+", f"{flag} {value}", line)
                program, command, *rest = line.split()
                assert program == "hiddenranks"
                status, latest, errors = cli(" ".join([command, *rest]))
                assert status == 0, errors
                printed.setdefault(command, []).append(latest)
    return printed


def test_the_tutorial_does_what_it_says(cli, capsys):
    printed = follow(cli, capsys)
    assert printed["--version"] == [f"hiddenranks {__version__}\n"]

    (trained,) = printed["train"]
    assert f"Trained for {CUTS['--steps']:,} steps" in trained
    assert float(re.search(r"interval ([\d.]+)%", trained)[1]) > 25, "it should beat greedy"
    named = re.findall(r"`([\w/]+\.(?:safetensors|png|toml|html|gif))`", PAGE)
    assert named
    assert [name for name in named if not Path(name).is_file()] == []

    results = json.loads(Path("report/results.json").read_text())
    mine, _ = results["agents"]
    assert mine["worst"] > 0.05, "the default network should have a chance in every scenario"
    assert not mine["trained_against"], "the page says that the rivals are held out"
    assert "runs/first" in Path("report/report.html").read_text("utf-8")

    (evaluated,) = printed["eval"]
    records = [json.loads(line) for line in Path("games.jsonl").read_text().splitlines()]
    assert len(records) == CUTS["--games"]
    wins = 0
    for record in records:
        winners = [reward > 0 for reward in record["rewards"]]
        wins += winners[record["agents"].index("runs/first")] / sum(winners)
    score = float(re.search(r"score +([\d.]+)%", evaluated)[1])
    assert score == pytest.approx(100 * wins / len(records), abs=0.06)

    replayed, exported = printed["replay"]
    assert re.search(r"Your hand: .*", PAGE)[0] in replayed
    assert "Won by" in replayed
    assert "game.gif" in exported
    with Image.open("game.gif") as animation:
        assert animation.n_frames > 30

    (rewards,) = printed["python"]
    assert f"```text\n{rewards}```" in PAGE
