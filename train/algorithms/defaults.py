"""The hyperparameters that no recipe sets, which `configs/defaults/` holds and explains."""

from typing import TypeVar

from pydantic import Field

from hiddenranks._common import files
from hiddenranks._common.settings import Settings
from hiddenranks.agents.registry import CONFIGS
from hiddenranks.train.recipe.files import read_config

Model = TypeVar("Model", bound=Settings)


class ImitationSettings(Settings):
    """The keys of `imitation.toml`."""

    batch_size: int = Field(ge=1)
    sequence_length: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    warm_up_updates: int = Field(ge=1)
    decay: float = Field(gt=0)
    value_weight: float = Field(ge=0)
    max_grad_norm: float = Field(gt=0)
    held_out_one_in: int = Field(ge=2)
    held_out_decisions: int = Field(ge=1)


class BeliefsSettings(Settings):
    """The keys of `beliefs.toml`."""

    looks_per_game: int = Field(ge=1)
    kept_items: float = Field(gt=0, le=1)
    held_out_ratio: int = Field(ge=1)
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


def _read(model: type[Model], name: str) -> Model:
    return model.parse(files.parse_toml(read_config(CONFIGS / "defaults" / name)))


IMITATION = _read(ImitationSettings, "imitation.toml")
BELIEFS = _read(BeliefsSettings, "beliefs.toml")
