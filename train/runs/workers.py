"""A run's workers: a trainer in each process, of which the first leads."""

import contextlib
import pickle
from collections.abc import Iterator

import cloudpickle

from hiddenranks._common.errors import InputError
from hiddenranks._jobs.process_group import ProcessGroup, start_group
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
    with own_torch(recipe), bundle.unpacked(), start_group(recipe.num_workers, _follow) as group:
        trainer = Trainer(recipe, start, group)
        group.send_to_followers(given)
        trainer.begin()
        yield trainer


def _follow(group: ProcessGroup) -> None:
    recipe, bundle, start = pickle.loads(group.receive_from_leader())
    with own_torch(recipe), bundle.unpacked():
        Trainer(recipe, start, group).follow()
