"""The trainer for each kind of algorithm."""

from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.algorithms.beliefs.trainer import BeliefsTrainer
from hiddenranks.train.algorithms.imitation.trainer import ImitationTrainer
from hiddenranks.train.algorithms.ppo.trainer import PPOTrainer
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import BELIEFS, IMITATION
from hiddenranks.train.trainer import Trainer

_SUPERVISED: dict[str, type[Trainer]] = {IMITATION: ImitationTrainer, BELIEFS: BeliefsTrainer}


def new_trainer(plan: RunPlan, group: ProcessGroup | None = None) -> Trainer:
    return _SUPERVISED.get(plan.recipe.algorithm.name, PPOTrainer)(plan, group)
