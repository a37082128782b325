"""The algorithms that a recipe can name, and the options of those that learn from a teacher."""

from typing import Any, Self

from pydantic import Field, model_validator

from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.errors import InputError, folded, unknown
from hiddenranks._common.settings import Settings, lower_keys

PPO = "ppo"
IMITATION = "imitation"
BELIEFS = "beliefs"

# The subclasses of `PPO` that we ship, by the names of their classes.
SHIPPED_CLASSES = {
    PPO: "hiddenranks.train.algorithms.ppo.learner:PPO",
    "mmd": "hiddenranks.train.algorithms.mmd:MMD",
}


class ImitationOptions(Settings):
    """`configs/defaults/imitation.toml` has the defaults, and explains them."""

    teacher: str | None = None  # an agent
    records: str | None = None  # or a record file,
    player: str | None = None  # and whose seats to learn from there
    batch_size: int = Field(ge=2, le=65_536)
    sequence_length: int = Field(ge=1, le=1024)
    learning_rate: float = Field(gt=0, le=1)
    warm_up_updates: int = Field(ge=1, le=10**9)
    decay: float = Field(gt=0, le=1000)
    value_weight: float = Field(ge=0, le=100)
    max_grad_norm: float = Field(gt=0, le=1000)
    held_out_one_in: int = Field(ge=2, le=1000)
    held_out_decisions: int = Field(ge=1, le=1 << 17)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.teacher is None) == (self.records is None):
            raise InputError("give either teacher, which is an agent, or records, which is a file")
        return self


class BeliefsOptions(Settings):
    """`configs/defaults/beliefs.toml` has the defaults, and explains them."""

    # The agent whose secrets are guessed, or several, with how often each is drawn for a seat.
    teacher: str | dict[str, float]
    games_per_round: int = Field(ge=1, le=16_384)
    looks_per_game: int = Field(ge=1, le=1000)
    kept_items: float = Field(gt=0, le=1)
    held_out_ratio: int = Field(ge=1, le=1000)
    epochs: int = Field(ge=1, le=100)
    batch_size: int = Field(ge=1, le=65_536)
    learning_rate: float = Field(gt=0, le=1)


SUPERVISED: dict[str, type[Settings]] = {IMITATION: ImitationOptions, BELIEFS: BeliefsOptions}

# The parts of a recipe that mean nothing to an algorithm.
_ONLY_FOR_PPO = ("ppo", "league", "opponents")
UNUSED_PARTS = {
    IMITATION: (*_ONLY_FOR_PPO, "variants"),
    BELIEFS: (*_ONLY_FOR_PPO, "network", "init", "evaluation"),
}


def algorithm_name(given: str) -> str:
    """In one spelling: that of a built-in algorithm, or `"module:Class"`."""
    ours = {path: name for name, path in SHIPPED_CLASSES.items()}
    if ":" in given:
        return ours.get(given.strip(), given.strip())
    names = [*SHIPPED_CLASSES, *SUPERVISED]
    if folded(given) not in names:
        raise InputError(f"{unknown('algorithm', given, names)}; or give my_module:MyAlgorithm")
    return folded(given)


def filled_options(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """A supervised algorithm's options, checked, with the defaults beneath them."""
    options = shipped_defaults(name) | lower_keys(given)
    return SUPERVISED[name].parse(options).model_dump(exclude_none=True)
