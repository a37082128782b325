"""Mangled files and wrong values: each works, or raises `InputError` and changes nothing.

FUZZ_EXAMPLES sets how many of each are tried.
"""

import contextlib
import copy
import functools
import json
import os
import shutil
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from benchmarks.invariants import CHECKS
from hiddenranks import agents
from hiddenranks._common import tensor_files
from hiddenranks._play import terminal
from hiddenranks._play.session_store import SessionStore
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.agents.spec import Parser
from hiddenranks.envs import AgentError, InputError, records
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import tournament
from hiddenranks.train import resume
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.source import Source
from hiddenranks.train.sweeps.config import load_sweep
from hiddenranks.train.sweeps.played import PlayedCase
from hiddenranks.train.sweeps.trained import TrainedCase
from playing import MODULES, legal, started

GOLDEN = Path(__file__).parent / "golden"
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "40"))
fuzzing, slow_fuzzing = settings(max_examples=EXAMPLES), settings(max_examples=EXAMPLES // 4)

WORDS = st.sampled_from(
    ["", "red", "rock", "flag", "junqi", "greedy", "seed", "rules", "~", "\0", "a\nb"]
)
NUMBERS = st.integers(-2, 400) | st.sampled_from([2**31, 2**63, -(2**63) - 1, 10**40]) | st.floats()
PLAIN = st.recursive(
    st.booleans() | NUMBERS | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
ARRAYS = arrays.arrays(
    arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=4)
)
ANYTHING = (
    PLAIN | ARRAYS | st.none() | st.binary(max_size=4) | st.just(object) | st.tuples(PLAIN, PLAIN)
)


def with_bytes_mangled(data, original):
    mangled = bytearray(original)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(mangled)))
        new = data.draw(st.binary(max_size=3) | st.sampled_from([b"9", b"-", b'"', b"\n", b"e99"]))
        mangled[at : at + data.draw(st.sampled_from([0, len(new), 9, 10**6]))] = new
    return bytes(mangled)


def with_a_value_mangled(data, value, values=PLAIN):
    if not isinstance(value, dict | list) or not value or not data.draw(st.integers(0, 9)):
        return data.draw(values)
    value = copy.copy(value)
    at = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 9)):
        value[at] = with_a_value_mangled(data, value[at], values)
    else:
        del value[at]
    return value


def mangled(data, path):
    original = path.read_bytes()
    if data.draw(st.booleans()):
        return with_bytes_mangled(data, original)
    if path.suffix == ".toml":
        changed = with_a_value_mangled(data, tomllib.loads(original.decode()))
        return tomli_w.dumps(changed if isinstance(changed, dict) else {"game": changed}).encode()
    if path.suffix.startswith(".json"):
        return json.dumps(with_a_value_mangled(data, json.loads(original))).encode()
    if path.suffix == ".safetensors":
        tensors, header = tensor_files.unpack(path, 1)
        header.pop("crc32", None)
        if data.draw(st.booleans()):
            return tensor_files.pack(tensors, with_a_value_mangled(data, header))
        name = data.draw(st.sampled_from(sorted(tensors)))
        shape = data.draw(
            st.just(tensors[name].shape) | arrays.array_shapes(min_dims=0, min_side=0)
        )
        kind = data.draw(
            st.sampled_from([tensors[name].dtype, np.dtype("i8"), np.dtype("f8"), np.dtype("?")])
        )
        return tensor_files.pack(tensors | {name: data.draw(arrays.arrays(kind, shape))}, header)
    return with_bytes_mangled(data, original)


def plan_sweep(path):
    config = load_sweep(path, None, None)
    return [
        (PlayedCase if config.play else TrainedCase)(
            each, config, Parser(False), Source(config.folder, trusted=False)
        )
        for each in config.cases
    ]


def play_on(env):
    player = agents.load("random")
    for _ in range(30):
        if env.in_play:
            env.step(player.act(env))
    return env.render()


