"""A training recipe's settings, and their limits."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import tomli_w
from pydantic import AfterValidator, Field, create_model, field_validator, model_validator

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, folded, one_of
from hiddenranks._common.settings import Settings
from hiddenranks._jobs.runner import MOST_WORKERS
from hiddenranks.agents.networks.architecture import LayerSizes
from hiddenranks.agents.networks.weights import SCORER, SCORERS, Design, design_for
from hiddenranks.agents.populations import with_members
from hiddenranks.agents.registry import agents_of
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.match import MOST_GAMES
from hiddenranks.train.recipe.algorithms import (
    BELIEFS,
    PPO,
    SUPERVISED,
    UNUSED_PARTS,
    algorithm_name,
)
from hiddenranks.train.recipe.layers import lay_rules_over

FORMAT = 1
NO_AID = "none"
NO_EVALUATION: dict[str, Any] = {"games": 0, "anchors": [], "nash_conv": None}
_MOST_SAMPLES = 1 << 20  # in one rollout


class _NetworkSettings(Settings):
    hidden: LayerSizes
    value_hidden: LayerSizes
    options: dict[str, Any] | None = None
    critic: Literal["state"] | None = None
    aid: str | None = None
    widen: bool | None = None

    @property
    def name(self) -> str | None:
        """The key `class`, which is one of Python's own words."""
        name: str | None = getattr(self, "class")
        return name


class _AlgorithmSettings(Settings):
    options: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        """The key `class`."""
        name: str = getattr(self, "class")
        return name

    @property
    def is_users(self) -> bool:
        return ":" in self.name


if TYPE_CHECKING:
    NetworkSettings = _NetworkSettings
    AlgorithmSettings = _AlgorithmSettings
else:
    NetworkSettings = create_model(
        "NetworkSettings", __base__=_NetworkSettings, **{"class": (str | None, None)}
    )
    AlgorithmSettings = create_model(
        "AlgorithmSettings",
        __base__=_AlgorithmSettings,
        **{"class": (Annotated[str, AfterValidator(algorithm_name)], PPO)},
    )


class PPOSettings(Settings):
    envs: int = Field(ge=1, le=16_384)
    rollout_steps: int = Field(ge=1, le=16_384)
    batch_size: int = Field(ge=2, le=65_536)
    epochs: int = Field(ge=1, le=100)
    learning_rate: float = Field(gt=0, le=1)
    final_learning_rate: float = Field(ge=0, le=1)
    entropy: float = Field(ge=0, le=10)
    final_entropy: float = Field(ge=0, le=10)
    gamma: float = Field(ge=0, le=1)
    gae_lambda: float = Field(ge=0, le=1)
    clip: float = Field(gt=0, le=10)
    value_weight: float = Field(ge=0, le=100)
    max_grad_norm: float = Field(gt=0, le=1000)
    shaping: float = Field(ge=0, le=10)
    result_weight: float = Field(1.0, ge=0, le=100)
    kl: float = Field(ge=0, le=100)
    negligible: float = Field(ge=0, le=0.1)
    optimizer: Literal["adam", "soap"] | None = None
    value_lambda: float | None = Field(None, ge=0, le=1)
    undo_penalty: float | None = Field(None, ge=0, le=10)
    advantage_filter: float | None = Field(None, gt=0, le=1)
    phase_entropy: dict[str, Annotated[float, Field(ge=0, le=10)]] | None = None

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if not 2 <= (samples := self.envs * self.rollout_steps) <= _MOST_SAMPLES:
            raise InputError(
                f"envs x rollout_steps must be from 2 to {_MOST_SAMPLES}, not {samples}"
            )
        return self


class LeagueSettings(Settings):
    current: float = Field(ge=0, le=1e6)
    snapshots: float = Field(ge=0, le=1e6)
    alike: float = Field(ge=0, le=1)
    size: int = Field(ge=1, le=200)
    snapshot_every: int = Field(ge=1, le=10**15)
    all_seats: bool | None = None
    final_current: float | None = Field(None, gt=0, le=1e6)

    @model_validator(mode="after")
    def _meets_itself(self) -> Self:
        if self.all_seats and not self.current:
            raise InputError("all_seats needs league.current above 0: it learns from those seats")
        if self.final_current and not self.current:
            raise InputError("final_current needs league.current above 0, where it starts from")
        return self


class Variant(Settings):
    weight: float = Field(1.0, gt=0, le=1e6)
    rules: dict[str, Any] = Field(default_factory=dict)
    scattered: bool = False
    league_scale: float | None = Field(None, gt=0, le=1000)


class EvaluationSettings(Settings):
    opponent: str
    games: int = Field(ge=0, le=MOST_GAMES)
    anchors: list[str] = Field(max_length=20)
    anchor_games: int = Field(ge=1, le=100_000)
    anchor_every: int = Field(ge=1, le=10**15)
    nash_conv: bool | None = None


class Allotment(NamedTuple):
    game: Game
    scattered: bool
    envs: int
    league_scale: float


def _is_kind_of_card(name: str) -> bool:
    """Any that torch has a module for, as it has `torch.cuda`."""
    import torch

    module = vars(torch).get(name)
    return hasattr(module, "device_count") and hasattr(module, "manual_seed")


