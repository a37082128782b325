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


class Rows(NamedTuple):
    """The rows of all a rollout's decisions, end to end."""

    features: Tensor  # (counts.sum(), row features)
    counts: Tensor  # (decisions,)
    firsts: Tensor  # (decisions,)

    @classmethod
    def of(cls, features: Tensor, counts: Tensor) -> "Rows":
        return cls(features, counts, counts.cumsum(0) - counts)


class Selection(NamedTuple):
    """Rows of some of a rollout's decisions."""

    among: Rows
    decisions: Tensor  # (decisions,): their numbers in the rollout
    rows: Tensor  # (rows,): where each is among all
    decision: Tensor  # (rows,): whose it is, counted among those decisions
    slot: Tensor  # (rows,): its place among that decision's
    widest: int

    def choices(self, all_summaries: Tensor) -> Choices:
        features = self.among.features.index_select(0, self.rows)
        summaries = all_summaries.index_select(0, self.decisions)
        return Choices(features, summaries, self.decision, self.slot, self.widest)

    def distribution(self, logits: Tensor) -> SlotDistribution:
        shape = len(self.decisions), self.widest
        return SlotDistribution.of_rows(logits, self.decision, self.slot, shape)


def score(scorer: Scorer, selection: Selection, all_summaries: Tensor) -> Tensor:
    """(rows,): their logits."""
    return scorer.row_logits(selection.choices(all_summaries))


def value(scorer: Scorer, valued: Tensor, all_summaries: Tensor) -> Tensor:
    return scorer.values(all_summaries.index_select(0, valued)).squeeze(1)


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


class ReferenceLogits:
    """The frozen reference's, for a rollout's likely rows. Later epochs need them again."""

    def __init__(self, decisions: int, rows: Tensor) -> None:
        self.is_known = rows.new_zeros(decisions, dtype=torch.bool)
        self.by_row = rows.new_empty(len(rows), dtype=torch.float32)


class PackedRollout(NamedTuple):
    """All the steps end to end, on the device."""

    likely: Rows  # of the likely actions, and of the one taken
    played: Tensor  # (3, decisions): slots and log-probabilities among those, and advantages
    values: Tensor  # (decisions,)
    summaries: Tensor  # (decisions + waiting seats, summary features)
    returns: Tensor  # (decisions + waiting seats,)
    reference: ReferenceLogits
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
        self._valued = torch.cat([decisions, waiting])
        returns = rollout.returns.index_select(0, self._valued)
        self.returns, self._waiting_returns = returns.tensor_split([len(decisions)])
        self.likely = self._select(rollout.likely, decisions[kept])

    # The heavy work, which a `FusedBatch` does with kernels

    @staticmethod
    def _select(rows: Rows, decisions: Tensor) -> Selection:
        counts = rows.counts[decisions]
        decision, slot = spread(counts)
        index = rows.firsts[decisions].index_select(0, decision) + slot
        return Selection(rows, decisions, index, decision, slot, int(counts.max()))

    def _score(self, scorer: Scorer, selection: Selection) -> Tensor:
        return score(scorer, selection, self._rollout.summaries)

    def _score_another(self, scorer: Scorer) -> Tensor:
        """Every row, by a scorer that is not the run's own or its reference."""
        return self._score(scorer, self._every)

    def _value(self, valued: Tensor) -> Tensor:
        return value(self._scorer, valued, self._rollout.summaries)

    # What the stock loss reads

    @UntilUpdate
    def _likely_logits(self) -> Tensor:
        return self._score(self._scorer, self.likely)

    @UntilUpdate
    def _all_values(self) -> Tensor:
        return self._value(self._valued)

    @UntilUpdate
    def values(self) -> Tensor:
        return self._all_values[: len(self)] if len(self._waiting_returns) else self._all_values

    def compact(self, reference: nn.Module | None = None) -> Compact:
        kept = self._kept
        other = None
        if reference is not None:
            other = self.likely.distribution(self._reference_logits(cast(Scorer, reference)))
        policy = self.likely.distribution(self._likely_logits)
        return Compact(
            now=policy.assess(self._slots[kept].long(), other),
            log_probs=self._likely_log_probs[kept],
            advantages=self.advantages[kept],
            weights=None,
            kept=kept,
        )

    @torch.no_grad()
    def _reference_logits(self, reference: Scorer) -> Tensor:
        known = self._rollout.reference
        decisions = self.likely.decisions
        new = decisions[~known.is_known[decisions]]
        if len(new):
            selection = self._select(self._rollout.likely, new)
            known.by_row.index_copy_(0, selection.rows, self._score(reference, selection))
            known.is_known.index_fill_(0, new, True)
        return known.by_row.index_select(0, self.likely.rows)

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
        return self._select(self._whole.rows, self._decisions)

    @functools.cached_property
    def _places(self) -> Tensor:
        """(rows,): where each legal action is in a flattened (n, actions)."""
        actions = self._whole.row_actions.index_select(0, self._every.rows)
        return self._every.decision * self._whole.num_actions + actions

    @functools.cached_property
    def observation(self) -> dict[str, Tensor]:
        whole = self._whole
        rows, summaries, decision, slot, widest = self._every.choices(self._rollout.summaries)
        if widest > whole.most_rows:
            raise ValueError(f"a decision has {widest} legal actions, too many for an observation")
        padded = rows.new_zeros(len(self) * whole.most_rows, rows.shape[1])
        padded.index_copy_(0, decision * whole.most_rows + slot, rows)
        return {
            "action_mask": self.legal.to(torch.int8),
            "observation": padded.view(len(self), whole.most_rows, -1),
            "summary": summaries,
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
    def _rest(self) -> tuple[Selection, Tensor]:
        """The rows that the stock loss leaves out, and their `_places`."""
        every = self._every
        is_kept = (self.weights > 0).index_select(0, every.decision)
        is_scored = self._whole.is_likely.index_select(0, every.rows) & is_kept
        rest = (~is_scored).nonzero().squeeze(1)
        selection = every._replace(
            rows=every.rows.index_select(0, rest),
            decision=every.decision.index_select(0, rest),
            slot=every.slot.index_select(0, rest),
        )
        return selection, self._places.index_select(0, rest)

    @functools.cached_property
    def _likely_places(self) -> Tensor:
        kept = torch.arange(len(self), device=self._decisions.device)[self._kept]
        decision = kept.index_select(0, self.likely.decision)
        actions = self._whole.likely_actions.index_select(0, self.likely.rows)
        return decision * self._whole.num_actions + actions

    @UntilUpdate
    def logits(self) -> Tensor:
        rest, rest_places = self._rest
        logits = torch.cat([self._likely_logits, self._score(self._scorer, rest)])
        return self._spread_out(logits, torch.cat([self._likely_places, rest_places]))

    def _logits_of(self, network: nn.Module) -> Tensor:
        if type(network) is type(self._scorer):
            return self._spread_out(self._score_another(network), self._places)
        no_memory = self.returns.new_zeros(len(self), 0)
        return masked(contract.call(network, self.observation, no_memory).logits, self.legal)

    def _spread_out(self, logits: Tensor, places: Tensor) -> Tensor:
        """(n, actions), from a logit for each of these places there."""
        flat = logits.new_full((len(self) * self._whole.num_actions,), ILLEGAL)
        return flat.index_copy_(0, places, logits).view(len(self), -1)
