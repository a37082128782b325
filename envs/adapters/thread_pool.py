"""Helper threads for a large batch.

A call on 4,096 games takes about as long as waking a Python thread, so helpers wait for the next
job inside a kernel, and go to sleep only after half a millisecond without one. Games are taken in
chunks by whoever gets there first. So the caller never waits for a helper that is asleep, or gone
after a fork, and results cannot depend on the threads.
"""

import atexit
import functools
import os
import queue
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import direct, entry, kernel, named
from hiddenranks.envs.jit.intrinsics.atomics import atomic_add, atomic_load, pause, swap_if
from hiddenranks.envs.jit.intrinsics.memory import relocated
from hiddenranks.envs.jit.loops import Loops

_OBSERVE, _RANDOM_ACTIONS, _CHECK_AND_PLAY, _PLAY = range(4)
_JOBS = 4
_CHUNKS = 8  # for each thread
_PATIENCE = 20_000  # pauses

# Words of the control array, a cache line apart. A ticket is _JOBS x its serial number + its job.
_LINE = 8
_TICKET, _FINISHED, _REFUSALS, _CLAIMS = range(0, 4 * _LINE, _LINE)
# Beside the ticket: where this call's arrays lie. Copying them between cores would cost a fifth.
_ACTIONS = 1
_REWARDS = 2
_DONE = 3
_DISMISSED = 4  # On the same line, which helpers watch anyway.


class _Shared(NamedTuple):
    """The arrays that every thread works on."""

    control: Array  # [words], laid out as above
    states: Array  # [games]
    observations: Array  # [games, ...]
    summaries: Array  # [games, ...]
    masks: Array  # [games, num_actions]
    # These three give only the form of a call's own.
    actions: Array  # [games]
    rewards: Array  # [games, num_seats]
    done: Array  # [games]


@functools.cache
def _kernels(loops: Loops, observation: str) -> tuple[Callable[..., Any], ...]:
    """`lead`, for the calling thread, and `serve`, for a helper."""
    name = f"{loops.name}_{observation}"
    inner = named(name, kernel)
    outer = named(name, entry)
    planes_all = loops.planes_all
    random_all = loops.random_all
    legal_all = loops.legal_all
    play_all = loops.play_all

    @inner
    def planes(states: Array, observations: Array, summaries: Array, masks: Array) -> None:
        planes_all(states, observations, masks)

    observe = planes if observation == "planes" else loops.features[observation].of_actors

    @inner
    def run(job: int, first: int, last: int, shared: _Shared) -> None:
        control = shared.control
        states = shared.states[first:last]
        actions = relocated(shared.actions, control[_ACTIONS])[first:last]
        if job == _OBSERVE:
            seen = shared.observations[first:last]
            summaries = shared.summaries[first:last]
            observe(states, seen, summaries, shared.masks[first:last])
        elif job == _RANDOM_ACTIONS:
            random_all(states, actions)
        elif job == _PLAY:
            rewards = relocated(shared.rewards, control[_REWARDS])[first:last]
            done = relocated(shared.done, control[_DONE])[first:last]
            play_all(states, actions, False, rewards, done)
        elif not legal_all(states, actions):
            atomic_add(control, _REFUSALS, 1)

    @inner
    def work(ticket: int, thread: int, shared: _Shared) -> None:
        """Its own chunks, which its core has in cache, and then others' from their far ends."""
        control = shared.control
        games = len(shared.states)
        finished = 0
        chunks = (len(control) - _CLAIMS) // _LINE
        serial = ticket // _JOBS
        for turn in range(chunks):
            offset = turn if turn < _CHUNKS else _CHUNKS - 1 - turn
            chunk = (thread * _CHUNKS + offset) % chunks
            claim = _CLAIMS + _LINE * chunk
            if atomic_load(control, claim) < serial and swap_if(control, claim, serial - 1, serial):
                first = games * chunk // chunks
                last = games * (chunk + 1) // chunks
                run(ticket % _JOBS, first, last, shared)
                finished += 1
        atomic_add(control, _FINISHED, finished)

    @outer
    def lead(arrays: Any, job: int, actions: Array, rewards: Array, done: Array) -> bool:
        """Run a job on every game. False if an action was refused."""
        shared = _Shared(*arrays)
        control = shared.control
        chunks = (len(control) - _CLAIMS) // _LINE
        control[_ACTIONS] = actions.ctypes.data
        control[_REWARDS] = rewards.ctypes.data
        control[_DONE] = done.ctypes.data
        control[_REFUSALS] = 0
        while True:
            serial = control[_TICKET] // _JOBS + 1
            swap_if(control, _TICKET, control[_TICKET], _JOBS * serial + job)
            work(_JOBS * serial + job, 0, shared)
            while atomic_load(control, _FINISHED) < serial * chunks:
                pause()
            if job != _CHECK_AND_PLAY or control[_REFUSALS]:
                return bool(control[_REFUSALS] == 0)
            job = _PLAY

    @outer
    def serve(thread: int, arrays: Any) -> None:
        shared = _Shared(*arrays)
        served = waited = 0
        while waited < _PATIENCE and not atomic_load(shared.control, _DISMISSED):
            ticket = atomic_load(shared.control, _TICKET)
            if ticket == served:
                pause()
                waited += 1
            else:
                work(ticket, thread, shared)
                served = ticket
                waited = 0

    return lead, serve


