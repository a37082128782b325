"""A run's parts, without its folder."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

from stable_baselines3.common.callbacks import BaseCallback
from torch.distributed import HashStore

from hiddenranks._jobs.backends import Rendezvous
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.spec import Parser
from hiddenranks.train.algorithms.registry import new_trainer
from hiddenranks.train.runs.starting import plan_from


def plan_of(recipe):
    return plan_from(lambda more: recipe, Parser(allow_imports=True))


def trainer_of(recipe, group=None):
    return new_trainer(plan_of(recipe), group)


def collect(trainer):
    """Play a rollout, and do not learn from it."""
    model = trainer.model
    model.collect_rollouts(trainer.env, trainer._watchers, model.rollout_buffer, model.n_steps)


@contextlib.contextmanager
def linked_groups(size):
    """Each member's view of one group, for threads to use."""
    pipes = [Pipe() for _ in range(size - 1)]
    where = Rendezvous(HashStore())
    groups = [ProcessGroup(0, size, [ours for ours, _ in pipes], where)]
    groups += [ProcessGroup(rank, size, [pipe[1]], where) for rank, pipe in enumerate(pipes, 1)]
    try:
        yield groups
    finally:
        for ours, _ in pipes:
            ours.close()


def in_threads(recipe, work):
    """Trainers that are linked as workers are. `work` gets the leader."""
    with ThreadPoolExecutor() as pool, linked_groups(recipe.workers) as groups:
        trainers = [trainer_of(recipe, group) for group in groups]
        for trainer in trainers[1:]:
            pool.submit(trainer.follow)
        trainers[0].begin()
        return trainers, work(trainers[0])


class StopAt(BaseCallback):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def _on_step(self):
        return self.num_timesteps < self.steps
