"""A run's parts, without its folder."""

from hiddenranks.agents.spec import Parser
from hiddenranks.train.runs.starting import plan_from
from hiddenranks.train.trainer import Trainer


def trainer_of(recipe, group=None):
    return Trainer(plan_from(lambda more: recipe, Parser(allow_imports=True)), group)