class _Helper(threading.Thread):
    """A thread that serves jobs while they keep coming, and then sleeps until it is woken."""

    def __init__(self, serve: Callable[[], None], control: Array) -> None:
        super().__init__(name="hiddenranks-batch", daemon=True)
        self.awake = False
        self._serve = serve
        self._control = control
        # Unlike an Event, it can be signalled from a finalizer that interrupts its own methods.
        self._wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def run(self) -> None:
        while self._wanted.get():
            self._serve()
            self.awake = False

    def wake(self) -> None:
        self.awake = True
        self._wanted.put(True)

    def dismiss(self) -> None:
        """Never waits: the garbage collector calls this, on any thread and under any lock."""
        self._control[_DISMISSED] = 1
        self._wanted.put(False)


@atexit.register
def _end_helpers() -> None:
    """Shutting down frees the compiled code, so no helper may still be running it."""
    for thread in threading.enumerate():
        if isinstance(thread, _Helper) and thread.is_alive():
            thread.dismiss()
            thread.join()


class ThreadPool:
    """Runs a batch's jobs on the calling thread and `threads - 1` helpers."""

    def __init__(
        self, game: Game, observation: str, states: Array, seen: Observation, threads: int
    ) -> None:
        games = len(states)
        self._shared = _Shared(
            control=np.zeros(_CLAIMS + _LINE * _CHUNKS * threads, np.int64),
            states=states,
            observations=seen["observation"],
            summaries=seen.get("summary", np.zeros((games, 1), np.int8)),
            masks=seen["action_mask"],
            actions=np.empty(games, np.int64),
            rewards=np.empty((games, game.num_seats), np.float32),
            done=np.empty(games, np.bool_),
        )
        lead, self._serve = _kernels(game.loops, observation)
        self._arrays = tuple(self._shared)
        self._lead = direct(lead, self._arrays, _OBSERVE, *self._arrays[-3:])
        self._threads = threads
        self._process = -1
        self._one_leader = threading.Lock()
        self._helpers: list[_Helper] = []

    def observe(self) -> None:
        with self._ready():
            self._lead(self._arrays, _OBSERVE, *self._arrays[-3:])

    def random_actions(self, out: Array) -> None:
        with self._ready():
            self._lead(self._arrays, _RANDOM_ACTIONS, out, *self._arrays[-2:])

    def play(self, actions: Array, check: bool, rewards: Array, done: Array) -> bool:
        with self._ready():
            job = _CHECK_AND_PLAY if check else _PLAY
            return bool(self._lead(self._arrays, job, actions, rewards, done))

    def _ready(self) -> AbstractContextManager[Any]:
        """Wake the helpers. The lock is for users' threads: two leaders would wait for ever."""
        if self._process != os.getpid():
            self._start()
        for helper in self._helpers:
            if not helper.awake:
                helper.wake()
        return self._one_leader

    def _start(self) -> None:
        """For the first job, and again in a forked child, which inherits no threads."""
        self._serve(0, self._arrays)  # Compile here: a fork must not find a helper compiling.
        self._process = os.getpid()
        self._one_leader = threading.Lock()
        self._helpers = [
            _Helper(functools.partial(self._serve, thread, self._arrays), self._shared.control)
            for thread in range(1, self._threads)
        ]
        for helper in self._helpers:
            helper.start()
            weakref.finalize(self, helper.dismiss)
