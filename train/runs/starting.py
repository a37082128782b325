"""From what a caller gives a new run to its plan: a network, weights, and agents as objects."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, warn_ignored
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.loading import build
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import SCORER, Weights
from hiddenranks.agents.networks.widening import widened
from hiddenranks.agents.saving import weights_in
from hiddenranks.agents.spec import BuiltIn, Parser, Spec, Stored, network_in
from hiddenranks.envs.adapters.protocol import can_act
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import PPO, SUPERVISED, algorithm_name
from hiddenranks.train.recipe.keys import nested
from hiddenranks.train.recipe.layers import class_section
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe

Layers: TypeAlias = Sequence[dict[str, Any]]  # changes to a recipe, each laid over those before it
_LISTED_STARTS = "<starts>"  # In a recipe, until its run has them in a file.


def plan_run(
    source: str | os.PathLike[str], changes: Layers, parser: Parser, starts: Any = None
) -> RunPlan:
    """For a recipe's name or file. `starts` are a caller's, in any form that `evaluate` takes."""
    if starts is not None:
        is_path = isinstance(starts, str | os.PathLike)
        changes = [*changes, {"starts": os.fspath(starts) if is_path else _LISTED_STARTS}]
    return plan_from(
        lambda more: load_recipe(source, [*changes, *more], parser.allow_imports), parser, starts
    )


def plan_from(load_with: Callable[[Layers], Recipe], parser: Parser, starts: Any = None) -> RunPlan:
    """`load_with` gives the recipe with more layers, by which it takes the network of `init`."""
    recipe = load_with([])
    names_its_class = recipe.network.name is not None
    init = initial_weights(recipe, parser)
    if init is not None:
        recipe = load_with([{"network": _network_of(init, recipe)}])
    design = recipe.design()
    if design.is_users:
        inherited = init.design.code if init and not names_its_class else None
        design = design._replace(code=inherited or parser.code_named(design.name))
        from hiddenranks.agents.networks.storing import require_loadable  # It loads torch.

        require_loadable(design)
    algorithm = recipe.algorithm
    plan = RunPlan(
        recipe=recipe,
        design=design,
        agents={name: parser.parse(name) for name in recipe.agents()},
        init=init,
        algorithm=parser.code_named(algorithm.name) if algorithm.is_users else None,
        starts=written_starts(recipe, recipe.starts if starts is None else starts),
    )
    if algorithm.name not in SUPERVISED and (algorithm.name != PPO or algorithm.options):
        from hiddenranks.train.algorithms.ppo.trial import try_algorithm

        try_algorithm(plan)
    return plan


def written_starts(recipe: Recipe, given: Any) -> list[dict[str, Any]]:
    """As JSON data, once they are known to fit all the recipe's variants."""
    if given is None:
        return []
    own = make_game(recipe.game, recipe.rules)
    written = FixedStarts(own, given).written_out
    for index, (game, scattered, *_) in enumerate(recipe.allotments()):
        if not scattered and game.options != own.options:
            with files.blaming(f"variants[{index}]"):
                FixedStarts(game, written)
    return written


def settings_layer(settings: object) -> dict[str, Any]:
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a recipe, not {brief(settings)}")
    return nested(settings or {})


def layers_of(
    settings: object, parser: Parser, *, network: Any = None, algorithm: Any = None, **given: Any
) -> Layers:
    """A caller's changes, with each class and object as the name that a recipe holds for it."""
    chosen = {"network": network, "algorithm": algorithm}
    classes = {part: {"class": kind} for part, kind in chosen.items() if kind is not None}
    # The classes come first too, since a new class drops the options that lie beneath it.
    layers = [classes, settings_layer(settings), given | classes]
    return [_with_names(layer, parser) for layer in layers]


