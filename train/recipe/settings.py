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
    hidden: LayerSizes = Field(description="The widths of the scorer's layers for the policy.")
    value_hidden: LayerSizes = Field(description="The widths of the scorer's layers for the value.")
    options: dict[str, Any] | None = Field(
        default=None,
        description="The keywords that the network's class is given. The scorer takes none. "
        "Default: the class's own.",
    )
    critic: Literal["state"] | None = Field(
        default=None,
        description="With `state`, the advantages come from a separate, central critic that sees "
        "the whole state, secrets included. The policy never sees that state. "
        "Default: no central critic.",
    )
    aid: str | None = Field(
        default=None,
        description="The scorer's aid, which helps it under rules that it did not learn: "
        "`own_referee` in Republic, `no_idle_draws` in Junqi, or `none`. Default: "
        "that of `init`. A new scorer for Republic has `own_referee`, unless it trains under "
        "`challenges`, and one for Junqi has none.",
    )
    widen: bool | None = Field(
        default=None,
        description="A scorer that starts from `init` grows to this recipe's class and widths, "
        "and begins with the same policy and values. Default: `false`.",
    )

    @property
    def name(self) -> str | None:
        """The key `class`, which is one of Python's own words."""
        name: str | None = getattr(self, "class")
        return name


class _AlgorithmSettings(Settings):
    options: dict[str, Any] | None = Field(
        default=None,
        description="The keywords that the algorithm's class is given, or the options of "
        "`imitation` or `beliefs`. Default: the algorithm's own.",
    )

    @property
    def name(self) -> str:
        """The key `class`."""
        name: str = getattr(self, "class")
        return name

    @property
    def is_users(self) -> bool:
        return ":" in self.name


_NETWORK_CLASS = Field(
    default=None,
    description="The network's class: `scorer`, `scorer_v1`, `scorer_v2`, `relational`, "
    "`conv`, `cards`, `recurrent`, or your own as `my_module:MyNet`. Default: "
    'that of `init`, or else `"scorer"`.',
)
_ALGORITHM_CLASS = Field(
    default=PPO,
    description="The algorithm: `ppo`, `mmd` (magnetic mirror descent), `imitation`, "
    "`beliefs`, or your own as `my_module:MyAlgorithm`.",
)

if TYPE_CHECKING:
    NetworkSettings = _NetworkSettings
    AlgorithmSettings = _AlgorithmSettings
else:
    NetworkSettings = create_model(
        "NetworkSettings", __base__=_NetworkSettings, **{"class": (str | None, _NETWORK_CLASS)}
    )
    AlgorithmSettings = create_model(
        "AlgorithmSettings",
        __base__=_AlgorithmSettings,
        **{"class": (Annotated[str, AfterValidator(algorithm_name)], _ALGORITHM_CLASS)},
    )


