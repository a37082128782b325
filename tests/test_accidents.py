"""Kills, full disks, damage, crowding and requests that are too large."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks import soak
from hiddenranks._common import outputs, tensor_files
from hiddenranks.agents.networks.weights import pack_weights, read_weights
from hiddenranks.envs import FolderLockedError, InputError, records
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import resume, sweep, train
from hiddenranks.train.runs import loop
from playing import SMALL_SWEEP, TINY


def test_a_short_soak_breaks_no_invariant(game):
    assert sum(soak.stretch(game, seed, 700) for seed in range(4)) > 0


def test_the_soak_goes_on_where_a_decision_outgrows_the_features():
    assert soak.stretch("republic", seed=43) > 0


def test_the_soak_would_notice_a_broken_state(game):
    from playing import MODULES

    games = MODULES[game].batch(2, 0)
    games.raw_states["seats"]["hand" if game == "republic" else "own_count"][1, 0] += 1
    assert soak.CHECKS[game](games.raw_states)


def test_a_killed_tournament_resumes_to_the_same_results(cli, tmp_path):
    line = "tournament republic greedy heuristic pretrained --games 20000 --out"
    words = [sys.executable, "-m", "hiddenranks", *line.split(), "killed", "--workers", "2"]

    def jobs_done(folder):
        return len(list(tmp_path.glob(f"{folder}/jobs/[!.]*")))

    for _ in range(2):
        before = jobs_done("killed")
        with subprocess.Popen(words) as parent:
            while parent.poll() is None and jobs_done("killed") == before:
                time.sleep(0.01)
            parent.kill()
        assert parent.returncode == -signal.SIGKILL
    saved = jobs_done("killed")
    assert cli(f"{line} killed")[0] == cli(f"{line} calm")[0] == 0
    assert saved < jobs_done("calm")
    for name in ["results.json", "games.csv", "ratings.csv"]:
        assert (tmp_path / "killed" / name).read_text() == (tmp_path / "calm" / name).read_text()


def run(out, steps=512):
    return train("republic", steps=steps, out=out, settings=TINY, progress=False)


@pytest.fixture
def failing_write(monkeypatch):
    """Makes the nth write from now fail as on a full disk, or die there as if killed."""

    def arm(nth, error):
        writes, fsync = iter(range(10**6)), os.fsync

        def failing(descriptor):
            if next(writes) == nth:
                raise error
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", failing)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    return arm


@pytest.mark.parametrize("nth", [1, 3, 5, 6, 7, 12, 16])
def test_training_resumes_from_a_full_disk_at_any_write(nth, failing_write, trained, tmp_path):
    wanted = (trained("republic") / "weights.safetensors").read_bytes()
    failing_write(nth, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(OSError, match=f"No space left on device: '{tmp_path}"):
        run(tmp_path)
    resume(tmp_path, progress=False)
    assert (tmp_path / "weights.safetensors").read_bytes() == wanted
    assert len(list(tmp_path.glob("checkpoints/*"))) == 4


def test_a_sweep_resumes_from_a_stop_at_any_write(failing_write, tmp_path):
    (tmp_path / "a.toml").write_text(SMALL_SWEEP.replace("[0.01, 0.1]", "[0.1]"))
    whole = sweep(tmp_path / "a.toml", out=tmp_path / "whole", progress=False)
    for nth in (0, 1, 4, 9, 13, 2):
        failing_write(nth, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            sweep(tmp_path / "a.toml", out=tmp_path / "out", progress=False)
    assert sweep(tmp_path / "a.toml", out=tmp_path / "out", progress=False).cases == whole.cases


def flipped(data):
    return data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]


@pytest.mark.parametrize("damage", [flipped, lambda data: data[:999], lambda data: None])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, trained, tmp_path, capsys):
    folder = shutil.copytree(trained("republic"), tmp_path / "run")
    path, wanted = folder / "checkpoint.safetensors", (folder / "weights.safetensors").read_bytes()
    if damaged := damage(path.read_bytes()):
        path.write_bytes(damaged)
    else:
        path.unlink()
    assert resume(folder, progress=False).steps == 512
    assert (folder / "weights.safetensors").read_bytes() == wanted
    if damaged:
        assert "resuming from the one before" in capsys.readouterr().err
        assert (folder / "checkpoint.damaged.safetensors").read_bytes() == damaged


def test_a_newer_checkpoint_is_never_set_aside(trained, tmp_path):
    folder = shutil.copytree(trained("republic"), tmp_path / "run")
    (folder / "checkpoint.safetensors").write_bytes(
        tensor_files.pack({"a": np.ones(1)}, {"format": 4})
    )
    with pytest.raises(InputError, match="upgrade hiddenranks"):
        resume(folder, progress=False)


def test_nan_weights_are_refused_before_a_tournament(trained, tmp_path):
    network = read_weights(trained("republic"))
    network.tensors["row.weight"][0, 0] = np.nan
    (tmp_path / "nan.safetensors").write_bytes(pack_weights(network))
    with pytest.raises(InputError, match=r"row\.weight holds NaN"):
        tournament("republic", [tmp_path / "nan.safetensors", "greedy"])


def test_two_experiments_cannot_share_a_folder(tmp_path):
    with (
        outputs.locked(tmp_path, "working"),
        pytest.raises(FolderLockedError, match="another process"),
    ):
        tournament("republic", ["greedy", "random"], 4, out=tmp_path)


def command(line, limit, size, cwd):
    words = [sys.executable, *line]
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        words,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        cwd=cwd,
        env=settings,
        capture_output=True,
        text=True,
    )


def test_a_full_disk_leaves_a_record_file_whole(tmp_path):
    evaluate("republic", "greedy", "greedy", 4, record=tmp_path / "a")
    line = ["-m", "hiddenranks", "eval", "republic", "greedy", "greedy", "--record", "a"]
    done = command(line, resource.RLIMIT_FSIZE, 50_000, tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "Error: a: File too large")
    assert len(list(records.read(tmp_path / "a"))) == 4


def test_too_much_is_refused_under_a_memory_cap(tmp_path):
    code = "from hiddenranks.envs import junqi_v0; junqi_v0.batch(500_000)"
    refusal = command(["-c", code], resource.RLIMIT_DATA, 3 << 30, tmp_path).stderr
    assert "InputError: 500,000 games with their observations would take about" in refusal
    big = "[network]\nhidden = [2048, 2048, 2048]\n[ppo]\nenvs = 8192\nbatch_size = 65536"
    (tmp_path / "big.toml").write_text(f'game = "republic"\n{big}')
    done = command(
        ["-m", "hiddenranks", "train", "big.toml"], resource.RLIMIT_DATA, 3 << 30, tmp_path
    )
    assert (done.returncode, "this process can have 3 GB" in done.stderr) == (2, True)
    assert not (tmp_path / "runs").exists()


def test_processes_that_compile_at_once_leave_a_sound_cache(tmp_path):
    code = (
        "from hiddenranks.envs.junqi.beliefs.knowledge import possible_kinds as small_entry\n"
        "print([small_entry(6)])"
    )
    line, settings = [sys.executable, "-c", code], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    racing = [subprocess.Popen(line, env=settings, stdout=subprocess.PIPE) for _ in range(3)]
    (answer,) = {each.communicate()[0] for each in racing}
    cached = subprocess.run(line, env=settings, capture_output=True)
    assert (cached.stdout, cached.stderr, answer[:1]) == (answer, b"", b"[")
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:40])
    mended = subprocess.run(line, env=settings, capture_output=True)
    assert (mended.stdout, b"compiling" in mended.stderr) == (answer, True)
