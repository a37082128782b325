"""Ctrl-C during a command's imports."""

import os
import signal
import subprocess
import sys

import pytest

SCRIPT = "from hiddenranks.__main__ import main; main()"


def errors_of(arguments, folder, module, fault="signal.raise_signal(signal.SIGINT)"):
    """Run Python with a stand-in for `module` that commits `fault` when imported."""
    (folder / f"{module}.py").write_text(
        f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {fault}"
    )
    (folder / "bin").mkdir()
    for name in ("hiddenranks", "mine.py"):
        (folder / "bin" / name).write_text(SCRIPT)
    path = os.pathsep.join([str(folder), *sys.path])
    done = subprocess.run(
        [sys.executable, *arguments, "--help"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    return done.stderr


@pytest.mark.parametrize("module", ["gymnasium", "typer"])
@pytest.mark.parametrize("line", ["bin/hiddenranks", "-m hiddenranks", "-u -mhiddenranks.train"])
def test_a_command_ends_without_a_traceback(line, module, tmp_path):
    assert errors_of(line.split(), tmp_path, module) == "Interrupted.\n"


def test_a_users_program_keeps_its_traceback(tmp_path):
    assert "Traceback" in errors_of(["bin/mine.py"], tmp_path, "gymnasium")


def test_other_faults_keep_their_traceback(tmp_path):
    assert "ZeroDivisionError" in errors_of(["-m", "hiddenranks"], tmp_path, "gymnasium", "1 / 0")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_compile_ends_the_command_cleanly(number, tmp_path):
    line = [sys.executable, "-m", "hiddenranks", "eval", "republic", "search", "greedy"]
    with subprocess.Popen(
        line,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert "compiling" in command.stderr.readline()
        command.send_signal(number)
        assert command.stderr.read().strip().endswith("Interrupted.")
    assert command.returncode == 130
