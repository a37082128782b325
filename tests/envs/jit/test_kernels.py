"""The machinery under the rules: bit tricks, bounds checks and the compile cache."""

import os
import subprocess
import sys
import time
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks.envs.jit import bits, cache, decorators
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.intrinsics import integers, vectors


@entry
def nth(word, index):
    return integers.nth(word, index)


@entry
def spread_and_gather(out, start, word):
    vectors.spread_bits(out, start, word)
    return vectors.bits_between(out, 1, 1, 1)


@given(st.integers(-(2**63), 2**63 - 1))
def test_bits_agree_with_python(word):
    members = [bit for bit in range(64) if word >> bit & 1]
    out = np.zeros(128, np.int8)
    assert [nth(word, index) for index in range(len(members))] == members
    assert spread_and_gather(out, 64, word) == word
    assert np.flatnonzero(out[64:]).tolist() == members


@pytest.mark.skipif(os.environ["NUMBA_BOUNDSCHECK"] != "1", reason="bounds checks were turned off")
def test_bounds_checks_are_on_and_cover_the_vector_operations():
    with pytest.raises(IndexError):
        spread_and_gather(np.zeros(128, np.int8), 65, 0)


@entry
def element(values, index):
    return values[index]


@pytest.mark.skipif(os.environ["NUMBA_BOUNDSCHECK"] != "1", reason="bounds checks were turned off")
def test_a_negative_index_is_a_fault():
    with pytest.raises(IndexError):
        element(np.arange(3), -1)


def test_a_processor_without_bit_or_vector_extensions_plays_the_same():
    code = (
        "import zlib; from hiddenranks.envs import republic_v0; games = republic_v0.batch(9, 0)\n"
        "for _ in range(99): games.step(games.random_actions())\n"
        "print([zlib.crc32(each) for each in games.observe().values()])"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    ours, theirs = (
        subprocess.check_output([sys.executable, "-c", code], env=each) for each in (None, plain)
    )
    assert ours == theirs


def test_an_inner_kernel_refuses_a_call_from_python():
    with pytest.raises(TypeError, match="only from other kernels"):
        bits.has(1, 0)


def test_a_second_process_compiles_nothing(game):
    code = (
        "from hiddenranks.eval import evaluate\n"
        f"from hiddenranks.envs import {game}_v0 as game\n"
        f"evaluate({game!r}, 'search:8', 'pretrained', 1)\n"
        "env = game.env(); env.reset(); env.step(env.last()[0]['action_mask'].argmax())\n"
        "games = game.batch(2); games.step(games.random_actions()); games.observe()"
    )
    _, second = (subprocess.run([sys.executable, "-c", code], capture_output=True) for _ in "12")
    assert (second.returncode, second.stderr) == (0, b"")


CALLER = """
import numpy as np
from hiddenranks.envs.jit.decorators import entry, kernel, named
import callee

def build(scale):
    @named("scaled", entry)
    def total(index):
        return scale * callee.value(index)
    return total

print(build(callee.SCALE)(1))
"""
CALLEE = """
import enum
import numpy as np
from hiddenranks.envs.jit.decorators import kernel

SCALE, OFFSET, TABLE = 10, 3, np.array([1, 2])

class Times(enum.IntEnum):
    ONCE = 1
    TWICE = 2
    SAME = 1

def plain():
    return "first"

@kernel
def _inner(index):
    return TABLE[index] + OFFSET

@kernel
def value(index):
    return _inner(index) * Times.SAME.value
"""


def test_a_kernel_is_compiled_again_exactly_when_what_it_refers_to_changes(tmp_path, monkeypatch):
    compiled = []
    monkeypatch.setattr(decorators.interruptible, "stop_if_abandoned", lambda: compiled.append(1))
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)

    def run(old="", new=""):
        callee, printed = types.ModuleType("callee"), []
        monkeypatch.setitem(sys.modules, "callee", callee)
        exec(CALLEE.replace(old, new), vars(callee))
        compiled.clear()
        exec(CALLER, {"__name__": __name__, "print": printed.append})
        return *printed, bool(compiled)

    assert run() == (50, True)
    assert run('"first"', '"second"\n# A remark moves every line.') == (50, False)
    assert run("10, 3", "10, 4") == (60, True)
    assert run("[1, 2]", "[1, 5]") == (80, True)
    assert run("] + OFFSET", "] - OFFSET") == (-10, True)
    assert run("10, 3", "20, 3") == (100, True)
    assert run("SAME = 1", "SAME = 2") == (100, True)
    assert run() == (50, False)


UNUSED_BY_ITS_FIRST_CALLER = """
from hiddenranks.envs.jit.decorators import entry, kernel

@kernel
def never_calls(x):
    zero = 0
    return max(x, 1.0) if zero + zero else x

@kernel
def calls(x):
    return max(x, 2.0)

@kernel
def between(x):
    return calls(x)

@entry
def both(x):
    return never_calls(x) + between(x)
"""


def test_a_cached_kernel_brings_a_builtin_that_its_first_caller_optimised_away(tmp_path):
    (tmp_path / "mine.py").write_text(UNUSED_BY_ITS_FIRST_CALLER)
    line = [sys.executable, "-c", "import mine; print(mine.both(1.0))"]
    for _ in ("compiled", "loaded"):
        assert subprocess.check_output(line, cwd=tmp_path, text=True, timeout=120) == "3.0\n"


def test_it_compiles_with_a_notice_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    code = (
        "from hiddenranks.envs.junqi.beliefs.knowledge import possible_kinds as calls_a_kernel\n"
        "print(calls_a_kernel(6))"
    )
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=settings, capture_output=True, text=True
    )
    assert done.stdout == "6\n"
    assert done.stderr.count("compiling") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "from hiddenranks.envs import republic_v0"],
        ["-m", "hiddenranks", "eval", "republic", "greedy", "greedy"],
        ["-m", "hiddenranks", "train", "republic"],
    ],
)
def test_it_refuses_to_run_with_the_compiler_off(arguments, tmp_path):
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, *arguments], env=settings, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr.endswith("unset NUMBA_DISABLE_JIT\n")
    if arguments[0] == "-m":
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not list(tmp_path.iterdir())


def test_old_compile_caches_are_removed_and_nothing_else(tmp_path):
    names = [f"{day:016x}" for day in range(12)]
    for day, name in enumerate([*names, "notes"]):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (0, time.time() - 24 * 3600 * day))
    os.utime(tmp_path / names[3], (0, 0))
    cache.prune(tmp_path)
    assert sorted(x.name for x in tmp_path.iterdir()) == [*names[:3], *names[4:9], "notes"]


def test_a_module_may_call_its_own_entry_while_it_is_being_imported(tmp_path):
    (tmp_path / "eager.py").write_text(
        "from hiddenranks.envs.jit.decorators import entry\n"
        "@entry\n"
        "def twice(number): return 2 * number\n"
        "print(twice(21))\n"
    )
    command = [sys.executable, "-c", "import eager"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60) == "42\n"