def require_source_unset(settings: object) -> None:
    """For a function whose own argument says whom to learn from, and whose name says how."""
    given = settings_layer(settings).get("algorithm", {})
    if isinstance(given, Mapping | str):  # Anything else is refused when it is laid over.
        section = class_section("algorithm", given)
        named = {*section, *lower_keys(section["options"])}
        for key in sorted(named & {"class", "teacher", "records"}):
            raise InputError(f"the algorithm's {key} cannot be set here: the arguments decide it")


def warn_of_unused(settings: object, recipe: Recipe) -> None:
    """For a caller's changes to parts of the recipe that its algorithm does not read."""
    for key in settings_layer(settings):
        if key.partition(".")[0] in recipe.unused_parts:
            advice = f"{recipe.algorithm.name} does not use it; its own are algorithm.options"
            warn_ignored(f"the setting {key}", advice)


def _with_names(layer: dict[str, Any], parser: Parser) -> dict[str, Any]:
    named = functools.partial(_named, parser)
    layer = layer | {"init": named(layer.get("init"))}
    if isinstance(layer.get("opponents"), Mapping):
        layer["opponents"] = {named(agent): x for agent, x in layer["opponents"].items()}
    if isinstance(layer.get("evaluation"), Mapping):
        layer["evaluation"] = {key: named(each) for key, each in layer["evaluation"].items()}
    for part, class_name in {"network": _network_name, "algorithm": _algorithm_name}.items():
        if isinstance(layer.get(part), type):
            layer[part] = {"class": layer[part]}
        if isinstance(layer.get(part), Mapping):
            section = layer[part] = lower_keys(layer[part])
            if section.get("class") is not None:
                section["class"] = class_name(section["class"], parser)
    match layer.get("algorithm"):
        case {"options": {"teacher": Mapping() as teachers} as options}:
            by_name = {named(agent): weight for agent, weight in teachers.items()}
            layer["algorithm"]["options"] = {**options, "teacher": by_name}
        case {"options": {"teacher": teacher} as options}:
            layer["algorithm"]["options"] = {**options, "teacher": named(teacher)}
    return layer


def _network_name(kind: Any, parser: Parser) -> str:
    from hiddenranks.agents.networks.building import class_name  # It loads torch.

    name = class_name(kind)
    if isinstance(kind, type) and ":" in name:
        parser.name_for(kind)  # So that the name means this very class.
    return name


def _algorithm_name(kind: Any, parser: Parser) -> str:
    if not isinstance(kind, str | type):
        raise InputError(f"algorithm must be a subclass of PPO or its name, not {brief(kind)}")
    return algorithm_name(parser.name_for(kind))


def _named(parser: Parser, value: Any) -> Any:
    """An agent or a network that was given as an object, by a name. Any other value as it is."""
    if isinstance(value, list | tuple):
        return [_named(parser, each) for each in value]
    is_object = isinstance(value, type) or can_act(value) or network_in(value) is not None
    return parser.name_for(value) if is_object else value


def initial_weights(recipe: Recipe, parser: Parser) -> Weights | None:
    if recipe.init is None:
        return None
    weights = _weights_of(parser.parse(recipe.init), recipe)
    if not recipe.network.widen:
        return weights
    with files.blaming(f"init {recipe.init}"):
        return widened(weights, recipe.design(), recipe.seed)


def _weights_of(spec: Spec, recipe: Recipe) -> Weights:
    agent = build(spec, recipe.seed)
    if not isinstance(agent, NetworkAgent) and network_in(agent) is None:
        raise InputError(f"init {recipe.init} is not a network; imitate clones any agent into one")
    if isinstance(spec, BuiltIn | Stored):
        game = make_game(recipe.game, recipe.rules)
        agent.check_game(game)
        stored: Weights = agent.weights_for(game)
        return stored
    return weights_in(agent, recipe.game, recipe.rules, recipe.network.options)


def _network_of(init: Weights, recipe: Recipe) -> dict[str, Any]:
    """The recipe's `network` section, as these weights need it."""
    design = init.design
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
