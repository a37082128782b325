"""What a game supplies, so that the package can offer agents for it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import AgentLoops
from hiddenranks.agents.search.evaluator import Evaluator
from hiddenranks.agents.search.secrets import Secrets
from hiddenranks.agents.search.tuning import SearchDefaults
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import Record


class Script(NamedTuple):
    """One kernel plays all of a game's scripted agents. A style is what tells them apart.

    A style with a field `in_sequence` has it set when its seat's next decision, if that comes at
    once, will also be its own, so that it may keep notes from one to the next.
    """

    style: type[Record]
    styles: Mapping[str, Mapping[str, float]]  # by the agent's name; other fields are zero
    choose: Callable[[Any, Any, Any, Array, int], int]  # (style, public, me, legal, key)


class Aid(NamedTuple):
    """Help for a network under rules that it did not learn: it is shown a game that it did."""

    loops: AgentLoops  # of the scorer, with the disguise
    disguise: Callable[[Array], None]  # changes states in place, and may narrow their legal actions


class Populations(NamedTuple):
    """A game's rivals, for the protocols and for training."""

    file: Path  # which lists them
    networks: Path  # the folder of those that are networks
    # The agents' classes, by `kind`. Each takes a name, a style and a seed.
    kinds: Callable[[], Mapping[str, Callable[[str, Mapping[str, Any], int], Any]]]


class ExploiterRecipes(NamedTuple):
    """What suits random weights would undo what a network has learned."""

    from_scratch: Path
    from_weights: Path


class GameAgents(NamedTuple):
    """A game's built-in agents, and the recipes that train new ones. It may lack any of them.

    The parts that are functions import their kernels only when they are first wanted.
    """

    script: Script | None = None
    evaluator: Callable[[], Evaluator] | None = None  # for `search`
    secrets: Callable[[], Secrets] | None = None  # for learned beliefs
    search: SearchDefaults = SearchDefaults.parse({})
    recipe: Path | None = None  # the default, over which every other is laid
    exploiter_recipes: ExploiterRecipes | None = None
    networks: Mapping[str, Path] = {}  # the shipped ones, by name
    populations: Populations | None = None
    beliefs: Path | None = None
    solutions: tuple[Path, ...] = ()  # the tables of `nash`
    # By the name that weights give. Each returns None under rules that need no help.
    aids: Mapping[str, Callable[[Game], Aid | None]] = {}
    usual_aid: str | None = None  # that of a new scorer which never trains under its rule