def junqi_from(**options):
    env = started("junqi", options=options)
    start = env.snapshot()["pieces"]
    play_on(env)
    return {piece["post"]: f"{piece['arm']} {piece['kind']}" for piece in start}


def plays_legally(path):
    env = started("republic")
    assert agents.load(path).act(env) in legal(env)
    return read_weights(path).design.options["hidden"]


def lengths_of_games(path):
    return [len(record.actions) for record in records.read(path)]


def case_names(path):
    return [each.case.name for each in plan_sweep(path)]


# Each sample's reader, and what it gives for the sample itself.
READERS = {
    "republic-run/config.toml": (lambda path: load_recipe(path, [], False).ppo.envs, 4),
    "sweep/sweep.toml": (case_names, ["ppo.entropy=0.1"]),
    "played-sweep/sweep.toml": (case_names, ["three, challenges=true"]),
    "republic.jsonl": (lengths_of_games, [173]),
    "junqi.jsonl": (lengths_of_games, [469]),
    "junqi-position.json": (lambda path: junqi_from(position=path).get(1), "rock flag"),
    "junqi-setup.txt": (lambda path: junqi_from(setups={"red": path}).get(134), "paper marshal"),
    "junqi-setup.jql": (lambda path: Setup.load(path).rows[2][4], ("rock", "marshal")),
    "republic-run/weights.safetensors": (plays_legally, [4]),
}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("sample", READERS)
@fuzzing
@given(data=st.data())
def test_a_mangled_file_is_read_or_refused(sample, scratch, data):
    path, (read, expected) = scratch / Path(sample).name, READERS[sample]
    path.write_bytes(content := mangled(data, GOLDEN / sample))
    # Finite weights can overflow in one position and not in another, which only play reveals.
    with contextlib.suppress(InputError, AgentError):
        read(path)
    assert path.read_bytes() == content
    # A refusal must be for the damage, and must not outlast it.
    shutil.copy(GOLDEN / sample, path)
    assert read(path) == expected


@functools.cache
def golden_ratings():
    return json.loads((GOLDEN / "tournament/results.json").read_text())["ratings"]


@slow_fuzzing
@given(data=st.data())
def test_a_mangled_tournament_folder_is_refused_or_gives_the_same_ratings(scratch, data):
    out = shutil.copytree(GOLDEN / "tournament", scratch / "tournament", dirs_exist_ok=True)
    plan = out / "experiment.json"
    path = data.draw(st.sampled_from([plan, *(out / "jobs").iterdir()]))
    original = path.read_bytes()
    path.write_bytes(mangled(data, path) if path == plan else with_bytes_mangled(data, original))
    play = functools.partial(tournament, "republic", ["greedy", "heuristic"], 40, out=out)
    try:
        ratings = play().ratings
    except InputError:
        assert path == plan, "a damaged job is played again"
        path.write_bytes(original)
        ratings = play().ratings
    kept = [row["rating"] for row in golden_ratings()]
    played_again = [row["rating"] for row in play(out=None).ratings]
    assert [row["rating"] for row in ratings] in ([kept] if path == plan else [kept, played_again])


@slow_fuzzing
@given(data=st.data())
def test_a_mangled_checkpoint_is_resumed_or_refused(scratch, data):
    shutil.rmtree(scratch / "run", ignore_errors=True)
    run = shutil.copytree(GOLDEN / "republic-run", scratch / "run")
    path = run / "checkpoint.safetensors"
    original, content = path.read_bytes(), mangled(data, path)
    path.write_bytes(content)
    try:
        assert resume(run, steps=320, progress=False).steps >= 320
    except InputError:
        assert path.read_bytes() == content
        path.write_bytes(original)
        assert resume(run, steps=320, progress=False).steps == 320
        history = (GOLDEN / "republic-run" / "metrics.csv").read_text()
        assert (run / "metrics.csv").read_text().startswith(history)


def sample_start(name):
    if name == "republic":
        return {"deck": list(range(54))}
    position = json.loads((GOLDEN / "junqi-position.json").read_text())
    return {"position": position}, {
        "setups": {"red": [[(GOLDEN / "junqi-setup.jql").read_bytes(), "rock"]] * 3}
    }


