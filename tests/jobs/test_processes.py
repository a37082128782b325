"""What a worker does by itself, since Windows does none of it."""

import signal
import subprocess
import sys

import pytest

# As on Windows, it begins with Python's usual answer to Ctrl-C, and `getppid` never changes.
WORKER = """
import os, signal, sys, time
from hiddenranks._jobs.processes import become_worker

signal.signal(signal.SIGINT, signal.default_int_handler)
os.getppid = lambda: int(sys.argv[1])
become_worker(int(sys.argv[1]), 0)
for line in sys.stdin:
    print(line, end="", file=sys.stderr, flush=True)
"""


@pytest.fixture
def pair():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], **pipes) as parent,
        subprocess.Popen([sys.executable, "-c", WORKER, str(parent.pid)], **pipes) as worker,
    ):
        assert answers(worker)
        yield parent, worker


def answers(worker):
    print("there?", file=worker.stdin, flush=True)
    return worker.stderr.readline() == "there?\n"


def test_a_worker_leaves_ctrl_c_to_its_parent(pair):
    _, worker = pair
    worker.send_signal(signal.SIGINT)
    assert answers(worker)


def test_a_worker_ends_with_its_parent(pair):
    parent, worker = pair
    parent.kill()
    assert worker.wait(60) == 1
