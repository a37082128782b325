"""The layers of the action-scoring network. Torch, the kernel and the weights file follow this.

One MLP gives each legal action a logit: its first layer adds `action`, on that action's features,
to `context`, on the decision's summary. A second MLP gives the summary a value. A ReLU comes
between one layer and the next.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

from pydantic import Field

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import whole
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.registry import GAMES, make_game

MOST_UNITS = 2048

LayerSizes: TypeAlias = Annotated[
    list[Annotated[int, Field(ge=1, le=MOST_UNITS)]], Field(min_length=1, max_length=8)
]


class Layer(NamedTuple):
    name: str  # in a weights file, and in torch's `state_dict`
    inputs: int
    outputs: int
    gain: float  # of its orthogonal initial weights
    has_bias: bool = True

    def weight(self, tensors: Tensors) -> Array:
        return tensors[f"{self.name}.weight"]

    def bias(self, tensors: Tensors) -> Array:
        return tensors[f"{self.name}.bias"]


class Architecture(NamedTuple):
    action: Layer
    context: Layer
    policy: list[Layer]  # the rest, down to the logit
    summary: Layer
    value: list[Layer]  # the rest, down to the value

    @classmethod
    def of(
        cls, widths: tuple[int, int], hidden: Sequence[int], value_hidden: Sequence[int]
    ) -> Self:
        """`widths` count the features of an action, and of a summary."""
        return cls(
            Layer("row", widths[0], hidden[0], 2**0.5, has_bias=False),
            Layer("context", widths[1], hidden[0], 0.5),
            _down_to_one("score", hidden, last_gain=0.01),
            Layer("summary", widths[1], value_hidden[0], 2**0.5),
            _down_to_one("value", value_hidden, last_gain=0.1),
        )

    def layers(self) -> list[Layer]:
        return [self.action, self.context, *self.policy, self.summary, *self.value]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of every tensor, by name."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in self.layers():
            shapes[f"{layer.name}.weight"] = layer.outputs, layer.inputs
            if layer.has_bias:
                shapes[f"{layer.name}.bias"] = (layer.outputs,)
        return shapes


def _down_to_one(name: str, sizes: Sequence[int], last_gain: float) -> list[Layer]:
    """Numbered as in an `nn.Sequential` that has a ReLU before each."""
    gains = [*[2**0.5] * (len(sizes) - 1), last_gain]
    return [
        Layer(f"{name}.{2 * index + 1}", inputs, outputs, gains[index])
        for index, (inputs, outputs) in enumerate(itertools.pairwise([*sizes, 1]))
    ]


def widths_in(boxes: Any) -> tuple[int, int]:
    """From the spaces of a `features` observation."""
    return boxes["observation"].shape[-1], boxes["summary"].shape[-1]


@functools.cache
def feature_widths(game: str, observation: str = "features") -> tuple[int, int]:
    """They are the same under all rules, so that one network plays them all."""
    widths = widths_in(Encoder(make_game(game), observation).space())
    # The kernel has no more room.
    whole(f"{game}'s number of features", max(widths), 1, MOST_UNITS)
    return widths


def features_with(row_width: int | None, summary_width: int | None) -> str:
    """The version of the features that has one of these widths, for a model that does not say."""
    for game in GAMES:
        for observation in make_game(game).loops.features:
            row, summary = feature_widths(game, observation)
            if row == row_width or summary == summary_width:
                return observation
    return "features"
