"""A run's workers: a trainer in each process, of which the first leads."""

import contextlib
import gc
import pickle
from collections.abc import Iterator

import cloudpickle

from hiddenranks._common.errors import InputError, notify
from hiddenranks._jobs import torchrun
from hiddenranks._jobs.local_group import start_group
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.loading import player_for
from hiddenranks.envs.registry import make_game
from hiddenranks.train.algorithms.registry import new_trainer
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.torch_setup import own_torch
from hiddenranks.train.trainer import Trainer


def join_torchrun() -> None:
    """Under `torchrun`, all the processes but the first become followers here, and never return."""
    torchrun.join(_follow)


@contextlib.contextmanager
def leader(plan: RunPlan, *, on_torchrun: bool = False) -> Iterator[Trainer]:
    """A trainer that has begun, and whose followers last as long as this context.

    Args:
        plan: The run's.
        on_torchrun: Whether `join_torchrun` has been called, so that any processes which `torchrun`
            started are the followers.
    """
    gc.collect()  # An earlier run's rollouts lie in cycles, and would pile up over a sweep.
    launched = torchrun.world_size() if on_torchrun else 1
    plan = _with_possible_workers(_on_launched(plan, launched))
    workers = plan.recipe.num_workers
    try:
        pickled = cloudpickle.dumps(plan) if workers > 1 else b""
    except Exception as error:  # Users' classes refuse in their own ways.
        raise InputError(
            f"an agent that is given as an object cannot be sent to other workers: {error}"
        ) from None
    leading = torchrun.lead() if launched > 1 and workers > 1 else start_group(workers, _follow)
    with leading as group, own_torch(plan.recipe, group.local_rank):
        trainer = new_trainer(plan, group)
        group.send_to_followers(pickled)
        trainer.begin()
        yield trainer


def _on_launched(plan: RunPlan, launched: int) -> RunPlan:
    if launched == 1:
        return plan
    if plan.recipe.workers not in (None, launched):
        notify(f"The run has the {launched} workers that torchrun started.")
    return plan.with_values(workers=launched)


def _with_possible_workers(plan: RunPlan) -> RunPlan:
    if plan.recipe.num_workers > 1:
        game = make_game(plan.recipe.game, plan.recipe.rules)
        for name, spec in plan.players.items():
            if not player_for(spec, game, plan.recipe.seed).can_restart:
                notify(
                    f"warning: the run has one worker, since copies of {name} would make the same "
                    "draws; give it a reseed(seed) method, or give a class that takes seed=."
                )
                return plan.with_values(workers=1)
    return plan


def _follow(group: ProcessGroup) -> None:
    plan = pickle.loads(group.receive_from_leader())
    with own_torch(plan.recipe, group.local_rank):
        new_trainer(plan, group).follow()
