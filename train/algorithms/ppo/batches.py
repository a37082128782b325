"""What the loss is given: stored decisions, and the way to run a network on them again.

A minibatch is a list of batches, each small enough for one pass, whose gradients add up.
"""

import abc
import dataclasses
from typing import NamedTuple, TypeAlias, cast

from torch import Tensor, nn
from torch.nn.functional import mse_loss

from hiddenranks.agents.networks import contract
from hiddenranks.agents.networks.scorer import Choices, Scorer, SlotDistribution
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.train.algorithms.ppo.policy import NetworkPolicy


class Assessment(NamedTuple):
    """What the network now makes of a batch, with gradients."""

    distribution: SlotDistribution  # over each decision's legal actions
    value_loss: Tensor  # ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Batch:
    share: float  # of its minibatch
    returns: Tensor  # (values,): what the values learn

    def backward(self, loss: Tensor, network: nn.Module) -> None:
        with users_code(f"the backward pass of network {type(network).__name__}"):
            if loss.requires_grad:  # Not for a waiting seat, if the values are frozen.
                loss.backward()  # type: ignore[no-untyped-call, unused-ignore]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DecisionBatch(_Batch, abc.ABC):
    """The n decisions that the policy learns from, as they were played."""

    slots: Tensor  # (n,): the action's place among the decision's legal ones
    log_probs: Tensor  # (n,)
    advantages: Tensor  # (n,): normalised over the minibatch
    weights: Tensor | None = None  # (n,): in the policy's loss; None if they are equal

    def mean(self, by_decision: Tensor) -> Tensor:
        if self.weights is None:
            return by_decision.mean()
        return (by_decision * self.weights).mean()

    @abc.abstractmethod
    def distribution(self, network: nn.Module) -> SlotDistribution:
        """This network's policy in these decisions."""

    @abc.abstractmethod
    def assess(self, policy: NetworkPolicy) -> Assessment:
        """Run the network that learns, for both its policy and its values."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class PackedBatch(DecisionBatch):
    """A whole minibatch for the scorer, whose policy and values share no layer."""

    choices: Choices  # the likely actions of the n decisions
    summaries: Tensor  # (values, features): of all its decisions, and then of waiting seats
    decisions: int  # before `ppo.advantage_filter` left n

    def distribution(self, network: nn.Module) -> SlotDistribution:
        return cast(Scorer, network).distribution(self.choices)

    def assess(self, policy: NetworkPolicy) -> Assessment:
        distribution = self.distribution(policy.network)
        values = cast(Scorer, policy.network).values(self.summaries)[:, 0]
        weight = len(values) / self.decisions  # A waiting seat counts as much as a decision.
        return Assessment(distribution, weight * mse_loss(values, self.returns))

    def backward(self, loss: Tensor, network: nn.Module) -> None:
        """The scorer is ours, so an error in it is not blamed on a user's code."""
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkBatch(DecisionBatch):
    """Decisions on one board: n is (steps, games), flattened. Without memory there is one step."""

    observation: dict[str, Tensor]  # each (n, ...)
    state: Tensor | None  # (n, ...): for a central critic
    memory: Tensor  # (games, trajectories, memory size): before the first step
    starts: Tensor  # (steps, games): whether a new game began, which wipes the memory
    acting: Tensor  # (steps, games): each decision's trajectory
    legal_actions: Tensor  # (n, most legal): padded, and still far fewer than all the actions
    is_legal: Tensor  # (n, most legal): False for the padding

    def distribution(self, network: nn.Module) -> SlotDistribution:
        return self._among_legal(self._run(network).logits)

    def assess(self, policy: NetworkPolicy) -> Assessment:
        outputs = self._run(policy.network)
        distribution = self._among_legal(outputs.logits)
        return Assessment(distribution, _value_loss(outputs.values, policy.critic, self))

    def _run(self, network: nn.Module) -> contract.Outputs:
        return contract.call_in_sequence(
            network, self.observation, self.memory, self.starts, self.acting
        )

    def _among_legal(self, logits: Tensor) -> SlotDistribution:
        return SlotDistribution.masked(logits.gather(1, self.legal_actions), self.is_legal)


@dataclasses.dataclass(frozen=True, kw_only=True)
class WaitingBatch(_Batch):
    """Seats that were not to act, n of them on one board. Only the values learn from them."""

    observation: dict[str, Tensor]  # each (n, ...)
    state: Tensor | None  # (n, ...): for a central critic
    memory: Tensor  # (n, memory size)

    def value_loss(self, policy: NetworkPolicy) -> Tensor:
        values = contract.call(policy.network, self.observation, self.memory).values
        return _value_loss(values, policy.critic, self)


Batch: TypeAlias = DecisionBatch | WaitingBatch
Minibatch: TypeAlias = list[Batch]


def _value_loss(
    values: Tensor, critic: nn.Module | None, batch: NetworkBatch | WaitingBatch
) -> Tensor:
    """The network's own values learn beside a critic's, since `agent.value` gives those."""
    loss = mse_loss(values.float(), batch.returns)
    if critic is None:
        return loss
    return loss + mse_loss(critic(batch.state), batch.returns)
