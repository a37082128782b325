"""What a new run is given besides its recipe's file: a network, weights and agents as objects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hiddenranks._common.errors import InputError, brief, warn_ignored
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.loading import add_to_bundle, load
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.networks.weights import SCORER, AnyWeights, Weights
from hiddenranks.agents.saving import weights_in
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.envs.adapters.user_agent import can_act
from hiddenranks.envs.registry import make_game
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe

Layers = Sequence[dict[str, Any]]


def layers_of(settings: object, network: Any, bundle: Bundle, **given: Any) -> Layers:
    """A caller's changes, with each class and object as the name that a recipe holds for it."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a recipe, not {brief(settings)}")

    def named(agent: Any) -> Any:
        is_object = can_act(agent) or hasattr(agent, "forward") or hasattr(agent, "predict")
        return bundle.name_for(agent) if is_object else agent

    layers = [
        lower_keys(settings or {}),
        given | {"network": None if network is None else {"class": network}},
    ]
    for layer in layers:
        layer["init"] = named(layer.get("init"))
        if isinstance(opponents := layer.get("opponents"), Mapping):
            layer["opponents"] = {named(agent): weight for agent, weight in opponents.items()}
        if isinstance(layer.get("evaluation"), Mapping):
            layer["evaluation"] = {
                key: list(map(named, each)) if isinstance(each, list | tuple) else named(each)
                for key, each in layer["evaluation"].items()
            }
        if isinstance(layer.get("network"), Mapping):
            section = layer["network"] = lower_keys(layer["network"])
            if section.get("class") is not None:
                from hiddenranks.agents.networks.building import name_of

                section["class"] = name_of(section["class"])
    return layers


def with_init(load_with: Callable[[Layers], Recipe], bundle: Bundle, allow_imports: bool) -> Recipe:
    """The recipe, with the network of its `init` if it has one. `load_with` adds layers."""
    recipe = load_with([])
    if (weights := initial_weights(recipe, bundle, allow_imports)) is None:
        return recipe
    design, chosen = weights.design, recipe.design()
    if recipe.network.name and chosen.name != design.name:
        raise InputError(
            f"init {recipe.init} is a network of class {design.name}, not {chosen.name}; to carry "
            "its play into another class, use imitate"
        )
    if not isinstance(weights, Weights):
        options = design.options | (recipe.network.options or {})
        return load_with([{"network": {"class": design.name, "options": options}}])
    if chosen.options not in (design.options, load_recipe(recipe.game, [], False).design().options):
        warn_ignored("network.hidden", f"the layers are those of init, {design.options}")
    named = {} if design.name == SCORER else {"class": design.name}
    return load_with([{"network": design.options | named}])


def initial_weights(recipe: Recipe, bundle: Bundle, allow_imports: bool) -> AnyWeights | None:
    if recipe.init is None:
        return None
    if recipe.init in bundle.objects:
        return weights_in(
            bundle.objects[recipe.init], recipe.game, recipe.rules, recipe.network.options
        )
    add_to_bundle(recipe.init, bundle, allow_imports)
    with bundle.unpacked():
        agent = load(recipe.init)
        if not isinstance(agent, NeuralAgent):
            raise InputError(
                f"init {recipe.init} is not a network; imitate clones any agent into one"
            )
        if source_of(recipe.init).kind is Kind.IMPORT:
            return weights_in(agent, recipe.game, recipe.rules, recipe.network.options)
        game = make_game(recipe.game, recipe.rules)
        agent._check(game)
        return agent._weights_for(game)
