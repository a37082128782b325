"""A batch for the scorer: a row for each legal action, with no padding and no mask.

The stock loss scores only the likely rows. The others are scored when a loss reads `logits`, so
every algorithm gets the same stock terms, and pays only for what it uses.
"""

import functools
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks import contract
from hiddenranks.agents.networks.scorer import (
    ILLEGAL,
    Choices,
    Scorer,
    SlotDistribution,
    masked,
    spread,
)
from hiddenranks.train.algorithms.ppo.batch import Compact, Learning, TrainingBatch, UntilUpdate


class Selection(NamedTuple):
    """Some decisions' rows in a `Rows`."""

    rows: Tensor  # (rows,): where each is there
    decision: Tensor  # (rows,): whose it is, counted among those decisions
    slot: Tensor  # (rows,): its place among that decision's
    widest: int


class Rows(NamedTuple):
    """The rows of all a rollout's decisions, end to end."""

    features: Tensor  # (counts.sum(), row features)
    counts: Tensor  # (decisions,)
    firsts: Tensor  # (decisions,)

    @classmethod
    def of(cls, features: Tensor, counts: Tensor) -> "Rows":
        return cls(features, counts, counts.cumsum(0) - counts)

    def select(self, decisions: Tensor) -> Selection:
        counts = self.counts[decisions]
        decision, slot = spread(counts)
        index = self.firsts[decisions].index_select(0, decision) + slot
        return Selection(index, decision, slot, int(counts.max()))

    def choices(self, selection: Selection, summaries: Tensor) -> Choices:
        index, decision, slot, widest = selection
        return Choices(self.features.index_select(0, index), summaries, decision, slot, widest)


class Whole(NamedTuple):
    """What the stock loss has no need of."""

    rows: Rows  # of every legal action
    row_actions: Tensor  # (rows,)
    is_likely: Tensor  # (rows,)
    likely_actions: Tensor  # (likely rows,)
    actions: Tensor  # (decisions,)
    log_probs: Tensor  # (decisions,): among all the legal actions
    most_rows: int  # in an observation
    num_actions: int


class PackedRollout(NamedTuple):
    """All the steps end to end, on the device."""

    likely: Rows  # of the likely actions, and of the one taken
    played: Tensor  # (3, decisions): slots and log-probabilities among those, and advantages
    values: Tensor  # (decisions,)
    summaries: Tensor  # (decisions + waiting seats, summary features)
    returns: Tensor  # (decisions + waiting seats,)
    whole: Whole | None  # None for the stock algorithm


