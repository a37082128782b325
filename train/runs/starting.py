"""From what a caller gives a new run to its plan: a network, weights, and agents as objects."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from hiddenranks._common.errors import InputError, brief, warn_ignored
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.loading import build
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import SCORER, Weights
from hiddenranks.agents.saving import weights_in
from hiddenranks.agents.spec import BuiltIn, Parser, Stored, network_in
from hiddenranks.envs.adapters.protocol import can_act
from hiddenranks.envs.registry import make_game
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe

Layers: TypeAlias = Sequence[dict[str, Any]]  # changes to a recipe, each laid over those before it


def plan_run(
    source: str | os.PathLike[str], changes: Layers, parser: Parser, *, opponents: bool = True
) -> RunPlan:
    """For a recipe's name or file. Without `opponents`, the agents that it names are not sought."""
    return plan_from(
        lambda more: load_recipe(source, [*changes, *more], parser.allow_imports),
        parser,
        opponents=opponents,
    )


def plan_from(
    load_with: Callable[[Layers], Recipe], parser: Parser, *, opponents: bool = True
) -> RunPlan:
    """`load_with` gives the recipe with more layers, by which it takes the network of `init`."""
    recipe = load_with([])
    names_its_class = recipe.network.name is not None
    start = initial_weights(recipe, parser)
    if start is not None:
        recipe = load_with([{"network": _network_of(start, recipe)}])
    design = recipe.design()
    if design.is_users:
        inherited = start.design.code if start and not names_its_class else None
        design = design._replace(code=inherited or parser.code_named(design.name))
        from hiddenranks.agents.networks.storing import require_loadable  # It loads torch.

        require_loadable(design)
    agents = {name: parser.parse(name) for name in recipe.agents() if opponents}
    return RunPlan(recipe, design, agents, start)


def layers_of(settings: object, network: Any, parser: Parser, **given: Any) -> Layers:
    """A caller's changes, with each class and object as the name that a recipe holds for it."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a recipe, not {brief(settings)}")
    named = functools.partial(_named, parser)
    layers = [
        lower_keys(settings or {}),
        given | {"network": None if network is None else {"class": network}},
    ]
    for layer in layers:
        layer["init"] = named(layer.get("init"))
        if isinstance(layer.get("opponents"), Mapping):
            layer["opponents"] = {named(agent): x for agent, x in layer["opponents"].items()}
        if isinstance(layer.get("evaluation"), Mapping):
            layer["evaluation"] = {key: named(each) for key, each in layer["evaluation"].items()}
        if isinstance(layer.get("network"), Mapping):
            section = layer["network"] = lower_keys(layer["network"])
            if section.get("class") is not None:
                from hiddenranks.agents.networks.building import class_name

                kind = section["class"]
                section["class"] = class_name(kind)
                if isinstance(kind, type) and ":" in section["class"]:
                    parser.name_for(kind)  # So that the name means this very class.
    return layers


def _named(parser: Parser, value: Any) -> Any:
    """An agent or a network that was given as an object, by a name. Any other value as it is."""
    if isinstance(value, list | tuple):
        return [_named(parser, each) for each in value]
    is_object = isinstance(value, type) or can_act(value) or network_in(value) is not None
    return parser.name_for(value) if is_object else value


def initial_weights(recipe: Recipe, parser: Parser) -> Weights | None:
    if recipe.init is None:
        return None
    spec = parser.parse(recipe.init)
    agent = build(spec, recipe.seed)
    if not isinstance(agent, NetworkAgent) and network_in(agent) is None:
        raise InputError(f"init {recipe.init} is not a network; imitate clones any agent into one")
    if isinstance(spec, BuiltIn | Stored):
        game = make_game(recipe.game, recipe.rules)
        agent.check_game(game)
        stored: Weights = agent.weights_for(game)
        return stored
    return weights_in(agent, recipe.game, recipe.rules, recipe.network.options)


def _network_of(start: Weights, recipe: Recipe) -> dict[str, Any]:
    """The recipe's `network` section, as these weights need it."""
    design = start.design
    chosen = recipe.design()
    if recipe.network.name and chosen.name != design.name:
        raise InputError(
            f"init {recipe.init} is a network of class {design.name}, not {chosen.name}; to carry "
            "its play into another class, use imitate"
        )
    if not design.is_scorer:
        return {"class": design.name, "options": design.options | (recipe.network.options or {})}
    usual = load_recipe(recipe.game, [], False).design()
    if chosen.options not in (design.options, usual.options):
        warn_ignored("network.hidden", f"the layers are those of init, {design.options}")
    section = design.options | {"aid": recipe.network.aid or design.aid}
    return section if design.name == SCORER else section | {"class": design.name}
