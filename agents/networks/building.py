"""From a class's name and options to a network, and between a network and its weights."""

import torch
from gymnasium import spaces
from torch import nn

from hiddenranks._common.arrays import Tensors
from hiddenranks._common.errors import InputError, brief, one_of, whole
from hiddenranks.agents import importing
from hiddenranks.agents.networks import contract
from hiddenranks.agents.networks.cards import Cards
from hiddenranks.agents.networks.conv import Conv
from hiddenranks.agents.networks.recurrent import Recurrent
from hiddenranks.agents.networks.scorer import SCORER_OF, Scorer
from hiddenranks.agents.networks.weights import SCORERS, AnyWeights, Design, ModuleWeights, Weights
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game

BUILT_IN: dict[str, type[nn.Module]] = {
    **{name: SCORER_OF[observation] for name, observation in SCORERS.items()},
    "conv": Conv,
    "cards": Cards,
    "recurrent": Recurrent,
}
_MOST = {"width": 512, "depth": 24, "memory_size": 2048}  # A file may ask for these, untrusted.
_DESIGN = "_hiddenranks_design"  # an attribute, so that copies of a network keep it
_SHAPING = "_hiddenranks_shaping"


def name_of(network: object) -> str:
    """Of a class, or of what a user typed."""
    if isinstance(network, str):
        return network.strip() if ":" in network else one_of("network", network, BUILT_IN)
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        other = "; to start from its weights, pass it as init" * isinstance(network, nn.Module)
        raise InputError(
            f"network must be a torch.nn.Module class or its name, not {brief(network)}{other}"
        )
    ours = (name for name, each in BUILT_IN.items() if each is network)
    return next(ours, None) or importing.name_of(network)


def class_named(name: str) -> type[nn.Module]:
    """It imports the name's module: see to it that the user has allowed that."""
    if ":" not in name:
        return BUILT_IN[name_of(name)]
    found = importing.import_factory(name)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"network {name} is not a subclass of torch.nn.Module")
    return found


def build(design: Design) -> nn.Module:
    kind, game = class_named(design.name), make_game(design.game, design.rules)
    if design.name in BUILT_IN and design.name not in SCORERS:
        for key in design.options.keys() & _MOST.keys():
            whole(f"network.options.{key}", design.options[key], 1, _MOST[key])
    seen = Encoder(game, contract.observation_of(kind)).space()
    with importing.loading(f"network {design.name}"):
        network = kind(seen, spaces.Discrete(game.num_actions), **design.options)
    if contract.observation_of(network) != contract.observation_of(kind):
        raise InputError(f"network {design.name} must set `observation` on its class")
    setattr(network, _DESIGN, design)
    return network


def design_of(network: nn.Module) -> Design | None:
    """If it was built here."""
    return getattr(network, _DESIGN, None)


def rebuild(weights: AnyWeights, source: str) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # Loading must not move the user's generator.
        network = build(weights.design)
    if isinstance(weights, ModuleWeights) and weights.observation != contract.observation_of(
        network
    ):
        raise InputError(
            f"{source} was trained on {weights.observation}, and its class reads others"
        )
    load_tensors(network, weights.tensors, source)
    setattr(network, _SHAPING, weights.shaping)
    return network


def shaping_of(network: nn.Module) -> float | None:
    """If it was rebuilt from weights that say."""
    return getattr(network, _SHAPING, None)


def load_tensors(network: nn.Module, tensors: Tensors, source: str) -> None:
    try:
        network.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()})
    except (RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"the weights of {source} do not fit its class: {cause}") from None


def tensors_of(network: nn.Module) -> Tensors:
    """A copy."""
    found = {}
    for name, tensor in network.state_dict().items():
        if not isinstance(tensor, torch.Tensor):
            raise InputError(f"a network's state must be tensors, and {name} is {brief(tensor)}")
        found[name] = (
            (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy().copy()
        )
    return found


def weights_of(network: nn.Module, design: Design) -> AnyWeights:
    tensors, shaping = tensors_of(network), shaping_of(network)
    if isinstance(network, Scorer) and type(network) in SCORER_OF.values():
        return Weights(design.game, *network.sizes, tensors, network.observation, shaping)
    return ModuleWeights(design, contract.observation_of(network), tensors, shaping)


def require_fit(source: str, network: nn.Module, game: Game) -> None:
    if (design := design_of(network)) is None:
        return
    if design.game != game.name:
        raise InputError(f"the weights in {source} play {design.game}, not {game.name}")
    built_for = make_game(design.game, design.rules)
    if built_for.num_actions != game.num_actions and not getattr(network, "any_size", False):
        raise InputError(
            f"{source} was built for {_board(built_for)}, and cannot play {_board(game)}; a "
            "network that fits every board says so with any_size = True"
        )


def _board(game: Game) -> str:
    rules, shape = game.options.model_dump(), game.boxes("planes")["observation"].shape
    preset = f" of preset {rules['preset']}" if "preset" in rules else ""
    return f"the {' x '.join(map(str, shape[1:]))} board{preset}"


def new_network(design: Design, start: AnyWeights | None, source: str | None) -> nn.Module:
    """With random weights, or with those of `source`."""
    network = build(design)
    if start is not None:
        game = make_game(design.game, design.rules)
        require_fit(str(source), rebuild(start, str(source)), game)
        load_tensors(network, start.tensors, str(source))
    return network
