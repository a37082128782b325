"""The hyperparameters that no recipe sets, which `configs/defaults/` holds and explains."""

from pydantic import Field

from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.settings import Settings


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


IMITATION = ImitationSettings.parse(shipped_defaults("imitation"))
BELIEFS = BeliefsSettings.parse(shipped_defaults("beliefs"))
