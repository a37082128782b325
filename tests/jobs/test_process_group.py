"""Sums over a group whose members are threads."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import torch

from hiddenranks.envs import WorkerError
from hiddenranks.train.gradients import average_gradients
from planning import linked_groups


def in_each(groups, work):
    with ThreadPoolExecutor(len(groups)) as pool:
        return [pool.submit(work, group) for group in groups]


def test_a_gradient_that_only_some_workers_have_counts_as_zero_in_the_others():
    def averaged(group):
        weights = torch.zeros(2, 3, 2, 2).to(memory_format=torch.channels_last)
        parameters = [weights, torch.zeros(2, dtype=torch.float64), torch.zeros(1)]
        parameters[0].grad = (group.rank + 1) * torch.arange(24.0).view(weights.shape)
        if group.rank == 2:
            parameters[1].grad = torch.tensor([3.0, 6.0], dtype=torch.float64)
        average_gradients(group, parameters)
        assert weights.grad.stride() == weights.stride()  # A fused optimiser needs that.
        return [
            each.grad if each.grad is None else each.grad.flatten().tolist() for each in parameters
        ]

    with linked_groups(3) as groups:
        for result in in_each(groups, averaged):
            assert result.result() == [list(range(0, 48, 2)), [1, 2], None]


def test_a_member_that_is_lost_amid_a_sum_is_an_error_for_all_the_others():
    def twice(group):
        assert group.sum_over_members(torch.ones(5000)).tolist() == [4] * 5000
        group.all_gather([])
        if group.rank == 2:
            return group.close()
        with pytest.raises(WorkerError, match="process was killed"):
            group.sum_over_members(torch.ones(5000))

    with linked_groups(4) as groups:
        for result in in_each(groups, twice):
            result.result()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these policies")
def test_gloo_listens_only_on_this_machine_and_its_threads_take_no_core():
    def policy_after(group):
        group.sum_over_members(torch.ones(1))
        return os.sched_getscheduler(0)

    process = psutil.Process()
    before = process.net_connections()
    with linked_groups(2) as groups:
        assert [each.result() for each in in_each(groups, policy_after)] == [os.SCHED_OTHER] * 2
        assert {each.laddr.ip for each in process.net_connections() if each not in before} == {
            "127.0.0.1"
        }
        names = {
            int(each.parent.name): each.read_text()
            for each in Path("/proc/self/task").glob("*/comm")
        }
        polling = [thread for thread, name in names.items() if "gloo_tcp" in name]
        assert set(map(os.sched_getscheduler, polling)) == {os.SCHED_BATCH}
