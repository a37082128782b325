"""Trying an algorithm on a small rollout, so that a mistake is named before anything is written."""

import dataclasses

import numpy as np

from hiddenranks._common.arrays import Tensors
from hiddenranks._common.errors import AgentError, DivergenceError, InputError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.spec import BuiltIn
from hiddenranks.train.algorithms.ppo.trainer import PPOTrainer
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.settings import NO_EVALUATION
from hiddenranks.train.torch_setup import own_torch

_MOST_ENVS = 32
_MOST_STEPS = 16
_OPPONENT = "random"  # The recipe's own may be slow, or may remember.


def try_algorithm(plan: RunPlan) -> None:
    """Build it, update it once, and restore it from its checkpoint."""
    small = _small(plan)
    learned = _learned(small)
    code = plan.algorithm
    if code is None or not code.may_differ_from_text:
        return
    from_text = dataclasses.replace(code, given=code.from_text())
    is_faithful = _same(learned, _learned(dataclasses.replace(small, algorithm=from_text)))
    if not is_faithful and _same(learned, _learned(small)):  # Or else it never repeats itself.
        raise InputError(
            f"the class {code.name} is not what its file now defines, so its run could not be "
            "resumed; reload the module, and take the class from it anew"
        )


def _small(plan: RunPlan) -> RunPlan:
    recipe = plan.recipe
    envs = min(recipe.ppo.envs, max(_MOST_ENVS, len(recipe.variants)))
    steps = min(recipe.ppo.rollout_steps, _MOST_STEPS)
    batch_size = max(min(recipe.ppo.batch_size, envs * steps // 2), 2)
    sizes = {"envs": envs, "rollout_steps": steps, "batch_size": batch_size, "epochs": 1}
    small = plan.with_values(
        workers=1,
        opponents={_OPPONENT: 1},
        ppo=recipe.ppo.model_dump() | sizes,
        league=recipe.league.model_dump() | {"snapshots": 0},
        evaluation=recipe.evaluation.model_dump() | NO_EVALUATION,
    )
    return dataclasses.replace(small, agents={_OPPONENT: BuiltIn(_OPPONENT)})


def _learned(plan: RunPlan) -> Tensors:
    group = ProcessGroup()
    try:
        with own_torch(plan.recipe, group.local_rank):
            trainer = PPOTrainer(plan, group)
            trainer.begin()
            trainer.iterate(0)
            trainer.restore(trainer.tensors(), trainer.steps)
            return trainer.weights().tensors
    except (AgentError, DivergenceError) as error:
        refusal = InputError(str(error))
        for note in getattr(error, "__notes__", []):
            refusal.add_note(note)
        raise refusal from error.__cause__


def _same(one: Tensors, other: Tensors) -> bool:
    return all(np.array_equal(one[name], other[name]) for name in one)
