import contextlib
import errno
import gc
import os
import runpy
import sys
from pathlib import Path

# Before Numba is imported, here or in a child process.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
# The workers fill the cores already, and a library's spare threads would spin while they wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

# Child processes run `sitecustomize` by themselves, and this one has to be told.
STARTUP = Path(__file__).parent / "support" / "startup"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.getenv("PYTHONPATH")]))
runpy.run_path(str(STARTUP / "sitecustomize.py"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


# Workers take groups in this order, and then the rest, so that none ends alone on a long one.
# The first has all of Junqi, so that the workers begin by compiling different kernels.
LONGEST_GROUPS = [
    "junqi",
    "test_examples.py",
    "test_devices.py",
    "test_browser.py",
    "test_ray.py",
    "test_workers.py",
    "test_docs.py",
    "test_accidents.py",
    "test_kernels.py",
    "test_networks.py",
    "test_gestures.py",
    "test_notebook.py",
    "test_aids.py",
]


def group_of(item):
    """The tests of a group run on one worker, and so share their fixtures."""
    return "junqi" if "junqi" in item.nodeid else item.path.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    ranks = {group: rank for rank, group in enumerate(LONGEST_GROUPS)}
    items.sort(key=lambda item: ranks.get(group_of(item), len(ranks)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


def pytest_collection_finish():
    gc.freeze()  # All that has been imported stays, so no collection need look at it.


@pytest.fixture(autouse=True, scope="session")
def _own_state(tmp_path_factory):
    """Keep `play` away from the unfinished games and set-ups of whoever runs the tests."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(params=["republic", "junqi"])
def game(request):
    return request.param


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder, and gives its status, stdout and stderr."""
    from hiddenranks.__main__ import main

    def cli(line):
        monkeypatch.setattr(sys, "argv", ["hiddenranks", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return cli


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Gives the folder of a very short run of a game."""
    from hiddenranks.train import train
    from playing import TINY

    folders = {}

    def folder(game):
        if game not in folders:
            out = tmp_path_factory.mktemp(game)
            folders[game] = train(game, steps=512, out=out, settings=TINY, progress=False).folder
        return folders[game]

    return folder


@pytest.fixture
def held_open(monkeypatch):
    """Inside it, a file of this name can be neither written nor replaced, as on Windows."""

    @contextlib.contextmanager
    def holding(name):
        opener, replace = Path.open, Path.replace

        def refuse_if(held):
            if held:
                raise PermissionError(errno.EACCES, "Permission denied")

        with monkeypatch.context() as patch:
            patch.setattr(
                Path,
                "open",
                lambda at, mode="r", *a, **k: (
                    refuse_if(at.name == name and mode[0] != "r") or opener(at, mode, *a, **k)
                ),
            )
            patch.setattr(
                Path, "replace", lambda at, to: refuse_if(to.name == name) or replace(at, to)
            )
            yield

    return holding