class PPOSettings(Settings):
    envs: int = Field(
        ge=1,
        le=16_384,
        description="The number of games that are played at once, by all workers together.",
    )
    rollout_steps: int = Field(
        ge=1,
        le=16_384,
        description="The steps that each of those games adds to a rollout. Its product with "
        "`ppo.envs` must be from 2 to 1,048,576.",
    )
    batch_size: int = Field(ge=2, le=65_536, description="The number of decisions in a minibatch.")
    epochs: int = Field(ge=1, le=100, description="The number of passes over each rollout.")
    learning_rate: float = Field(
        gt=0, le=1, description="The learning rate at the start of the budget."
    )
    final_learning_rate: float = Field(
        ge=0,
        le=1,
        description="The learning rate at the end of the budget. The schedule between the two is "
        "linear.",
    )
    entropy: float = Field(
        ge=0, le=10, description="The coefficient of the entropy bonus at the start of the budget."
    )
    final_entropy: float = Field(
        ge=0,
        le=10,
        description="The coefficient of the entropy bonus at the end of the budget. The schedule "
        "between the two is linear.",
    )
    gamma: float = Field(ge=0, le=1, description="The discount factor.")
    gae_lambda: float = Field(ge=0, le=1, description="The λ of generalised advantage estimation.")
    clip: float = Field(gt=0, le=10, description="The clipping range of PPO's probability ratio.")
    value_weight: float = Field(ge=0, le=100, description="The weight of the value loss.")
    max_grad_norm: float = Field(
        gt=0, le=1000, description="A gradient with a larger norm is scaled down to this one."
    )
    shaping: float = Field(
        ge=0,
        le=10,
        description="The reward for each chip (Republic) or piece (Junqi) of lead that the "
        "learner gains. 0 turns shaping off.",
    )
    result_weight: float = Field(
        default=1.0,
        ge=0,
        le=100,
        description="The reward's weight on the game's result. 0 leaves the result out.",
    )
    kl: float = Field(
        ge=0,
        le=100,
        description="The coefficient of the reference KL, a penalty on the divergence from a "
        "frozen copy of the policy. The copy is renewed every `league.snapshot_every` "
        "steps.",
    )
    negligible: float = Field(
        ge=0,
        le=0.1,
        description="The scorer's update leaves out actions that are less likely than this, since "
        "they would cost time and add almost no gradient. 0 keeps them all.",
    )
    optimizer: Literal["adam", "soap"] | None = Field(
        default=None,
        description="The optimiser. SOAP is Adam along the axes on which a layer's gradients vary "
        '(Vyas and others, 2024). Default: `"adam"`.',
    )
    value_lambda: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The λ for the values' targets, where it should differ from that for the "
        "advantages. Default: the same as `ppo.gae_lambda`.",
    )
    undo_penalty: float | None = Field(
        default=None,
        ge=0,
        le=10,
        description="In Junqi, the reward lost for a move that is no attack and takes back the "
        "seat's last move. Default: `0`.",
    )
    advantage_filter: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The share of each minibatch that the policy learns from. It keeps the "
        "decisions with the largest advantages, good or bad, and the entropy bonuses "
        "reach only those. The values learn from all. Default: `1`.",
    )
    phase_entropy: dict[str, Annotated[float, Field(ge=0, le=10)]] | None = Field(
        default=None,
        description="A further entropy bonus, which stays constant, for the decisions of the "
        "phases that it names. `{ place = 0.3 }` keeps Junqi's set-ups varied without "
        "blurring its moves. `env.game.phase_names` lists the phases. Default: none.",
    )

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if not 2 <= (samples := self.envs * self.rollout_steps) <= _MOST_SAMPLES:
            raise InputError(
                f"envs x rollout_steps must be from 2 to {_MOST_SAMPLES}, not {samples}"
            )
        return self


class LeagueSettings(Settings):
    current: float = Field(
        ge=0,
        le=1e6,
        description="The relative probability that another seat draws the current policy, on the "
        "same scale as `[opponents]`.",
    )
    snapshots: float = Field(
        ge=0,
        le=1e6,
        description="The relative probability that another seat draws a snapshot, which is a "
        "frozen copy of an earlier policy. The scale is the same.",
    )
    alike: float = Field(
        ge=0,
        le=1,
        description="The probability that one drawn opponent fills all the other seats. Facing a "
        "single style teaches the learner to recognise it.",
    )
    size: int = Field(
        ge=1,
        le=200,
        description="The number of snapshots that are kept. A new one replaces the one that beats "
        "the learner least.",
    )
    snapshot_every: int = Field(
        ge=1,
        le=10**15,
        description="The steps between snapshots. Each new snapshot also becomes the reference "
        "policy for `ppo.kl`.",
    )
    all_seats: bool | None = Field(
        default=None,
        description="The run learns from every seat that the current policy plays, and not only "
        "from one. It needs `league.current` above 0. Default: `false`.",
    )
    final_current: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        description="What `league.current`, which must be above 0, has become by the end of the "
        "budget. It changes by a steady factor, so a run can begin among scripts and "
        "end in self-play. Default: the same as `league.current`.",
    )

    @model_validator(mode="after")
    def _meets_itself(self) -> Self:
        if self.all_seats and not self.current:
            raise InputError("all_seats needs league.current above 0: it learns from those seats")
        if self.final_current and not self.current:
            raise InputError("final_current needs league.current above 0, where it starts from")
        return self


class Variant(Settings):
    weight: float = Field(
        default=1.0, gt=0, le=1e6, description="The variant's relative share of `ppo.envs`."
    )
    rules: dict[str, Any] = Field(
        default_factory=dict,
        description="Rule options that override `[rules]` in the variant's games.",
    )
    scattered: bool = Field(
        default=False,
        description="In Junqi, the games start from random positions, so that a piece's starting "
        "post says nothing about its kind (J4).",
    )
    league_scale: float | None = Field(
        default=None,
        gt=0,
        le=1000,
        description="A factor on `league.current` and `league.snapshots` for this variant, so "
        "that its games meet `[opponents]` more often or less. Default: `1`.",
    )


