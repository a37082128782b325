import copy
import multiprocessing
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

from hiddenranks.envs import IllegalActionError, InputError
from hiddenranks.envs.jit import loops
from playing import MODULES, same


def history(games, keep, steps=300):
    seen = []
    for _ in range(steps):
        planes = games.observe()["observation"][:keep].tobytes()
        rewards, done = games.step(games.random_actions())
        seen.append((planes, rewards[:keep].tolist(), done[:keep].tolist()))
    return seen


def test_a_game_plays_the_same_whatever_the_batch_size(game):
    small, large = (history(MODULES[game].batch(size, seed=1), 3) for size in (3, 40))
    assert small == large
    assert any(any(done) for _, _, done in small)
    assert small != history(MODULES[game].batch(3, seed=2), 3)


def test_a_batch_too_large_to_sort_by_branch_plays_the_same(game):
    small, large = (MODULES[game].batch(size, seed=1) for size in (100, 2200))
    assert small.raw_states.nbytes <= loops._CACHED < large.raw_states.nbytes
    assert history(small, 100, 150) == history(large, 100, 150)


def test_copies_play_on_alike(game):
    games = MODULES[game].batch(4, seed=1)
    history(games, 4, 20)
    copies = copy.deepcopy(games), pickle.loads(pickle.dumps(games))
    assert history(copies[0], 4, 50) == history(copies[1], 4, 50) == history(games, 4, 50)


def test_random_actions_are_uniform_over_the_legal_ones(game):
    games = MODULES[game].batch(1, seed=0)
    legal = np.flatnonzero(games.observe()["action_mask"][0])
    drawn = [games.random_actions()[0] for _ in range(400 * len(legal))]
    values, counts = np.unique(drawn, return_counts=True)
    assert np.array_equal(values, legal)
    assert np.abs(counts - 400).max() < 80


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda actions: actions[:3], r"shape \(4,\), not \(3,\)"),
        (lambda actions: actions[None], r"not \(1, 4\)"),
        (lambda actions: actions.astype(float), "whole numbers, not float64"),
        (lambda actions: [*actions[:3], 0], "game 3: player_0 cannot play 0"),
        (lambda actions: [*actions[:3], -1], "run from 0"),
        (lambda actions: np.array([*actions[:3], 2**63 + 5], np.uint64), "run from 0"),
        (lambda actions: [[1], [1, 2]], "must be an array"),
    ],
)
def test_one_bad_action_moves_no_game(game, spoil, message):
    games = MODULES[game].batch(4, seed=0)
    before = copy.deepcopy(games.observe())
    with pytest.raises(InputError, match=message):
        games.step(spoil(games.random_actions()))
    assert same(before, games.observe())


def test_forfeits_end_only_the_offenders_game(game):
    games = MODULES[game].batch(3, seed=0, illegal="forfeit")
    actions = games.random_actions().astype(np.int16)
    actions[1] = -7
    rewards, done = games.step(actions[::-1].copy()[::-1])
    assert done.tolist() == [False, True, False]
    assert rewards[1, 0] < 0 < rewards[1, 1]
    with pytest.raises(IllegalActionError):
        games.step(np.zeros(3))


@pytest.mark.parametrize("size", [0, -1, 2.5, 10**9])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InputError, match="number of games must be a whole number from 1 to"):
        MODULES["republic"].batch(size)


@pytest.mark.parametrize(("size", "threads"), [(3, 2), (200, 2), (201, 3)])
def test_threads_change_nothing(game, size, threads):
    alone, helped = (MODULES[game].batch(size, 1, threads=each) for each in (1, threads))
    assert history(alone, size, 150) == history(helped, size, 150)
    assert history(alone, size, 20) == history(copy.deepcopy(helped), size, 20)


def test_threads_give_the_same_features():
    alone, helped = (
        MODULES["republic"].batch(50, 1, observation="features", threads=n) for n in (1, 2)
    )
    assert history(alone, 50, 50) == history(helped, 50, 50)


def test_with_threads_too_one_bad_action_moves_no_game():
    games = MODULES["republic"].batch(100, 0, threads=2)
    before, actions = copy.deepcopy(games.observe()), games.random_actions()
    with pytest.raises(IllegalActionError, match="game 99"):
        games.step([*actions[:99], 383])
    assert same(before, games.observe())
    assert not games.step(actions)[1].any()


def test_helper_threads_end_with_their_batch():
    before = set(threading.enumerate())
    games = MODULES["republic"].batch(100, 0, threads=3)
    games.observe()
    helpers = set(threading.enumerate()) - before
    assert len(helpers) == 2
    del games
    for helper in helpers:
        helper.join(30)
        assert not helper.is_alive()


def test_helpers_end_when_collected_under_a_lock_and_at_exit():
    code = """
import atexit, gc, threading
atexit.register(lambda: print([each.name for each in threading.enumerate()]))
from hiddenranks.envs import republic_v0

dropped, kept = (republic_v0.batch(100, 0, threads=2) for _ in range(2))
dropped.observe()
dropped.cycle = dropped
with threading._active_limbo_lock:  # A thread needs it to end.
    del dropped
    gc.collect()
kept.observe()
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
    assert printed == "['MainThread']\n"


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_carries_on_in_a_forked_child(threads):
    games = MODULES["republic"].batch(100, 0, threads=threads)
    history(games, 100, 10)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(history(games, 100, 30)), daemon=True)
    child.start()
    assert results.get(timeout=60) == history(games, 100, 30)
    child.join()


def test_scribbling_on_what_observe_returned_does_no_harm(game):
    games, twin = (MODULES[game].batch(4, 0) for _ in "ab")
    seen = games.observe()
    seen["observation"][...] = 9
    seen.clear()
    assert same(games.observe(), twin.observe())


def test_a_batch_unpickled_from_read_only_memory_still_plays():
    games, buffers = MODULES["republic"].batch(4, 0), []
    data = pickle.dumps(games, protocol=5, buffer_callback=buffers.append)
    frozen = pickle.loads(data, buffers=[bytes(each.raw()) for each in buffers])
    assert history(frozen, 4, 20) == history(games, 4, 20)


def test_a_lead_is_in_chips_over_the_richest_rival_or_in_pieces(game):
    games = MODULES[game].batch(16, seed=0)
    for _ in range(60):
        games.step(games.random_actions())
    expected = []
    for number in range(len(games)):
        view = games.env(number).view("player_1")
        if game == "republic":
            chips = list(view["chips"])
            expected.append(chips.pop(1) - max(chips))
        else:
            expected.append(sum(1 if piece["side"] == "blue" else -1 for piece in view["pieces"]))
    assert games.leads(1).tolist() == expected
    assert any(expected)
    assert (games.leads() == games.leads(games.seats)).all()
