"""The examples that need no other library. Each must learn, or win, on the public interface."""

import ast
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def scores(monkeypatch, capsys, tmp_path):
    def scores(line):
        name, *arguments = line.split()
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(EXAMPLES / name, run_name="__main__")
        return [float(each) for each in re.findall(r"([\d.]+)%", capsys.readouterr().out)]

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


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_uses_only_the_public_interface(path):
    public = re.findall(r"^## `(.*?)`", (EXAMPLES.parent / "docs/api.md").read_text(), re.M)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hiddenranks"):
            assert node.module in public
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            assert not re.match("_(?!_)", node.attr)