class Recipe(Settings):
    format: int
    game: str
    seed: int = Field(ge=0, le=2**63 - 1)
    checkpoints: int = Field(ge=0, le=1000)
    minutes: float | None = Field(None, gt=0, le=1_000_000)
    steps: int | None = Field(None, ge=1, le=10**15)
    device: str
    threads: int = Field(ge=1, le=256)
    workers: int | None = Field(None, ge=1, le=MOST_WORKERS)
    init: str | None = None
    starts: str | None = None
    rules: dict[str, Any]
    opponents: dict[str, float]
    algorithm: AlgorithmSettings
    network: NetworkSettings
    ppo: PPOSettings
    league: LeagueSettings
    evaluation: EvaluationSettings
    variants: list[Variant] = Field(default_factory=list, max_length=64)

    @field_validator("device")
    @classmethod
    def _names_a_device(cls, device: str) -> str:
        """Whether this machine has it is left to the run, which may be on another."""
        device = folded(device)
        card = re.fullmatch(r"(\w+)(:(0|[1-9][0-9]?))?", device, re.ASCII)
        if device not in ("auto", "cpu") and not (card and _is_kind_of_card(card[1])):
            raise InputError(
                f"device must be auto, cpu, or a card such as cuda, cuda:1 or mps, not "
                f"{brief(device)}"
            )
        return device

    @model_validator(mode="after")
    def _workers_have_work(self) -> Self:
        if self.workers not in (None, 1) and self.ppo.envs < 2 * self.num_workers:
            raise InputError(f"{self.workers} workers need at least twice as many ppo.envs")
        return self

    @model_validator(mode="after")
    def _names_phases(self) -> Self:
        if self.ppo.phase_entropy:
            self.phase_weights()
        return self

    def phase_weights(self) -> list[float]:
        """`ppo.phase_entropy`, with a weight for every phase of the game."""
        weights = dict.fromkeys(make_game(self.game).phase_names, 0.0)
        for name, weight in (self.ppo.phase_entropy or {}).items():
            with files.blaming("ppo.phase_entropy"):
                weights[one_of("phase", name, weights)] = weight
        return list(weights.values())

    @property
    def num_workers(self) -> int:
        return self.workers or 1

    @property
    def wants_card(self) -> bool:
        """`auto` leaves the scorer on the processor, where it plays and learns as compiled code."""
        if self.device != "auto":
            return self.device != "cpu"
        return self.algorithm.name == BELIEFS or self._network_name not in SCORERS

    @property
    def _network_name(self) -> str:
        name = (self.network.name or SCORER).strip()
        return name if ":" in name else folded(name)

    def allotments(self) -> list[Allotment]:
        """The environments, shared out among the variants."""
        variants = self.variants or [Variant.parse({})]
        if len(variants) > self.ppo.envs:
            raise InputError(f"{len(variants)} variants need at least as many ppo.envs")
        shares = np.cumsum([0] + [variant.weight for variant in variants])
        counts = 1 + np.diff(np.round(shares / shares[-1] * (self.ppo.envs - len(variants))))
        allotments = []
        for index, (variant, count) in enumerate(zip(variants, counts, strict=True)):
            with files.blaming(f"variants[{index}].rules"):
                game = make_game(self.game, lay_rules_over(self.game, self.rules, variant.rules))
            scale = variant.league_scale or 1.0
            allotments.append(Allotment(game, variant.scattered, int(count), scale))
        return allotments

    def design(self) -> Design:
        """Of the learner's network. A user's class has no code until the run is planned."""
        network = self.network
        name = self._network_name
        options = network.options or {}
        if name in SCORERS:
            if options:
                raise InputError("the scorer has no network.options; give network.hidden")
            options = {"hidden": network.hidden, "value_hidden": network.value_hidden}
        design = design_for(name, options, make_game(self.game, self.rules))
        aids = [*agents_of(self.game).aids] if name == SCORER else []
        aid = one_of("value of network.aid", network.aid or NO_AID, [*aids, NO_AID])
        return design if aid == NO_AID else design._replace(aid=aid)

    def agents(self) -> list[str]:
        """Those that a run loads."""
        final = [self.evaluation.opponent] if self.evaluation.games else []
        return [*self.players(), *final, *self.evaluation.anchors]

    def players(self) -> list[str]:
        """The agents that have seats in the games that are learned from."""
        if self.algorithm.name in SUPERVISED:
            return list(dict.fromkeys(name for name, _ in self.teachers()))
        return [] if self.only_self_play else list(self.opponents)

    def teachers(self) -> list[tuple[str, float]]:
        """Those of a supervised algorithm, each with its weight."""
        teacher = (self.algorithm.options or {}).get("teacher")
        if teacher is None:
            return []
        if self.algorithm.name != BELIEFS:
            return [(teacher, 1.0)]
        return with_members(weighted(teacher), self.game)

    @property
    def unused_parts(self) -> tuple[str, ...]:
        return UNUSED_PARTS.get(self.algorithm.name, ())

    @property
    def has_league(self) -> bool:
        return bool(self.league.current or self.league.snapshots)

    @property
    def only_self_play(self) -> bool:
        return self.has_league and not any(self.opponents.values())

    def to_toml(self) -> str:
        values = self.model_dump(exclude={*self.unused_parts}, exclude_none=True)
        try:
            return tomli_w.dumps(values)
        except TypeError as error:
            raise InputError(f"a recipe holds only what a TOML file could: {error}") from None
