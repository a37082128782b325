"""One run on machines that share no address and no disk. `make test-machines` runs it, as root."""

import contextlib
import itertools
import json
import shutil
import subprocess

import psutil
import pytest

from machine import SUPPORT, Machine, wait_until

FIRST = "10.78.0.1"
SMALL = "--set ppo.envs=16 --set ppo.rollout_steps=8 --set ppo.batch_size=64 --json"
PORTS = itertools.count(29500)


@pytest.fixture
def machines():
    with contextlib.ExitStack() as stack:
        found = []
        for number, name in enumerate(["first", "second"], 1):
            found.append(machine := Machine(name, f"10.78.0.{number}"))
            stack.callback(machine.switch_off)
            machine.become_switch() if name == "first" else machine.plug_into(found[0])
        shutil.copy(SUPPORT / "own_networks.py", found[0].disk / "work")
        yield found


def launch(machines, command):
    """Two workers on the first machine, and one on the second."""
    where = f"--nnodes 2 --master-addr {FIRST} --master-port {next(PORTS)}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return [
        machine.start(
            f"torchrun {where} --node-rank {rank} --nproc-per-node {2 - rank} -m {command}", **pipes
        )
        for rank, machine in enumerate(machines)
    ]


def weights(machine, out):
    return (machine.disk / "work" / out / "weights.safetensors").read_bytes()


def test_a_users_network_learns_what_it_does_with_local_workers(machines):
    first, second = machines
    command = f"hiddenranks train republic --network own_networks:Remembering --steps 1024 {SMALL}"
    for process in launch(machines, f"{command} --out far"):
        errors = process.communicate(timeout=900)[1]
        assert process.returncode == 0, errors
    first.shell(f"{command} --out near --workers 3")
    assert weights(first, "far") == weights(first, "near")
    assert not list((second.disk / "work").iterdir())


def test_a_worker_that_dies_ends_the_run_with_a_checkpoint_that_resumes(machines):
    first, _ = machines
    command = f"hiddenranks train republic --steps 60000 {SMALL}"
    leading, following = launch(machines, f"{command} --out cut")
    described = first.disk / "work/cut/run.json"
    wait_until(lambda: described.exists() and json.loads(described.read_text())["steps"])
    *_, worker = psutil.Process(following.pid).children(recursive=True)
    worker.kill()
    errors = leading.communicate(timeout=120)[1]
    following.communicate(timeout=120)
    assert leading.returncode != 0
    assert "a worker's process was killed" in errors
    assert json.loads(described.read_text())["steps"] < 60_000

    for process in launch(machines, "hiddenranks train --resume cut"):
        errors = process.communicate(timeout=900)[1]
        assert process.returncode == 0, errors
    first.shell(f"{command} --out whole --workers 3")
    assert weights(first, "cut") == weights(first, "whole")
