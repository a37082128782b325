"""What the run loop asks of an algorithm, and how a run's workers are kept in step."""

import abc
import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from torch import nn

from hiddenranks._common import files
from hiddenranks._common.arrays import Tensors, first_nan, under
from hiddenranks._common.errors import DivergenceError, InputError, warn_ignored
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.loading import build, player_for
from hiddenranks.agents.networks import building, storing
from hiddenranks.agents.networks.weights import WEIGHTS_FILE, Weights, pack_weights
from hiddenranks.agents.spec import Stored
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval.api import evaluate
from hiddenranks.eval.exact.policies import policy_of
from hiddenranks.eval.exact.responses import respond
from hiddenranks.eval.results import Evaluation
from hiddenranks.train.devices import pick_device
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.torch_setup import seed_torch
from hiddenranks.train.torch_state import load_module, within

WORKERS_OWN = "worker"  # the group, in a checkpoint, of what differs from worker to worker


class Evaluations(NamedTuple):
    """How the learner stands in the course of a run."""

    anchors: list[Evaluation]  # against each of `evaluation.anchors`
    nash_conv: float | None  # if the recipe asks for it


# The leader's commands, each of which `Trainer.follow` answers with the call that sent it.


class _Begin:
    pass


@dataclasses.dataclass
class _Restore:
    saved: Tensors
    steps: int


@dataclasses.dataclass
class _Iterate:
    progress: float


class _Gather:
    pass


