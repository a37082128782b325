"""A batch for any torch network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks import contract
from hiddenranks.agents.networks.scorer import SlotDistribution, masked
from hiddenranks.train.algorithms.ppo.batch import Compact, Learning, TrainingBatch, UntilUpdate
from hiddenranks.train.algorithms.ppo.critic import STATE


class Played(NamedTuple):
    """Decisions on one board: n is (steps, games), flattened. Without memory there is one step."""

    actions: Tensor  # (n,)
    slots: Tensor  # (n,): their places among `legal_actions`
    log_probs: Tensor  # (n,)
    values: Tensor  # (n,)
    advantages: Tensor  # (n,)
    weights: Tensor  # (n,)
    returns: Tensor  # (n,)
    legal_actions: Tensor  # (n, most legal): padded, and still far fewer than all the actions
    is_legal: Tensor  # (n, most legal): False for the padding
    memory: Tensor  # (games, trajectories, memory size): before the first step
    starts: Tensor  # (steps, games): whether a new game began, which wipes the memory
    acting: Tensor  # (steps, games): each decision's trajectory


class WaitingSeats(NamedTuple):
    """Seats that were not to act, w of them on one board. Only the values learn from them."""

    observation: Mapping[str, Tensor]  # each (w, ...), with `STATE` for a central critic
    memory: Tensor  # (w, memory size)
    returns: Tensor  # (w,)


class NetworkBatch(TrainingBatch):
    """One pass of the network. The last of a minibatch's also gets its `waiting` seats."""

    def __init__(
        self,
        learning: Learning,
        observation: Mapping[str, Tensor],
        played: Played,
        *,
        numbers: Array,
        share: float,
    ) -> None:
        super().__init__(learning, share)
        self._observation = _without_state(observation)
        self._critic_state = observation.get(STATE)
        self._played = played
        self._numbers = numbers
        self.advantages = played.advantages
        self.returns = played.returns
        self.waiting: Sequence[WaitingSeats] = ()

    @property
    def observation(self) -> dict[str, Tensor]:
        return self._observation

    @property
    def legal(self) -> Tensor:
        return self._observation["action_mask"] != 0

    @property
    def actions(self) -> Tensor:
        return self._played.actions

    @property
    def log_probs(self) -> Tensor:
        return self._played.log_probs

    @property
    def old_values(self) -> Tensor:
        return self._played.values

    @property
    def weights(self) -> Tensor:
        return self._played.weights

    @property
    def numbers(self) -> Array:
        return self._numbers

    @property
    def games_at_once(self) -> int:
        """How many observations the network is given in one call."""
        return self._played.starts.shape[1]

    @UntilUpdate
    def _outputs(self) -> contract.Outputs:
        return self._run(self.learning.network)

    @UntilUpdate
    def logits(self) -> Tensor:
        return masked(self._outputs.logits, self._observation["action_mask"])

    @UntilUpdate
    def values(self) -> Tensor:
        return self._outputs.values.float()

    @property
    def extras(self) -> dict[str, Tensor]:
        return self._outputs.extras

    def _logits_of(self, network: nn.Module) -> Tensor:
        return masked(self._run(network).logits, self._observation["action_mask"])

    def compact(self, reference: nn.Module | None = None) -> Compact:
        played = self._played
        policy = self._among_legal(self._outputs.logits)
        with torch.no_grad():
            other = None if reference is None else self._among_legal(self._run(reference).logits)
        now = policy.assess(played.slots, other)
        return Compact(now, played.log_probs, self.advantages, self.weights)

    def other_errors(self) -> dict[str, Tensor]:
        errors = {}
        if self._critic_state is not None:
            errors["critic"] = mse_loss(self._criticise(self._critic_state), self.returns)
        if self.waiting:  # Each counts as much as a decision.
            first, *others = map(self._waiting_error, self.waiting)
            errors["waiting"] = sum(others, first) / len(self)
        return errors

    def _waiting_error(self, seats: WaitingSeats) -> Tensor:
        """The network's own values learn beside a critic's, since `agent.value` gives those."""
        seen = _without_state(seats.observation)
        values = contract.call(self.learning.network, seen, seats.memory).values
        error = mse_loss(values.float(), seats.returns, reduction="sum")
        if STATE not in seats.observation:
            return error
        critics = self._criticise(seats.observation[STATE])
        return error + mse_loss(critics, seats.returns, reduction="sum")

    def _criticise(self, state: Tensor) -> Tensor:
        assert self.learning.critic is not None
        values: Tensor = self.learning.critic(state.clone())  # It may change that in place.
        return values

    def _run(self, network: nn.Module) -> contract.Outputs:
        played = self._played
        return contract.call_in_sequence(
            network, self._observation, played.memory, played.starts, played.acting
        )

    def _among_legal(self, logits: Tensor) -> SlotDistribution:
        played = self._played
        return SlotDistribution.masked(logits.gather(1, played.legal_actions), played.is_legal)


def _without_state(observation: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key: each for key, each in observation.items() if key != STATE}
