"""Ray on machines that share no address and no disk. `make test-machines` runs it, as root."""

import contextlib
import json
import shutil
import subprocess

import pytest

from machine import SUPPORT, Machine, wait_until

HEAD = "10.77.0.1"
SWEEP = """
game = "republic"
steps = {steps}
seeds = 1
network.class = "{network}"
opponents = {{ "{opponent}" = 1 }}
ppo = {{ envs = 16, rollout_steps = 8, batch_size = 64 }}
evaluation = {{ games = 8, anchor_games = 8 }}
grid.workers = {workers}
"""
USUAL = {
    "steps": 512,
    "network": "my_nets:Remembering",
    "opponent": "own_agents:Seeded",
    "workers": "[1]",
}


@pytest.fixture(scope="module")
def machines():
    with contextlib.ExitStack() as stack:
        found = {}
        for number, name in enumerate(["head", "worker", "spare", "laptop"], 1):
            found[name] = machine = Machine(name, f"10.77.0.{number}")
            stack.callback(machine.switch_off)
            machine.become_switch() if name == "head" else machine.plug_into(found["head"])
        for work in (found[name].disk / "work" for name in ("head", "laptop")):
            shutil.copy(SUPPORT / "own_agents.py", work)
            shutil.copy(SUPPORT / "own_networks.py", work)
            (work / "my_nets.py").write_text("from own_networks import Remembering")
        found["head"].start_ray("--head --port=6379 --num-cpus=0 --ray-client-server-port=10001")
        found["worker"].start_ray(f"--address={HEAD}:6379 --num-cpus=2")
        yield found


def sweep(machine, out, **changes):
    text = SWEEP.format_map(USUAL | changes)
    (machine.disk / "work/sweep.toml").write_text(text)
    return f"hiddenranks sweep sweep.toml --allow-imports --json --out {out}"


def weights(machine, out):
    found = sorted(machine.disk.glob(f"work/{out}/runs/*/*/weights.safetensors"))
    assert found
    return [each.read_bytes() for each in found]


def test_a_users_network_trains_and_plays_as_it_does_at_home(machines):
    head, laptop = machines["head"], machines["laptop"]
    near = head.shell(sweep(head, "near", workers="[1, 2]"))
    for machine, address in ((head, "auto"), (laptop, f"ray://{HEAD}:10001")):
        far = machine.shell(f"{sweep(machine, 'far', workers='[1, 2]')} --ray {address}")
        assert json.loads(far)["cases"] == json.loads(near)["cases"]
        assert weights(machine, "far") == weights(head, "near")
    line = "hiddenranks tournament republic far/runs/*/* own_agents:Seeded --games 80 --json"
    played = [
        json.loads(machine.shell(f"{line} --allow-imports {ray}"))["ratings"]
        for machine, ray in (
            (head, ""),
            (head, f"--ray {HEAD}:6379"),
            (laptop, f"--ray ray://{HEAD}:10001"),
        )
    ]
    assert played[0] == played[1] == played[2]


def test_a_package_that_a_node_lacks_is_named_with_the_node(machines):
    head = machines["head"]
    head.shell("mkdir lab; cp own_networks.py lab/__init__.py")
    with pytest.raises(AssertionError, match="the Ray node worker has no module lab: install it"):
        head.shell(f"{sweep(head, 'package', network='lab:Flat')} --ray auto")


def test_a_run_goes_on_elsewhere_when_its_machine_is_switched_off(machines):
    """Against a script: a checkpoint does not hold the generator of a user's agent."""
    head, long = machines["head"], {"steps": 60_000, "opponent": "greedy"}
    command = head.start(f"{sweep(head, 'moved', **long)} --ray auto", stdout=subprocess.PIPE)
    wait_until(lambda: any(head.disk.glob("work/moved/runs/*/*/checkpoints/*")))
    assert command.poll() is None
    machines["worker"].switch_off()
    machines["spare"].start_ray(f"--address={HEAD}:6379 --num-cpus=1")
    moved = command.communicate(timeout=900)[0]
    still = head.shell(sweep(head, "still", **long))
    assert json.loads(moved)["cases"] == json.loads(still)["cases"]
    assert weights(head, "moved") == weights(head, "still")
