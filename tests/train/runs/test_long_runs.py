"""What a long run meets: large files, spreadsheets, moved folders and signals."""

import errno
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import own_agents
from hiddenranks._common import files, tensor_files
from hiddenranks.agents.networks import weights as weights_files
from hiddenranks.envs import DivergenceError, FolderLockedError, InputError
from hiddenranks.train import PPO, exploit, resume, train, trainer
from hiddenranks.train.runs import checkpoints, loop
from hiddenranks.train.runs.folder import RunFolder
from hiddenranks.train.runs.row_log import RowLog
from playing import TINY

WEIGHTS = "weights.safetensors"


def run(out, steps=512, **settings):
    return train("republic", steps=steps, out=out, settings=TINY | settings, progress=False)


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained("republic"), tmp_path / "run")


def test_a_checkpoint_is_read_however_large_it_is(folder, monkeypatch):
    monkeypatch.setattr(weights_files, "_MOST_BYTES", (folder / WEIGHTS).stat().st_size)
    assert (folder / checkpoints.CHECKPOINT).stat().st_size > weights_files._MOST_BYTES
    assert resume(folder, steps=640, progress=False).steps == 640
    assert not list(folder.glob("*damaged*"))


@pytest.mark.parametrize("fault", [MemoryError(), OSError(errno.EIO, "I/O error")])
def test_a_checkpoint_that_cannot_be_read_now_is_not_rolled_back(folder, monkeypatch, fault):
    def failing(*_):
        raise fault

    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    monkeypatch.setattr(tensor_files.safetensors, "safe_open", failing)
    with pytest.raises((InputError, MemoryError)):
        resume(folder, progress=False)
    assert {path: path.read_bytes() for path in folder.glob("*.*")} == before


def test_a_league_whose_checkpoint_would_not_fit_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks._common.memory._available", lambda: 1 << 30)
    big = {"network": {"hidden": [2048] * 3}, "league": {"snapshots": 1, "size": 60}}
    with pytest.raises(InputError, match="league and workers, training would take about"):
        train("republic", minutes=1, out=tmp_path / "run", settings=TINY | big)
    assert not (tmp_path / "run").exists()


