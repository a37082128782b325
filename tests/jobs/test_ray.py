"""A real Ray head and worker on 127.0.0.1, in another folder than ours."""

import contextlib
import importlib.util
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from playing import SMALL_SWEEP

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")
SUPPORT = Path(__file__).parents[1] / "support"


class Cluster(NamedTuple):
    address: str
    environment: dict[str, str]  # with the token that admits a command
    logs: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    place = Path(tempfile.mkdtemp(prefix="ray"))  # Short: it holds Unix sockets.
    port, nodes = free_port(), []
    settings = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    settings = os.environ | settings | {"FATE": str(place / "fate"), "RAY_TMPDIR": str(place)}
    # Ray gives its workers a low priority, which can starve them while other tests fill the cores.
    settings["RAY_worker_niceness"] = "0"
    script = shutil.copy(SUPPORT / "ray_node.py", place)
    common = [sys.executable, script, "start", "--block", "--node-ip-address=127.0.0.1"]
    common += ["--disable-usage-stats", "--object-store-memory=100000000"]
    head = ["--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false"]
    # The two monitors are processes that import Ray, and no test uses them.
    common += ["--include-log-monitor=false"]
    head += ["--no-monitor", f"--ray-client-server-port={free_port()}"]
    try:
        worker = [f"--address=127.0.0.1:{port}", "--num-cpus=2", "--num-gpus=2"]
        for index, own in enumerate([head, worker]):
            with (log := place / f"{index}.log").open("w") as file:
                nodes.append(
                    subprocess.Popen(
                        [*common, *own],
                        cwd=place,
                        env=settings | {"PYTHONUNBUFFERED": "1"},
                        stdout=file,
                        stderr=file,
                        start_new_session=True,
                    )
                )
            deadline = time.monotonic() + 120
            while "Ray runtime started" not in log.read_text():
                assert nodes[-1].poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
        yield Cluster(f"127.0.0.1:{port}", settings, place / "ray/session_latest/logs")
    finally:
        for node in reversed(nodes):
            node.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                node.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(node.pid, signal.SIGKILL)
        shutil.rmtree(place, ignore_errors=True)


@pytest.fixture
def run(cluster, trained, tmp_path):
    shutil.copytree(trained("republic"), tmp_path / "mine")
    shutil.copy(SUPPORT / "own_agents.py", tmp_path)

    def run(line):
        words = [sys.executable, "-m", "hiddenranks", *line.split(), "--json"]
        done = subprocess.run(
            words,
            cwd=tmp_path,
            env=cluster.environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        return json.loads(done.stdout) | {"folder": None} if done.stdout else done.stderr

    return run


@pytest.fixture
def run_here(cluster, cli, monkeypatch):
    """As `run`, but in this process, which has already imported torch and loaded the kernels."""
    monkeypatch.setenv("FATE", cluster.environment["FATE"])

    def run_here(line):
        status, printed, errors = cli(f"{line} --json")
        assert status == 0, errors
        return json.loads(printed) | {"folder": None}

    return run_here


def test_a_tournament_on_ray_survives_a_death_and_names_a_failing_agent(cluster, run, run_here):
    address = cluster.address
    fate = Path(cluster.environment["FATE"])
    line = "tournament republic mine greedy own_agents:Unlucky --games 400"
    fate.write_text("raise")
    assert "agent own_agents:Unlucky raised" in run(f"{line} --ray {address}")
    fate.write_text("die once")
    on_ray = run(f"{line} --ray {address}")
    assert not fate.exists()
    assert on_ray["games"] == 408
    assert on_ray == run_here(line)


def test_a_benchmark_on_ray_is_the_one_played_here(cluster, run, run_here):
    line = "benchmark republic mine --population held-out/miser --population greedy --games 40"
    assert run(f"{line} --ray {cluster.address}") == run_here(line)


ASKING_FOR_CARDS = """
import json, os, sys
from pathlib import Path
from hiddenranks._jobs.job import Context, Job
from hiddenranks._jobs.ray_pool import RayPool

def visible(context, argument, folder):
    return os.environ.get("CUDA_VISIBLE_DEVICES", "").encode()

pool = RayPool(sys.argv[1], Context(None), None)
for cards in (0, 1, 5):
    pool.submit(Job(str(cards), visible, None, Path(), 1, folder=Path(), cards=cards))
seen = {}
while len(seen) < 3:
    seen |= {job.name: outcome.decode() for job, outcome in pool.wait()}
pool.close()
print(json.dumps(seen))
"""


def test_a_job_gets_the_cards_that_it_can_use_and_that_a_node_has(cluster, tmp_path):
    line = [sys.executable, "-c", ASKING_FOR_CARDS, cluster.address]
    printed = subprocess.check_output(line, cwd=tmp_path, env=cluster.environment, timeout=300)
    seen = json.loads(printed)
    assert seen["0"] == ""
    assert seen["1"] in ("0", "1")
    assert sorted(seen["5"].split(",")) == ["0", "1"]


def test_a_sweep_on_ray_brings_its_runs_home_and_reuses_its_workers(
    cluster, run, run_here, tmp_path
):
    (tmp_path / "sweep.toml").write_text(SMALL_SWEEP + "\n[opponents]\nmine = 1")
    before = set(cluster.logs.glob("python-core-worker-*"))
    on_ray = run(f"sweep sweep.toml --out far --ray {cluster.address}")
    workers = set(cluster.logs.glob("python-core-worker-*")) - before
    assert 0 < len(workers) < 4
    assert on_ray == run_here("sweep sweep.toml --out near")
    far, near = (sorted(tmp_path.glob(f"{out}/runs/*/*/weights.*")) for out in ("far", "near"))
    assert len(far) == 4
    assert [each.read_bytes() for each in far] == [each.read_bytes() for each in near]


def test_a_users_network_travels_to_ray(cluster, run, run_here, tmp_path):
    shutil.copy(SUPPORT / "own_networks.py", tmp_path / "far_parts.py")
    (tmp_path / "far_nets.py").write_text("from far_parts import Remembering")
    config = SMALL_SWEEP.replace("seeds = 2", "seeds = 1").replace("[0.01, 0.1]", "[0.1]")
    (tmp_path / "sweep.toml").write_text(f'{config}network.class = "far_nets:Remembering"')
    assert run(f"sweep sweep.toml --out far --allow-imports --ray {cluster.address}")["cases"]
    for module in tmp_path.glob("far_*.py"):
        module.unlink()
    (folder,) = tmp_path.glob("far/runs/*/*")
    line = f"tournament republic {folder} random --games 40 --allow-imports"
    assert run(f"{line} --ray {cluster.address}")["ratings"] == run_here(line)["ratings"]


def test_ray_never_started_the_server_that_calls_out(cluster):
    assert (cluster.logs / "gcs_server.out").exists()
    assert not (cluster.logs / "dashboard.log").exists()


def test_an_address_with_no_cluster_is_refused(run):
    line = f"tournament republic greedy random --ray 127.0.0.1:{free_port()}"
    assert re.search("cannot reach Ray at 127.0.0.1.* not one of its nodes", run(line))


def test_a_client_address_without_the_client_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    status, _, errors = cli("tournament republic greedy random --ray ray://127.0.0.1:10001")
    assert (status, "install ray[client]" in errors) == (2, True)
