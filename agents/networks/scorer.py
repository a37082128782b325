"""The action-scoring network in torch, and the distribution that it gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from hiddenranks.agents.networks.architecture import (
    Architecture,
    Layer,
    feature_widths,
    widths_in,
)
from hiddenranks.envs.layout import ONE

ILLEGAL = -1e9  # A logit. Finite, since 0 x -inf in the entropy would be NaN.


class Choices(NamedTuple):
    """The legal actions of many decisions, without padding."""

    rows: Tensor  # (actions, features), decision by decision
    summaries: Tensor  # (decisions, features)
    decision: Tensor  # of each row
    slot: Tensor  # of each row: its place among its decision's legal actions
    widest: int  # the most legal actions in one decision

    @classmethod
    def of(cls, seen: Mapping[str, Tensor]) -> Self:
        """From stacked `features` observations."""
        padded = seen["observation"]
        counts = seen["action_mask"].sum(1, dtype=torch.int16).long()
        decision, slot = spread(counts)
        rows = padded.flatten(0, 1).index_select(0, decision * padded.shape[1] + slot)
        return cls(rows, seen["summary"], decision, slot, max(int(counts.max()), 1))


def spread(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For groups of these sizes laid end to end, each item's group and its place there."""
    group = torch.repeat_interleave(counts)
    starts = counts.cumsum(0) - counts
    return group, torch.arange(len(group), device=counts.device) - starts.index_select(0, group)


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    """`ILLEGAL` where a mask is 0, and elsewhere well above that."""
    return torch.where(masks != 0, logits.float().clamp(min=ILLEGAL / 2), ILLEGAL)


class Assessment(NamedTuple):
    """What PPO's loss asks of a policy. Each field is (decisions,)."""

    log_probs: Tensor  # of the actions that were taken
    entropy: Tensor
    reference_kl: Tensor  # zeros if there is no reference


class SlotDistribution:
    """For each of many decisions, a distribution over its legal actions, counted in order."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probs = logits.log_softmax(1)
        self.probs = self.log_probs.softmax(1)  # `exp` takes a slow path for each illegal slot.

    @classmethod
    def masked(cls, logits: Tensor, masks: Tensor) -> Self:
        """Where a mask is 0, the logit may be anything."""
        return cls(masked(logits, masks))

    @classmethod
    def of_rows(
        cls, logits: Tensor, decision: Tensor, slot: Tensor, shape: tuple[int, int]
    ) -> Self:
        """From a logit for each row of some `Choices`. `shape` is (decisions, widest)."""
        decisions, widest = shape
        padded = logits.new_full((decisions * widest,), ILLEGAL)
        return cls(padded.index_copy(0, decision * widest + slot, logits).view(shape))

    def log_prob(self, slots: Tensor) -> Tensor:
        return self.log_probs.gather(1, slots.unsqueeze(1)).squeeze(1)

    def entropy(self) -> Tensor:
        return -(self.probs * self.log_probs).sum(1)

    def kl_from(self, other: "SlotDistribution") -> Tensor:
        return (self.probs * (self.log_probs - other.log_probs)).sum(1)

    def assess(self, slots: Tensor, reference: "SlotDistribution | None") -> Assessment:
        entropy = self.entropy()
        kl = torch.zeros_like(entropy) if reference is None else self.kl_from(reference)
        return Assessment(self.log_prob(slots), entropy, kl)

    def mode(self) -> Tensor:
        return self.log_probs.argmax(1)

    def sample(self) -> Tensor:
        running = self.probs.cumsum(1)
        uniform = torch.rand(len(self.probs))
        target = uniform.to(running).clamp(max=1 - 1e-6).unsqueeze(1) * running[:, -1:]
        return (running <= target).sum(1)


class Scorer(nn.Module):
    """The default network. In play and in training, kernels take the place of `forward`."""

    observation = "features"
    any_size = True

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        hidden: Sequence[int] = (32, 32),
        value_hidden: Sequence[int] = (64, 64),
    ) -> None:
        super().__init__()
        self.sizes = list(hidden), list(value_hidden)
        layers = Architecture.of(widths_in(observation_space), hidden, value_hidden)
        # Saved weights and SB3 models hold these attributes' names.
        self.row = _linear(layers.action)
        self.context = _linear(layers.context)
        self.score = _each_after_a_relu(layers.policy)
        self.summary = _linear(layers.summary)
        self.value = _each_after_a_relu(layers.value)

    def forward(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        legal = observation["action_mask"] != 0
        summaries = observation["summary"]
        if torch.compiler.is_compiling():  # An exported graph's shapes cannot depend on a mask.
            context = self.context(summaries.float() / ONE).unsqueeze(1)
            by_row = self.score(self.row(observation["observation"].float() / ONE) + context)
            logits = by_row.squeeze(2).gather(1, (legal.cumsum(1) - 1).clamp(min=0)) * legal
        else:
            packed = self.row_logits(Choices.of(observation))
            logits = packed.new_zeros(legal.shape).masked_scatter(legal, packed)
        return logits, self.values(summaries).squeeze(1)

    def row_logits(self, choices: Choices) -> Tensor:
        """(rows,)."""
        context = self.context(choices.summaries.float() / ONE).index_select(0, choices.decision)
        hidden = torch.addmm(context, choices.rows.float(), self.row.weight.T, alpha=1 / ONE)
        logits: Tensor = self.score(hidden).squeeze(1)
        return logits

    def distribution(self, choices: Choices) -> SlotDistribution:
        shape = len(choices.summaries), choices.widest
        logits = self.row_logits(choices)
        return SlotDistribution.of_rows(logits, choices.decision, choices.slot, shape)

    def values(self, summaries: Tensor) -> Tensor:
        values: Tensor = self.value(self.summary(summaries.float() / ONE))
        return values


class ScorerV1(Scorer):
    observation = "features_v1"


class ScorerV2(Scorer):
    observation = "features_v2"


SCORER_OF = {each.observation: each for each in (Scorer, ScorerV1, ScorerV2)}


class ScorerForEachGame(nn.ModuleDict):
    """A shipped agent's networks, by game. It tells the games apart by their features' widths."""

    any_size = True

    def __init__(self, scorers: Mapping[str, Any]) -> None:
        super().__init__(scorers)
        (self.observation,) = {each.observation for each in scorers.values()}

    def forward(self, observation: Mapping[str, Tensor]) -> Any:
        widths = widths_in(observation)
        game = next(each for each in self if feature_widths(each, self.observation) == widths)
        return self[game](observation)


def _each_after_a_relu(layers: Sequence[Layer]) -> nn.Sequential:
    return nn.Sequential(
        *(module for layer in layers for module in (nn.ReLU(inplace=True), _linear(layer)))
    )


def _linear(layer: Layer) -> nn.Linear:
    linear = nn.Linear(layer.inputs, layer.outputs, layer.has_bias)
    nn.init.orthogonal_(linear.weight, layer.gain)  # type: ignore[arg-type, unused-ignore]
    if layer.has_bias:
        nn.init.zeros_(linear.bias)
    return linear