class EvaluationSettings(Settings):
    opponent: str = Field(description="The opponent in the final evaluation.")
    games: int = Field(
        ge=0, le=MOST_GAMES, description="The number of games in the final evaluation. 0 skips it."
    )
    anchors: list[str] = Field(
        max_length=20,
        description="The anchors, which are fixed opponents that the run is evaluated against as "
        "it trains, always on the same deals.",
    )
    anchor_games: int = Field(
        ge=1,
        le=100_000,
        description="The number of games against each anchor in one such evaluation.",
    )
    anchor_every: int = Field(
        ge=1, le=10**15, description="The steps between evaluations against the anchors."
    )
    nash_conv: bool | None = Field(
        default=None,
        description="In a game that is small enough to solve, the run also logs the exact "
        "`nash_conv` every `evaluation.anchor_every` steps. Default: `false`.",
    )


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
    format: int = Field(description="The version of the recipe format, which must be 1.")
    game: str = Field(description="The game, `republic` or `junqi`.")
    seed: int = Field(
        ge=0,
        le=2**63 - 1,
        description="The seed, which decides the deals, the network's initial weights and all "
        "sampling.",
    )
    checkpoints: int = Field(
        ge=0,
        le=1000,
        description="The number of copies of the network to keep in `checkpoints/`, evenly spaced "
        "over the budget.",
    )
    minutes: float | None = Field(
        default=None,
        gt=0,
        le=1_000_000,
        description="The budget as a time. It is rounded up to whole rollouts, and start-up is "
        "not counted.",
    )
    steps: int | None = Field(
        default=None,
        ge=1,
        le=10**15,
        description="The budget as a number of the learner's decisions, rounded up to whole "
        "rollouts. Give it in place of `minutes` to make a run repeatable. Default: "
        "none.",
    )
    device: str = Field(
        description="Where the run learns: `cpu`, a card such as `cuda`, `cuda:1` or `mps`, or "
        "`auto`, which picks a working CUDA card if there is one but leaves the "
        "scorer on the processor."
    )
    threads: int = Field(
        ge=1,
        le=256,
        description="The number of torch threads. Prefer `workers`: with more than one thread the "
        "scorer loses its compiled update, and any network is very slow while other "
        "work keeps a core busy.",
    )
    workers: int | None = Field(
        default=None,
        ge=1,
        le=MOST_WORKERS,
        description="The number of processes that share the training. Several workers need at "
        "least twice as many `ppo.envs`. Default: `1`.",
    )
    init: str | None = Field(
        default=None,
        description="A network whose weights the run starts from, with that network's class and "
        "sizes. The optimiser starts afresh. Default: random weights.",
    )
    starts: str | None = Field(
        default=None,
        description="A file or folder of fixed starts, of which each training game draws one. "
        "`train(starts=...)` also takes a list. The starts must fit every variant "
        "that is not `scattered`. Evaluations still use fresh deals. Default: fresh "
        "deals.",
    )
    rules: dict[str, Any] = Field(
        description="The game's rule options. Default: the standard rules."
    )
    opponents: dict[str, float] = Field(
        description="The agents to train against, each with its relative probability of being "
        "drawn for a seat. Your table replaces the default mix. `varied` stands for a "
        'whole population, and `opponents = "NAME"` for a table of one.'
    )
    algorithm: AlgorithmSettings = Field(description="The learning rule.")
    network: NetworkSettings = Field(description="The network that learns.")
    ppo: PPOSettings = Field(
        description="The rollouts, the reward and the update, for PPO and every algorithm built "
        "on it."
    )
    league: LeagueSettings = Field(
        description="Prioritised fictitious self-play. A recipe is a league when `league.current` "
        "or `league.snapshots` is above 0, and with an empty `[opponents]` it is "
        "pure self-play."
    )
    evaluation: EvaluationSettings = Field(
        description="How the run is evaluated, as it trains and when it ends."
    )
    variants: list[Variant] = Field(
        default_factory=list,
        max_length=64,
        description="Sets of rules that are trained on at the same time.",
    )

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
        if name != SCORER and network.aid and folded(network.aid) != NO_AID:
            raise InputError(f"network.aid is only for the class {SCORER}; remove it for {name}")
        aids = agents_of(self.game).aids
        aid = one_of("value of network.aid", network.aid or self._usual_aid(), [*aids, NO_AID])
        return design if aid == NO_AID else design._replace(aid=aid)

    def _usual_aid(self) -> str:
        """For a new scorer, unless it would change a game that the run is to learn from."""
        offer = agents_of(self.game)
        if offer.usual_aid is None or self._network_name != SCORER or self.init is not None:
            return NO_AID
        aid_in = offer.aids[offer.usual_aid]
        meets_its_rule = any(aid_in(allotment.game) for allotment in self.allotments())
        return NO_AID if meets_its_rule else offer.usual_aid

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
