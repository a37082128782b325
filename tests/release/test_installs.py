"""Each way to install a release, tried outside the checkout. `make test-release` runs it.

The git URL gives the last commit, and so leaves out any change that is not committed.
"""

import json
import os
import re
import subprocess
import urllib.request
import venv
from pathlib import Path

import pytest

from hiddenranks import __version__

ROOT = Path(__file__).parents[2]
SOURCES = {
    "wheel": (ROOT / "dist" / f"hiddenranks-{__version__}-py3-none-any.whl").as_uri(),
    "source package": (ROOT / "dist" / f"hiddenranks-{__version__}.tar.gz").as_uri(),
    "git": f"git+file://localhost{ROOT}",  # An older pip refuses a git URL without a host.
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module", params=SOURCES)
def programs(request, tmp_path_factory):
    """The `bin` of a new environment."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    wanted = f"hiddenranks[web] @ {SOURCES[request.param]}"
    constraints = ROOT / "constraints.txt"
    subprocess.run([folder / "bin/pip", "install", "-q", "-c", constraints, wanted], check=True)
    return folder / "bin"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "PYTHONPATH", "NUMBA_BOUNDSCHECK":
        monkeypatch.delenv(name, raising=False)


def printed(program, *arguments):
    return subprocess.run(
        [program, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def fetch(address, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(address, data, {"Content-Type": "application/json"})
    with DIRECT.open(request, timeout=120) as reply:
        return reply.read().decode()


def test_it_is_the_installed_copy_of_this_version(programs):
    assert printed(programs / "hiddenranks", "--version") == f"hiddenranks {__version__}\n"
    place = printed(programs / "python", "-c", "import hiddenranks.envs as e; print(e.__file__)")
    assert place.startswith(os.fspath(programs.parent))


def test_it_trains_benchmarks_and_serves_the_page(programs, game):
    command = programs / "hiddenranks"
    printed(command, "train", game, "--steps", "5e5", "--out", "mine")
    found = printed(command, "benchmark", f"{game}-v1", "mine", "random", "--quick", "--json")
    rows = {row["agent"]: row for row in json.loads(found)["agents"]}
    assert rows["mine"]["mean_low"] > rows["random"]["mean_high"]

    line = [command, "play", game, "mine", "champion", "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            linked = re.findall(r'(?:src|href)="/?([\w/]+\.(?:js|css))"', fetch(address))
            assert linked
            assert all(fetch(address + name) for name in linked)
            rivals = ["champion"] * {"republic": 3, "junqi": 1}[game]
            state = json.loads(fetch(f"{address}api/games", {"opponents": rivals}))
            assert state["legal"] or state["arranging"]
        finally:
            server.terminate()