def test_a_save_writes_no_more_late_in_a_run_than_early(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    replaced, replacing = [], files.replacing
    monkeypatch.setattr(
        files, "replacing", lambda at, **x: replaced.append(at) or replacing(at, **x)
    )
    run(tmp_path, steps=128 * 40)
    assert [path.name for path in replaced].count("metrics.csv") == 1
    assert (tmp_path / "metrics.csv").read_text().count("\n") == 41
    tensors, _ = checkpoints.Checkpoints(tmp_path).read()
    assert all(40 not in each.shape[:1] for each in tensors.values())


def test_a_log_returns_to_its_mark_and_knows_damage(tmp_path):
    log = RowLog(tmp_path / "log", ["a", "b"])
    for row in ([1, 2], [3, 4]):
        mark = log.mark
        log.add(dict(zip("ab", row, strict=True)))
        log.save()
    again = RowLog(log.path, ["a", "b"])
    assert again.return_to(*mark)
    again.add({"a": 5, "b": 6})
    again.save()
    assert again.read().tolist() == [[1, 2], [5, 6]]
    assert not RowLog(log.path, ["a", "b"]).return_to(*log.mark)


def test_a_log_gains_columns_and_its_earlier_marks_still_hold(tmp_path):
    log = RowLog(tmp_path / "log", ["a"])
    log.add({"a": 1})
    log.save()
    mark = log.mark
    log.add({"a": 2, "b": 3})
    log.add({"c": np.nan, "a": 4})
    log.save()
    wanted = [[1, np.nan, np.nan], [2, 3, np.nan], [4, np.nan, np.nan]]
    for rows, at in ((1, mark), (3, log.mark)):
        again = RowLog(log.path, ["a"])
        assert again.return_to(*at)
        assert again.columns == ["a", "b", "c"]
        assert np.array_equal(again.read(), wanted[:rows], equal_nan=True)


def test_a_lost_log_costs_only_its_rows(folder, capsys):
    rows = (folder / "metrics.csv").read_bytes()
    (folder / "metrics.bin").unlink()
    assert resume(folder, steps=640, progress=False).steps == 640
    assert "metrics.bin is missing or damaged" in capsys.readouterr().err
    assert (folder / "metrics.kept-1.csv").read_bytes() == rows


@pytest.mark.parametrize("name", ["metrics.csv", "run.json", "curve.png"])
def test_a_file_that_is_held_open_warns_once_and_is_written_later(
    name, held_open, tmp_path, capsys
):
    with held_open(name):
        assert run(tmp_path).steps == 512
    assert capsys.readouterr().err.count(f"cannot write {tmp_path / name}") == 1
    resume(tmp_path, progress=False)
    assert (tmp_path / name).exists()
    assert (tmp_path / "metrics.csv").read_text().count("\n") == 5


@pytest.mark.parametrize("edit", [lambda text: text[:-9], lambda text: text.replace(b",", b";")])
def test_a_csv_that_was_cut_or_saved_over_is_made_whole(folder, edit):
    rows = (folder / "metrics.csv").read_bytes()
    (folder / "metrics.csv").write_bytes(edit(rows))
    resume(folder, progress=False)
    assert (folder / "metrics.csv").read_bytes() == rows


def test_weights_that_a_user_put_in_a_run_are_kept(folder, capsys):
    theirs = min((folder / "checkpoints").iterdir()).read_bytes()
    resume(folder, steps=640, progress=False)
    assert not list(folder.glob("*kept*"))
    (folder / WEIGHTS).write_bytes(theirs)
    resume(folder, steps=768, progress=False)
    assert "It is kept as weights.kept-1.safetensors" in capsys.readouterr().err
    assert (folder / "weights.kept-1.safetensors").read_bytes() == theirs


def test_a_run_resumes_elsewhere_without_its_opponents(folder, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    shutil.copy(own_agents.__file__, home / "my_rival.py")
    monkeypatch.chdir(home)
    met = {
        "opponents": {folder: 1, "my_rival:Careless": 0},
        "evaluation": {"opponent": folder, "games": 8},
    }
    run(tmp_path / "first", **met)
    moved = shutil.copytree(tmp_path / "first", tmp_path / "moved")
    wanted = resume(tmp_path / "first", steps=768, progress=False, allow_imports=True)
    monkeypatch.chdir(tmp_path)
    for gone in (home, folder):
        shutil.rmtree(gone)
    monkeypatch.delitem(sys.modules, "my_rival")
    with pytest.raises(InputError, match="would run its code"):
        resume(moved, steps=768, progress=False)
    found = resume(moved, steps=768, progress=False, allow_imports=True)
    assert found.evaluation.score == wanted.evaluation.score
    assert (moved / WEIGHTS).read_bytes() == (wanted.folder / WEIGHTS).read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cuts_an_exploiters_evaluation_short_and_it_is_done_again(
    number, tmp_path, monkeypatch
):
    def endless(*_, **__):
        signal.raise_signal(number)
        raise AssertionError("the evaluation went on")

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "evaluate", endless)
        with pytest.raises(KeyboardInterrupt, match="saved at step"):
            exploit("republic", "greedy", method="train", steps=1, games=8, out=tmp_path)
    assert len(resume(tmp_path, progress=False).anchors) == 1


def test_faults_have_their_own_classes_and_exit_with_1(folder, cli, monkeypatch):
    with RunFolder(folder).locked():
        with pytest.raises(FolderLockedError):
            resume(folder)
        assert cli(f"train --resume {folder}")[0] == 1
    assert cli("train --resume nowhere")[0] == 2
    monkeypatch.setattr(
        PPO, "train", lambda self: self.policy.network.row.weight.data.fill_(np.nan)
    )
    with pytest.raises(DivergenceError):
        resume(folder, steps=1024, progress=False)
    monkeypatch.undo()
    assert resume(Path(folder), progress=False).steps == 1024
