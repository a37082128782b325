"""The action-scoring network: one small MLP scores each legal action from its features."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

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


def _layers(sizes: Sequence[int], last_gain: float) -> nn.Sequential:
    """ReLU then linear, from each size to the next and at last to one output."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.ReLU(inplace=True), _linear(inputs, outputs, 2**0.5)]
    return nn.Sequential(*layers, nn.ReLU(inplace=True), _linear(sizes[-1], 1, last_gain))


def _linear(inputs: int, outputs: int, gain: float, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)  # type: ignore[arg-type, unused-ignore]
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class Scorer(nn.Module):
    """The summary enters the scorer's first layer once a decision, and feeds the value network."""

    def __init__(
        self, row_width: int, summary_width: int, hidden: Sequence[int], value_hidden: Sequence[int]
    ) -> None:
        super().__init__()
        self.hidden, self.value_hidden = list(hidden), list(value_hidden)
        self.row = _linear(row_width, hidden[0], 2**0.5, bias=False)
        self.context = _linear(summary_width, hidden[0], 0.5)
        self.score = _layers(hidden, 0.01)
        self.summary = _linear(summary_width, value_hidden[0], 2**0.5)
        self.value = _layers(value_hidden, 0.1)

    def log_probs(self, choices: Choices) -> Tensor:
        """(decisions, widest): the log-probability of each decision's legal actions, in order."""
        context = self.context(choices.summaries.float() / ONE).index_select(0, choices.decision)
        hidden = torch.addmm(context, choices.rows.float(), self.row.weight.T, alpha=1 / ONE)
        scores: Tensor = self.score(hidden).squeeze(1)
        logits = scores.new_full((len(choices.summaries) * choices.widest,), ILLEGAL)
        logits = logits.scatter(0, choices.decision * choices.widest + choices.slot, scores)
        return logits.view(-1, choices.widest).log_softmax(1)

    def values(self, summaries: Tensor) -> Tensor:
        values: Tensor = self.value(self.summary(summaries.float() / ONE))
        return values


def chances(log_probs: Tensor) -> Tensor:
    """The same as `exp`, which takes a slow path for each illegal slot."""
    return log_probs.softmax(1)


def sample(log_probs: Tensor, fractions: Tensor) -> Tensor:
    """For each decision, the slot in which a number from [0, 1) falls."""
    running = chances(log_probs).cumsum(1)
    target = fractions.to(running).clamp(max=1 - 1e-6).unsqueeze(1) * running[:, -1:]
    return (running <= target).sum(1)


def action_in(masks: Tensor, slots: Tensor) -> Tensor:
    """The number of each decision's `slots`-th legal action; 0 where none is legal."""
    running = masks.cumsum(1, dtype=torch.int16)
    found = torch.searchsorted(running, slots.to(torch.int16).unsqueeze(1), right=True)
    return found.squeeze(1) % masks.shape[1]


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """A network this small gains little from more threads, and crawls if one loses its core."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