@pytest.mark.parametrize("name", MODULES)
@fuzzing
@given(data=st.data(), illegal=st.sampled_from(["raise", "forfeit"]))
def test_an_environment_takes_any_value(name, data, illegal):
    env, starts = started(name, illegal=illegal), sample_start(name)
    start = data.draw(st.sampled_from(starts)) if name == "junqi" else starts
    calls = [
        lambda: env.step(data.draw(ANYTHING)),
        lambda: env.reset(seed=data.draw(ANYTHING)),
        lambda: env.reset(seed=1, options=with_a_value_mangled(data, start, ANYTHING)),
        lambda: env.observe(data.draw(ANYTHING)),
        lambda: env.view(data.draw(ANYTHING)),
        lambda: env.render(data.draw(ANYTHING)),
        lambda: env.resample("player_0", data.draw(ANYTHING)),
        lambda: MODULES[name].env(
            **{data.draw(st.sampled_from([*env.rules, "viewer"])): data.draw(ANYTHING)}
        ),
    ]
    for call in data.draw(st.lists(st.sampled_from(calls), min_size=1, max_size=4)):
        before = env.raw_states.tobytes()
        try:
            call()
        except InputError:
            assert env.raw_states.tobytes() == before
    assert play_on(env)


@pytest.mark.parametrize("name", MODULES)
@fuzzing
@given(data=st.data(), illegal=st.sampled_from(["raise", "forfeit"]))
def test_a_batch_takes_any_value(name, data, illegal):
    games = MODULES[name].batch(3, 0, illegal=illegal)
    envs = gymnasium.make_vec(f"hiddenranks/{name.title()}-v0", 3)
    envs.reset(seed=0)
    actions = ANYTHING | arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes(), 3
    )
    calls = [
        lambda: games.step(data.draw(actions)),
        lambda: games.step(np.repeat(games.random_actions(), 2)[::2].astype(">i2")),
        lambda: games.reset(data.draw(ANYTHING)),
        lambda: envs.step(data.draw(actions)),
        lambda: envs.reset(seed=data.draw(ANYTHING), options=data.draw(ANYTHING)),
        lambda: MODULES[name].batch(
            data.draw(ANYTHING), data.draw(ANYTHING), threads=data.draw(ANYTHING)
        ),
    ]
    for call in data.draw(st.lists(st.sampled_from(calls), min_size=1, max_size=4)):
        before = games.raw_states.tobytes()
        try:
            call()
        except InputError:
            assert games.raw_states.tobytes() == before
        assert CHECKS[name](games.raw_states) == CHECKS[name](envs._seating.states) == 0
    before = games.raw_states.tobytes()
    games.step(games.random_actions())
    assert games.raw_states.tobytes() != before


@pytest.mark.parametrize("name", MODULES)
@fuzzing
@given(data=st.data())
def test_the_terminal_takes_any_line(name, data):
    rules = (
        {"arms": 1, "deployment": data.draw(st.sampled_from(["random", "players"]))}
        if name == "junqi"
        else {}
    )
    made = make_game(name, rules)
    table = SessionStore(made, ["random"], seat=0, seed=0).new_table(
        rules, 0, ["random"] * (made.num_seats - 1)
    )
    known = 'a1 c6 c7 z9 9h joker lord dismiss vote swap load start mine moves " to'.split()  # noqa: SIM905
    for line in data.draw(
        st.lists(st.lists(st.sampled_from(known) | st.text(max_size=3), max_size=3), max_size=6)
    ):
        before = table._env.snapshot()
        try:
            if words := terminal.notation.words_of(" ".join(line)):
                terminal._obey(table, words, " ".join(line))
        except InputError:
            assert table._env.snapshot() == before
    if table.arranging:
        terminal._obey(table, ["start"], "start")
    terminal._obey(table, ["resign"], "resign")
    assert table.over