class Trainer(abc.ABC):
    """One worker's part in a run of some algorithm, with all that a checkpoint must hold of it.

    Only the leader's is called from outside, and the others `follow` it. It reseeds torch's
    generator, so the caller should fork that first.
    """

    COLUMNS: ClassVar[tuple[str, ...]]  # of its metrics, after `steps` and `seconds`
    DIVERGED: ClassVar[str] = "training diverged to NaN; lower algorithm.options.learning_rate"
    RESULT_FILE: ClassVar[str] = WEIGHTS_FILE

    network: nn.Module
    steps: int  # so far, on all the workers

    def __init__(self, plan: RunPlan, group: ProcessGroup | None = None) -> None:
        self.plan = plan
        self.recipe = recipe = plan.recipe
        self.group = group or ProcessGroup()
        self.device = pick_device(recipe, self.group.local_rank)
        self.game = make_game(recipe.game, recipe.rules)
        self.is_stopped = False  # by a callback
        self._prepare_evaluation()
        seed_torch(recipe.seed, "initial weights", self.device)

    # What an algorithm supplies

    @abc.abstractmethod
    def _iterate(self, progress: float) -> dict[str, float]:
        """Play and learn for a moment, in step with the other workers."""

    @abc.abstractmethod
    def _shared_tensors(self, workers: list[Tensors]) -> Tensors:
        """What a checkpoint holds besides the `_modules`, given each worker's `_own_tensors`."""

    @abc.abstractmethod
    def _restore(self, saved: Tensors) -> None:
        """Take up a checkpoint, whose modules have been loaded."""

    def weights(self) -> Weights:
        """A copy of the policy as it stands."""
        raise NotImplementedError

    def _modules(self) -> dict[str, nn.Module]:
        """Those that learn, and that every worker has alike."""
        return {"network": self.network}

    def _own_tensors(self) -> Tensors:
        """What a checkpoint needs from this worker alone."""
        return {}

    def _warm_up(self) -> None:  # noqa: B027
        """Compile now, and not on the run's clock."""

    def _begin(self) -> None:  # noqa: B027
        """Once all the workers have the leader's modules."""

    def result(self) -> bytes:
        """The `RESULT_FILE`, as the run stands."""
        return pack_weights(storing.with_probe(self.weights()))

    def test(self) -> dict[str, float]:
        """What it measures at the end, on games that it has not learned from."""
        return {}

    def conclude(self, folder: Path, outcome: Mapping[str, float]) -> None:  # noqa: B027
        """Write any file of its own, given the run's `steps` and `seconds` and its `test`."""

    def description(self) -> dict[str, Any]:
        """What `run.json` says of it."""
        return {}

    @contextlib.contextmanager
    def watched_by(self, callback: object) -> Iterator[None]:
        """The run's training is inside."""
        if callback is not None:
            warn_ignored("callback", f"{self.recipe.algorithm.name} is no algorithm of SB3's")
        yield

    def report(self, row: Mapping[str, float], evaluations: Evaluations | None) -> None:  # noqa: B027
        """Hear the row that `metrics.csv` has gained, and any evaluation that followed it."""

    # What the run loop calls

    def follow(self) -> None:
        """Make each call that the leader makes. It raises `WorkerError` once the leader is gone."""
        while True:
            match self.group.receive_from_leader():
                case _Begin():
                    self.begin()
                case _Restore(saved, steps):
                    self.restore(saved, steps)
                case _Iterate(progress):
                    self.iterate(progress)
                case _Gather():
                    self._gather()

    def begin(self) -> None:
        """Start every worker from the leader's modules."""
        self._warm_up()
        self.group.send_to_followers(_Begin())  # Only now, so that they find everything compiled.
        self._broadcast_modules()
        self._begin()

    def iterate(self, progress: float) -> dict[str, float]:
        """Learn a little, and return a row of metrics. `progress` runs from 0 to 1 over the run."""
        self.group.send_to_followers(_Iterate(progress))
        seed_torch(self.recipe.seed, self._this_iteration(), self.device)
        try:
            return self._iterate(progress)
        except RuntimeError as error:  # Torch has no other class for it on the CPU.
            if "allocate" not in str(error):
                raise
            raise MemoryError from error

    def _this_iteration(self) -> str:
        """The purpose of its random numbers, so that a resumed run draws the same."""
        purpose = f"rollout at {self.steps}"
        return purpose if self.group.is_leader else f"{purpose} of worker {self.group.rank}"

    def _end_update(self) -> None:
        weights = [each.detach().flatten() for each in self.network.parameters()]
        if not torch.cat(weights).isfinite().all():
            raise DivergenceError(self.DIVERGED)
        self._broadcast_modules()

    def _broadcast_modules(self) -> None:
        """Gradients do not carry all of a module, such as its running statistics."""
        for module in self._modules().values():
            self._broadcast(module)

    def _broadcast(self, module: nn.Module) -> None:
        if self.group.size > 1:
            load_module(module, self.group.broadcast(building.tensors_of(module)))

    def passed(self, interval: int, before: int) -> bool:
        """Whether the steps have reached a multiple of `interval` since they stood at `before`."""
        return self.steps // interval > before // interval

    def tensors(self) -> Tensors:
        """All that a checkpoint holds of the training, each named GROUP.NAME."""
        tensors: Tensors = {}
        for name, module in self._modules().items():
            tensors |= within(name, building.tensors_of(module))
        tensors |= self._shared_tensors(self._gather())
        if _first_nan(tensors):  # `restore` would refuse it.
            raise DivergenceError(self.DIVERGED)
        return tensors

    def _gather(self) -> list[Tensors]:
        self.group.send_to_followers(_Gather())
        return self.group.gather(self._own_tensors())

    def restore(self, saved: Tensors, steps: int) -> None:
        """After `begin`, take the run up where `tensors` left it."""
        if name := _first_nan(saved):
            raise InputError(f"{name} holds NaN")
        for name, module in self._modules().items():
            load_module(module, under(name, saved))
        self.steps = steps
        self._restore(saved)
        self.group.send_to_followers(_Restore(saved, steps))  # Only once it is known to fit.

    # Evaluation

    def _prepare_evaluation(self) -> None:
        """Now, so that what cannot be evaluated is refused before the training."""
        evaluation = self.recipe.evaluation
        self._anchors = [self.plan.evaluator(name) for name in evaluation.anchors]
        players = [player_for(spec, self.game, self.recipe.seed) for spec in self._anchors]
        self._anchors_forget = all(player.can_restart for player in players)
        if evaluation.games:
            player_for(self.plan.agents[evaluation.opponent], self.game, self.recipe.seed)
        self._tree: Tree | None = None
        if evaluation.nash_conv and self.group.is_leader:
            with files.blaming("evaluation.nash_conv"):
                self._tree = grow(self.game)

    def _as_agent(self) -> Any:
        return build(Stored("the learner", self.weights()), self.recipe.seed)

    def evaluate(self) -> Evaluations:
        """On deals that nothing else plays. They are the same each time, if none remembers them."""
        if not self._anchors and self._tree is None:
            return Evaluations([], None)
        recipe = self.recipe
        learner = self._as_agent()
        games = recipe.evaluation.anchor_games
        purpose = "anchors" if self._anchors_forget else f"anchors at {self.steps}"
        seed = derive_key(recipe.seed, purpose) % 2**62
        anchors = [
            evaluate(recipe.game, learner, anchor, games, seed=seed, rules=recipe.rules)
            for anchor in self._anchors
        ]
        if self._tree is None:
            return Evaluations(anchors, None)
        exploitability = respond(self._tree, policy_of(self._tree, learner))[0]
        return Evaluations(anchors, exploitability.nash_conv)


def _first_nan(tensors: Tensors) -> str | None:
    """A user's own data may hold NaN on purpose."""
    own = f"{WORKERS_OWN}."
    return first_nan({name: each for name, each in tensors.items() if not name.startswith(own)})
