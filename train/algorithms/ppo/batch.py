"""What a loss is given: decisions as they were played, and what the network makes of them now."""

import abc
import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks import contract
from hiddenranks.agents.networks.scorer import ILLEGAL, Assessment, SlotDistribution
from hiddenranks.train.algorithms.ppo.secret_store import SecretStore

Value = TypeVar("Value")
_TIMES_CHANGED = operator.attrgetter("_version")  # Autograd counts that for every tensor.


@dataclasses.dataclass
class Learning:
    """What all the batches of a run share."""

    network: nn.Module
    critic: nn.Module | None
    # (steps x games,): of the rollout's decisions
    phases: Array = dataclasses.field(default_factory=lambda: np.empty(0, np.int8))
    secrets: SecretStore | None = None  # if the algorithm has asked for them
    updates: int = 0  # the steps that any optimiser has taken

    def __post_init__(self) -> None:
        self._parameters = list(self.network.parameters())

    @property
    def version(self) -> int:
        """It rises whenever the weights change, by an optimiser's step or in place by hand."""
        return self.updates + sum(map(_TIMES_CHANGED, self._parameters))


class Compact(NamedTuple):
    """The m decisions that the policy learns from.

    The stock loss reads this, since it is far smaller than `logits`.
    """

    now: Assessment  # by the network as it stands
    log_probs: Tensor  # (m,): when they were played
    advantages: Tensor  # (m,)
    weights: Tensor | None  # (m,), or None if they are equal
    kept: Tensor | slice = slice(None)  # which of the batch's decisions they are

    def mean(self, by_decision: Tensor) -> Tensor:
        if self.weights is None:
            return by_decision.mean()
        return (by_decision * self.weights).mean()


class UntilUpdate(Generic[Value]):
    """A batch's cached property that is worked out again once the weights have changed."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, batch: Any, owner: type | None = None) -> Value:
        if batch is None:
            return self  # type: ignore[return-value]
        version, value = batch.outputs.get(self, (None, None))
        now = batch.learning.version
        if version != now:
            with torch.enable_grad():  # A first look under `no_grad` must not cut it off.
                value = self._compute(batch)
            batch.outputs[self] = now, value
        return value  # type: ignore[no-any-return]

    def __set__(self, batch: Any, value: object) -> None:
        raise AttributeError("the network's outputs in a batch cannot be replaced")


class TrainingBatch(abc.ABC):
    """Some of a rollout's decisions, n of them, as `PPO.loss` is given them.

    Nothing is worked out until it is read. You may assign to `advantages` and `returns`, and the
    stock loss then learns from yours.

    Attributes:
        observation: The dict that the network reads, in which each entry has the shape (n, ...).
        legal: (n, actions): the action mask, as booleans.
        actions: (n,): the actions that were played, as the game numbers them.
        log_probs: (n,): the log-probabilities of those actions, when they were played.
        phases: (n,): the kind of each decision, as its place in the game's `phase_names`.
        old_values: (n,): the values at that time, from the central critic if there is one.
        advantages: (n,): the advantages, which are normalised over the minibatch unless
            `normalize_advantage` is off.
        returns: (n,): the targets that the values learn.
        weights: (n,): 0 for a decision that `ppo.advantage_filter` leaves out. Their mean over the
            minibatch is 1.
        logits: (n, actions): the network's logits now, with gradients. An illegal action's is -1e9.
        values: (n,): the network's values now, with gradients.
        extras: The dict of tensors that the network returns last, or an empty one.
        state: (n, ...): the `state()` of each game, if the algorithm has `needs_secrets`.
        secrets: (n, items): with `needs_secrets`, the true class of each card or post in the order
            of `Beliefs`, and -1 where nothing is hidden.
        parts: Batches that together are this one. Each is on one board, and small enough for the
            processor's cache.
        share: The fraction of its minibatch that this batch is.
    """

    advantages: Tensor
    returns: Tensor
    logits: UntilUpdate[Tensor]
    values: UntilUpdate[Tensor]

    def __init__(self, learning: Learning, share: float) -> None:
        self.learning = learning
        self.share = share
        self.outputs: dict[object, tuple[int, Any]] = {}  # the cache of `UntilUpdate`

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def parts(self) -> Sequence["TrainingBatch"]:
        return [self]

    @property
    @abc.abstractmethod
    def observation(self) -> dict[str, Tensor]: ...

    @property
    @abc.abstractmethod
    def legal(self) -> Tensor: ...

    @property
    @abc.abstractmethod
    def actions(self) -> Tensor: ...

    @property
    @abc.abstractmethod
    def log_probs(self) -> Tensor: ...

    @property
    @abc.abstractmethod
    def old_values(self) -> Tensor: ...

    @property
    @abc.abstractmethod
    def weights(self) -> Tensor: ...

    @property
    @abc.abstractmethod
    def extras(self) -> dict[str, Tensor]: ...

    @property
    @abc.abstractmethod
    def numbers(self) -> Array:
        """(n,): each decision's place in the rollout, which is its step x games + its game."""

    @functools.cached_property
    def phases(self) -> Tensor:
        phases = self.learning.phases[self.numbers].astype(np.int64)
        return torch.from_numpy(phases).to(self.returns.device)

    @functools.cached_property
    def state(self) -> Tensor:
        return torch.from_numpy(self._secrets().state(self.numbers)).to(self.returns.device)

    @functools.cached_property
    def secrets(self) -> Tensor:
        return torch.from_numpy(self._secrets().secrets(self.numbers)).to(self.returns.device)

    def _secrets(self) -> SecretStore:
        if self.learning.secrets is None:
            raise AttributeError(
                "a batch has state and secrets only if the algorithm's class has "
                "needs_secrets = True"
            )
        return self.learning.secrets

    def logits_of(self, network: nn.Module, *, gradients: bool = False) -> Tensor:
        """Run another network, such as a teacher or a frozen copy, on these decisions.

        Args:
            network: A network that reads the same observation, and has the same size of memory, as
                a copy of the learner's network does.
            gradients: Whether that network learns from the logits. A teacher or a frozen copy does
                not.

        Returns:
            Its masked logits, of shape (n, actions).
        """
        with torch.set_grad_enabled(gradients):
            return self._logits_of(network)

    @abc.abstractmethod
    def _logits_of(self, network: nn.Module) -> Tensor: ...

    @abc.abstractmethod
    def compact(self, reference: nn.Module | None = None) -> Compact:
        """The decisions as the stock loss reads them.

        Args:
            reference: The run's frozen copy of the network, from which to measure the KL
                divergence. It must not change within an update.
        """

    @abc.abstractmethod
    def other_errors(self) -> dict[str, Tensor]:
        """The squared errors of any central `critic` and `waiting` seats, for each decision."""


