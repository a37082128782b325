"""A stored network plays the code that it was stored with, or is refused."""

import importlib
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.agents.code import Code
from hiddenranks.envs import InputError
from hiddenranks.eval import tournament
from hiddenranks.train import resume, train
from playing import MODULES, TINY

NETWORK = """
import torch

class Net(torch.nn.Module):
    observation = "features"

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.body = torch.nn.Linear(observation_space["summary"].shape[0], action_space.n)

    def forward(self, observation):
        from edited_parts import squash

        logits = squash(self.body(observation["summary"].float() / 32))
        return logits, logits.mean(1)

class Lowest:
    def act_batch(self, games):
        from edited_parts import PLACE

        return games.observe()["action_mask"].argsort(axis=1, kind="stable")[:, PLACE]
"""
PARTS = "PLACE = -1\ndef squash(x):\n    return x.{}()\n"
QUIET = TINY | {"evaluation": {"games": 0}}


def forget_modules():
    for name in ("edited_nets", "edited_parts"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def edit(activation):
    """As a new process would find it."""
    Path("edited_parts.py").write_text(PARTS.format(activation))
    forget_modules()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("edited_nets.py").write_text(NETWORK)
    edit("tanh")
    yield
    forget_modules()


def run(out, **more):
    more = {"network": "edited_nets:Net", "settings": QUIET} | more
    return train("republic", steps=128, out=out, progress=False, allow_imports=True, **more).folder


def policy(agent):
    return agents.load(agent, allow_imports=True).policy(MODULES["republic"].batch(8, seed=0))


def test_runs_of_two_versions_of_a_module_each_play_their_own(project):
    before = policy(run("first"))
    edit("cos")
    second = policy(run("second"))
    assert not np.allclose(before, second)
    assert np.array_equal(policy("first"), before)
    for file in Path().glob("*.py"):
        file.unlink()
    forget_modules()
    assert np.array_equal(policy("second"), second)
    assert np.array_equal(policy("first"), before)


def test_the_imported_class_is_used_while_it_is_the_same(project):
    network = agents.load(run("first"), allow_imports=True).network()
    assert type(network) is sys.modules["edited_nets"].Net


def test_a_file_without_its_run_is_refused_once_its_class_plays_otherwise(project):
    before = policy(run("first"))
    shutil.copy("first/weights.safetensors", "alone.safetensors")
    Path("edited_nets.py").write_text(NETWORK + "# A remark changes nothing.\n")
    forget_modules()
    assert np.array_equal(policy("alone.safetensors"), before)
    edit("cos")
    with pytest.raises(InputError, match="edited_nets:Net has changed since"):
        policy("alone.safetensors")


def test_a_run_resumes_with_its_own_code_and_says_so(project, capsys):
    whole = train("republic", network="edited_nets:Net", steps=256, settings=QUIET, progress=False)
    shutil.copytree(whole.folder, "same")
    resume("same", steps=384, allow_imports=True, progress=False)
    edit("cos")
    capsys.readouterr()
    resume(whole.folder, steps=384, allow_imports=True, progress=False)
    assert "goes on with the copy" in capsys.readouterr().err
    assert np.array_equal(policy(whole.folder), policy("same"))


def test_init_brings_its_own_code_unless_a_class_is_named(project):
    run("first")
    edit("cos")
    kept = Path(run("inherits", network=None, init="first"), "modules", "edited_parts.py")
    named = Path(run("named", init="first"), "modules", "edited_parts.py")
    assert (kept.read_text(), named.read_text()) == (PARTS.format("tanh"), PARTS.format("cos"))


def test_a_run_keeps_an_earlier_version_of_its_own_module_as_its_opponent(project):
    run("first")
    edit("cos")
    run("second", settings=QUIET | {"opponents": {"first": 1}})
    shutil.rmtree("first")
    assert resume("second", steps=256, allow_imports=True, progress=False).steps == 256


def test_a_tournament_notices_an_edit_in_a_module_that_an_agent_imports(project):
    tournament("republic", ["edited_nets:Lowest", "greedy"], 4, out="out")
    edit("cos")
    with pytest.raises(InputError, match="has changed since"):
        tournament("republic", ["edited_nets:Lowest", "greedy"], 4, out="out")


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_class_that_is_older_than_its_file_is_refused_before_it_trains(project, reloaded):
    module = importlib.import_module("edited_nets")
    older = module.Net
    Path("edited_nets.py").write_text(NETWORK.replace("/ 32", "/ 4"))
    if reloaded:
        importlib.reload(module)
    with pytest.raises(InputError, match="is not what its file now defines"):
        run("first", network=older)
    assert not Path("first").exists()
    newer = importlib.reload(module).Net
    assert type(agents.load(run("first", network=newer), allow_imports=True).network()) is newer


def test_a_class_from_a_runs_copy_trains_as_that_copy(project, capsys):
    run("first")
    edit("cos")
    network = agents.load("first", allow_imports=True).network()
    kept = Path(run("second", network=type(network)), "modules", "edited_parts.py")
    assert kept.read_text() == PARTS.format("tanh")
    agents.save(network, "alone.safetensors")
    assert "loads only where the class plays as it did" in capsys.readouterr().err


def test_a_runs_copy_finds_the_files_beside_the_original(project):
    Path("table.txt").touch()
    reading = "import pathlib\npathlib.Path(__file__).with_name('table.txt').read_text()\n"
    Path("edited_nets.py").write_text(reading + NETWORK)
    before = policy(run("first"))
    edit("cos")
    assert np.array_equal(policy("first"), before)


def test_mending_the_learners_copy_leaves_its_opponent_alone(project):
    run("first")
    run("second", settings=QUIET | {"opponents": {"first": 1}})
    Path("second/modules/edited_parts.py").write_text(PARTS.format("cos"))
    assert resume("second", steps=256, allow_imports=True, progress=False).steps == 256


def test_code_takes_along_the_single_files_that_it_imports_and_no_others(project):
    Path("edited_nets.py").write_text("import json, numpy, edited_package\n" + NETWORK)
    Path("edited_package").mkdir()
    Path("edited_package/__init__.py").touch()
    Path("edited_unrelated.py").touch()
    code = Code.named("edited_nets:Net")
    assert sorted(code.sources) == ["edited_nets", "edited_parts"]
    code.keep_in(Path("run"))
    Path("run/modules/edited_planted.py").touch()
    assert Code.kept(code.name, Path("run")).sources == code.sources


def test_a_worker_without_the_files_runs_the_code_that_it_was_sent(project, monkeypatch):
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    monkeypatch.setattr("hiddenranks.agents.modules._PROVIDED.sources", {})
    sent = pickle.dumps(Code.named("edited_nets:Lowest"))
    for file in Path().glob("*.py"):
        file.unlink()
    forget_modules()
    games = MODULES["republic"].batch(2, seed=0)
    games.step(pickle.loads(sent).construct(0).act_batch(games))
    assert sys.modules["edited_parts"].PLACE == -1
