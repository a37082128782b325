"""A run's workers: a trainer in each process, of which the first leads."""

import contextlib
import pickle
from collections.abc import Iterator

import cloudpickle

from hiddenranks._common.errors import InputError
from hiddenranks._jobs.team import Team, leading
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.networks.weights import AnyWeights
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.torch_setup import own_torch
from hiddenranks.train.trainer import Trainer


@contextlib.contextmanager
def leader(recipe: Recipe, bundle: Bundle, start: AnyWeights | None) -> Iterator[Trainer]:
    """A trainer that has begun, and whose followers last as long as this context."""
    try:
        given = cloudpickle.dumps((recipe, bundle, start)) if recipe.num_workers > 1 else b""
    except Exception as error:
        raise InputError(
            f"an agent that is given as an object cannot be sent to other workers: {error}"
        ) from None
    with own_torch(recipe), bundle.unpacked(), leading(recipe.num_workers, _follow) as team:
        trainer = Trainer(recipe, start, team)
        team.order(given)
        trainer.begin()
        yield trainer


def _follow(team: Team) -> None:
    orders = team.orders()
    recipe, bundle, start = pickle.loads(*next(orders))
    with own_torch(recipe), bundle.unpacked():
        trainer = Trainer(recipe, start, team)
        for method, *arguments in orders:
            getattr(trainer, method)(*arguments)
