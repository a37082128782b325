"""What it costs two workers to average their gradients, and what that implies for more."""

import functools
import statistics
import time
from typing import NamedTuple

import torch

from hiddenranks._jobs.local_group import start_group
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.gradients import average_gradients
from hiddenranks.train.torch_setup import torch_threads

_REPEATS = 300


class Exchange(NamedTuple):
    """Seconds for one optimiser step, between two workers that never wait for each other."""

    latency: float  # for a single weight
    whole: float  # for the network

    def among(self, workers: int) -> float:
        """Gloo's ring takes 2 (N - 1) hops, in which each sends 2 (N - 1) / N of the data."""
        sending = max(self.whole - self.latency, 0)
        return self.latency * (workers - 1) + sending * 2 * (workers - 1) / workers


def measure(networks: list[list[int]]) -> list[Exchange]:
    """For each network, given the sizes of its parameters."""
    timed = functools.partial(_time_all, [[1], *networks])
    with start_group(2, timed) as group:
        latency, *wholes = timed(group)
    return [Exchange(latency, whole) for whole in wholes]


def _time_all(networks: list[list[int]], group: ProcessGroup) -> list[float]:
    with torch_threads(1):
        return [_time(sizes, group) for sizes in networks]


def _time(sizes: list[int], group: ProcessGroup) -> float:
    parameters = [torch.zeros(size) for size in sizes]
    for each in parameters:
        each.grad = torch.ones_like(each)
    spent = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        average_gradients(group, parameters)
        spent.append(time.perf_counter() - start)
    return statistics.median(spent)