class PackedBatch(TrainingBatch):
    """A whole minibatch.

    Args:
        decisions: (n,): indices into the rollout's summaries.
        waiting: The same, of waiting seats.
        played: (3, n): the rollout's for these decisions.
        kept: The decisions that `ppo.advantage_filter` leaves, counted among the n.
    """

    def __init__(
        self,
        learning: Learning,
        rollout: PackedRollout,
        *,
        decisions: Tensor,
        waiting: Tensor,
        played: tuple[Tensor, Tensor, Tensor],
        kept: Tensor | slice,
    ) -> None:
        super().__init__(learning, share=1)
        self._scorer = cast(Scorer, learning.network)
        self._rollout = rollout
        self._decisions = decisions
        self._kept = kept
        self._slots, self._likely_log_probs, self.advantages = played
        valued = torch.cat([decisions, waiting])
        self._summaries = rollout.summaries.index_select(0, valued)
        returns = rollout.returns.index_select(0, valued)
        self.returns, self._waiting_returns = returns.tensor_split([len(decisions)])
        self._likely = rollout.likely.select(decisions[kept])
        self.choices = rollout.likely.choices(self._likely, self._own_summaries[kept])

    @property
    def _own_summaries(self) -> Tensor:
        return self._summaries[: len(self._decisions)]

    # What the stock loss reads

    @UntilUpdate
    def _likely_logits(self) -> Tensor:
        return self._scorer.row_logits(self.choices)

    @UntilUpdate
    def _all_values(self) -> Tensor:
        return self._scorer.values(self._summaries).squeeze(1)

    @UntilUpdate
    def values(self) -> Tensor:
        return self._all_values[: len(self)] if len(self._waiting_returns) else self._all_values

    def compact(self) -> Compact:
        kept = self._kept
        return Compact(
            distribution=SlotDistribution.of_rows(self._likely_logits, self.choices),
            slots=self._slots[kept].long(),
            log_probs=self._likely_log_probs[kept],
            advantages=self.advantages[kept],
            weights=None,
        )

    def compact_policy(self, network: nn.Module) -> SlotDistribution:
        return cast(Scorer, network).distribution(self.choices)

    def other_errors(self) -> dict[str, Tensor]:
        if not len(self._waiting_returns):
            return {}
        error = mse_loss(self._all_values[len(self) :], self._waiting_returns, reduction="sum")
        return {"waiting": error / len(self)}  # Each counts as much as a decision.

    # What only other losses read

    @property
    def _whole(self) -> Whole:
        assert self._rollout.whole is not None, "only a subclass's rollouts keep every action"
        return self._rollout.whole

    @functools.cached_property
    def _every(self) -> Selection:
        return self._whole.rows.select(self._decisions)

    @functools.cached_property
    def _places(self) -> Tensor:
        """(rows,): where each legal action is in a flattened (n, actions)."""
        actions = self._whole.row_actions.index_select(0, self._every.rows)
        return self._every.decision * self._whole.num_actions + actions

    @functools.cached_property
    def observation(self) -> dict[str, Tensor]:
        whole = self._whole
        rows, _, decision, slot, widest = whole.rows.choices(self._every, self._own_summaries)
        if widest > whole.most_rows:
            raise ValueError(f"a decision has {widest} legal actions, too many for an observation")
        padded = rows.new_zeros(len(self) * whole.most_rows, rows.shape[1])
        padded.index_copy_(0, decision * whole.most_rows + slot, rows)
        return {
            "action_mask": self.legal.to(torch.int8),
            "observation": padded.view(len(self), whole.most_rows, -1),
            "summary": self._own_summaries.clone(),
        }

    @functools.cached_property
    def legal(self) -> Tensor:
        legal = self._places.new_zeros(len(self) * self._whole.num_actions, dtype=torch.bool)
        return legal.index_fill_(0, self._places, True).view(len(self), -1)

    @property
    def actions(self) -> Tensor:
        return self._whole.actions[self._decisions]

    @property
    def log_probs(self) -> Tensor:
        return self._whole.log_probs[self._decisions]

    @property
    def old_values(self) -> Tensor:
        return self._rollout.values[self._decisions]

    @functools.cached_property
    def weights(self) -> Tensor:
        weights = torch.zeros_like(self._likely_log_probs)
        weights[self._kept] = 1
        return weights / weights.mean()

    @property
    def extras(self) -> dict[str, Tensor]:
        return {}

    @property
    def numbers(self) -> Array:
        return self._decisions.cpu().numpy()

    @functools.cached_property
    def _rest(self) -> tuple[Choices, Tensor]:
        """The rows that the stock loss leaves out, and their `_places`."""
        rows, decision, slot, widest = self._every
        is_kept = (self.weights > 0).index_select(0, decision)
        is_scored = self._whole.is_likely.index_select(0, rows) & is_kept
        rest = (~is_scored).nonzero().squeeze(1)
        rows, decision, slot, places = (
            each.index_select(0, rest) for each in (rows, decision, slot, self._places)
        )
        selection = Selection(rows, decision, slot, widest)
        return self._whole.rows.choices(selection, self._own_summaries), places

    @functools.cached_property
    def _likely_places(self) -> Tensor:
        kept = torch.arange(len(self), device=self._decisions.device)[self._kept]
        decision = kept.index_select(0, self._likely.decision)
        actions = self._whole.likely_actions.index_select(0, self._likely.rows)
        return decision * self._whole.num_actions + actions

    @UntilUpdate
    def logits(self) -> Tensor:
        rest, rest_places = self._rest
        logits = torch.cat([self._likely_logits, self._scorer.row_logits(rest)])
        return self._spread_out(logits, torch.cat([self._likely_places, rest_places]))

    def _logits_of(self, network: nn.Module) -> Tensor:
        if type(network) is type(self._scorer):
            choices = self._whole.rows.choices(self._every, self._own_summaries)
            return self._spread_out(network.row_logits(choices), self._places)
        no_memory = self.returns.new_zeros(len(self), 0)
        return masked(contract.call(network, self.observation, no_memory).logits, self.legal)

    def _spread_out(self, logits: Tensor, places: Tensor) -> Tensor:
        """(n, actions), from a logit for each of these places there."""
        flat = logits.new_full((len(self) * self._whole.num_actions,), ILLEGAL)
        return flat.index_copy_(0, places, logits).view(len(self), -1)