class JoinedBatch(TrainingBatch):
    """A minibatch that is in several parts, as one."""

    def __init__(self, parts: Sequence[TrainingBatch]) -> None:
        super().__init__(parts[0].learning, share=1)
        self._parts = parts
        self.advantages = self._joined("advantages")
        self.returns = self._joined("returns")

    @property
    def parts(self) -> Sequence[TrainingBatch]:
        return self._parts

    def _joined(self, field: str) -> Tensor:
        return torch.cat([getattr(part, field) for part in self._parts])

    @functools.cached_property
    def observation(self) -> dict[str, Tensor]:
        self._require_one_board("observation")
        by_part = [part.observation for part in self._parts]
        return {key: torch.cat([each[key] for each in by_part]) for key in by_part[0]}

    @functools.cached_property
    def legal(self) -> Tensor:
        return _padded([part.legal for part in self._parts], 0)

    @property
    def actions(self) -> Tensor:
        return self._joined("actions")

    @property
    def log_probs(self) -> Tensor:
        return self._joined("log_probs")

    @property
    def old_values(self) -> Tensor:
        return self._joined("old_values")

    @property
    def weights(self) -> Tensor:
        return self._joined("weights")

    @UntilUpdate
    def logits(self) -> Tensor:
        return _padded([part.logits for part in self._parts], ILLEGAL)

    @UntilUpdate
    def values(self) -> Tensor:
        return self._joined("values")

    @property
    def extras(self) -> dict[str, Tensor]:
        self._require_one_board("extras")
        return contract.joined_extras([part.extras for part in self._parts])

    @property
    def numbers(self) -> Array:
        return np.concatenate([part.numbers for part in self._parts])

    def _secrets(self) -> SecretStore:
        self._require_one_board("state and secrets")
        return super()._secrets()

    def _require_one_board(self, what: str) -> None:
        if len({part.legal.shape[1] for part in self._parts}) > 1:
            raise ValueError(f"this batch has several boards, so read {what} from batch.parts")

    def _logits_of(self, network: nn.Module) -> Tensor:
        gradients = torch.is_grad_enabled()
        return _padded(
            [part.logits_of(network, gradients=gradients) for part in self._parts], ILLEGAL
        )

    def compact(self, reference: nn.Module | None = None) -> Compact:
        other = None if reference is None else SlotDistribution(self.logits_of(reference))
        now = SlotDistribution(self.logits).assess(self.actions, other)
        return Compact(now, self.log_probs, self.advantages, self.weights)

    def other_errors(self) -> dict[str, Tensor]:
        errors: dict[str, Tensor] = {}
        for part in self._parts:
            for name, error in part.other_errors().items():
                errors[name] = errors.get(name, 0) + part.share * error
        return errors


def _padded(tensors: Sequence[Tensor], filler: float) -> Tensor:
    """End to end, each as wide as the one on the largest board."""
    width = max(each.shape[1] for each in tensors)
    return torch.cat(
        [nn.functional.pad(each, (0, width - each.shape[1]), value=filler) for each in tensors]
    )
