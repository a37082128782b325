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
    """`configs/defaults/imitation.toml` has the defaults."""

    teacher: str | None = Field(
        default=None,
        description="The agent to imitate. Give either this or `records`. Default: none.",
    )
    records: str | None = Field(
        default=None, description="The record file whose games are imitated. Default: none."
    )
    player: str | None = Field(
        default=None,
        description="The agent in the record file whose seats are learned from. Default: every "
        "seat.",
    )
    batch_size: int = Field(ge=2, le=65_536, description="The number of decisions in one update.")
    sequence_length: int = Field(
        ge=1,
        le=1024,
        description="If the network has memory, this many decisions of a batch are one seat's in "
        "a row.",
    )
    learning_rate: float = Field(gt=0, le=1, description="Adam's learning rate at its peak.")
    warm_up_updates: int = Field(
        ge=1,
        le=10**9,
        description="The number of updates over which the learning rate rises to its peak.",
    )
    decay: float = Field(
        gt=0,
        le=1000,
        description="The learning rate is at most this number times the peak, times the share of "
        "the run that is left.",
    )
    value_weight: float = Field(
        ge=0,
        le=100,
        description="The weight of the values' squared error, beside the policy's cross-entropy.",
    )
    max_grad_norm: float = Field(
        gt=0, le=1000, description="A gradient with a larger norm is scaled down to this one."
    )
    held_out_one_in: int = Field(
        ge=2,
        le=1000,
        description="The test gets one in this many of a file's games, or of an agent's budget.",
    )
    held_out_decisions: int = Field(
        ge=1,
        le=1 << 17,
        description="The largest size of the test in decisions, forced ones included, going by a "
        "typical game's length.",
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.teacher is None) == (self.records is None):
            raise InputError("give either teacher, which is an agent, or records, which is a file")
        return self


class BeliefsOptions(Settings):
    """`configs/defaults/beliefs.toml` has the defaults."""

    teacher: str | dict[str, float] = Field(
        description="The agent or population whose secrets are guessed, or a table of them with "
        "how often each is drawn for a seat."
    )
    games_per_round: int = Field(
        ge=1,
        le=16_384,
        description="The number of games that are played, and then learned from, in each round.",
    )
    looks_per_game: int = Field(
        ge=1,
        le=1000,
        description="The number of positions that give examples, in a game of typical length.",
    )
    kept_items: float = Field(
        gt=0,
        le=1,
        description="The share of a position's hidden cards or pieces that become examples.",
    )
    held_out_ratio: int = Field(
        ge=1,
        le=1000,
        description="The number of games that are learned from, for each that is kept for the "
        "test.",
    )
    epochs: int = Field(ge=1, le=100, description="The number of passes over a round's examples.")
    batch_size: int = Field(ge=1, le=65_536, description="The number of examples in one update.")
    learning_rate: float = Field(
        gt=0, le=1, description="AdamW's learning rate at the start. It falls steadily to 0."
    )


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
