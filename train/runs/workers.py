"""A run's workers: a trainer in each process, of which the first leads."""

import contextlib
import pickle
from collections.abc import Iterator

import cloudpickle

from hiddenranks._common.errors import InputError, notify
from hiddenranks._jobs.process_group import ProcessGroup, start_group
from hiddenranks.agents.loading import player_for
from hiddenranks.envs.registry import make_game
from hiddenranks.train.algorithms.registry import new_trainer
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.torch_setup import own_torch
from hiddenranks.train.trainer import Trainer


@contextlib.contextmanager
def leader(plan: RunPlan) -> Iterator[Trainer]:
    """A trainer that has begun, and whose followers last as long as this context."""
    plan = _with_possible_workers(plan)
    workers = plan.recipe.num_workers
    try:
        pickled = cloudpickle.dumps(plan) if workers > 1 else b""
    except Exception as error:  # Users' classes refuse in their own ways.
        raise InputError(
            f"an agent that is given as an object cannot be sent to other workers: {error}"
        ) from None
    with own_torch(plan.recipe), start_group(workers, _follow) as group:
        trainer = new_trainer(plan, group)
        group.send_to_followers(pickled)
        trainer.begin()
        yield trainer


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
    with own_torch(plan.recipe):
        new_trainer(plan, group).follow()
