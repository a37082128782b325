"""From a design to a torch network, and between a network and its tensors."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from gymnasium import spaces
from torch import nn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import AgentError, InputError, brief, one_of, whole
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents.code import Code, refusing
from hiddenranks.agents.networks import contract, probe
from hiddenranks.agents.networks.cards import Cards
from hiddenranks.agents.networks.conv import Conv
from hiddenranks.agents.networks.recurrent import Recurrent
from hiddenranks.agents.networks.relational.network import Relational
from hiddenranks.agents.networks.scorer import SCORER_OF, ScorerForEachGame
from hiddenranks.agents.networks.weights import SCORERS, Design, Reward, Weights
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game

BUILT_IN: dict[str, type[nn.Module]] = {
    **{name: SCORER_OF[observation] for name, observation in SCORERS.items()},
    "relational": Relational,
    "conv": Conv,
    "cards": Cards,
    "recurrent": Recurrent,
}
_MOST = {"width": 512, "depth": 24, "memory_size": 2048}  # A file may ask for these, untrusted.
_ORIGIN = "_hiddenranks_origin"  # an attribute, so that copies of a network keep it
_COMPILED = "_orig_mod"  # under which `torch.compile` keeps the network that it wraps


class Origin(NamedTuple):
    """What is known of a network that was built here."""

    design: Design
    reward: Reward = Reward()


def class_name(network: object) -> str:
    """Of a class, or of what a user typed."""
    if isinstance(network, str):
        return network.strip() if ":" in network else one_of("network", network, BUILT_IN)
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        problem = f"network must be a torch.nn.Module class or its name, not {brief(network)}"
        if isinstance(network, nn.Module):
            problem += "; to start from its weights, pass it as init"
        raise InputError(problem)
    ours = (name for name, each in BUILT_IN.items() if each is network)
    return next(ours, None) or Code.of(network).name


def unwrapped(network: nn.Module) -> nn.Module:
    """Without the wrappers of `torch.compile` and of data parallelism."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    inner = dict(network.named_children()).get(_COMPILED)
    return network if inner is None else unwrapped(inner)


def origin_of(network: nn.Module, game: str | None = None) -> Origin | None:
    """A shipped agent's module has one for each `game`."""
    if isinstance(network, ScorerForEachGame) and game is not None and game in network:
        network = network[game]
    return getattr(network, _ORIGIN, None)


def build(design: Design) -> nn.Module:
    """With random weights."""
    return _build(design, next(_classes_for(design)))


def _classes_for(design: Design) -> Iterator[type[nn.Module]]:
    """Those that go by its class's name, the likeliest first."""
    if not design.is_users:
        yield BUILT_IN[class_name(design.name)]
        return
    assert design.code is not None, "only a design that is trusted is built"
    for found in design.code.definitions():
        if not (isinstance(found, type) and issubclass(found, nn.Module)):
            raise InputError(f"network {design.name} is not a subclass of torch.nn.Module")
        yield found


def _build(design: Design, kind: type[nn.Module]) -> nn.Module:
    game = make_game(design.game, design.rules)
    if not design.is_users and not design.is_scorer:
        for key in design.options.keys() & _MOST.keys():
            whole(f"network.options.{key}", design.options[key], 1, _MOST[key])
    seen = Encoder(game, contract.observation_of(kind)).space()
    with refusing(f"network {design.name}"):
        network = kind(seen, spaces.Discrete(game.num_actions), **design.options)
    if contract.observation_of(network) != contract.observation_of(kind):
        raise InputError(f"network {design.name} must set `observation` on its class")
    setattr(network, _ORIGIN, Origin(design))
    return network


def rebuild(weights: Weights, source: str) -> nn.Module:
    """The network that these weights were stored from, in evaluation mode. Any other is refused."""
    refusals = []
    try:
        for kind in _classes_for(weights.design):
            try:
                return _rebuild(weights, kind, source)
            except InputError as error:
                refusals.append(error)
    except InputError as error:  # No further class of that name could be found.
        refusals.append(error)
    raise refusals[0]


def _rebuild(weights: Weights, kind: type[nn.Module], source: str) -> nn.Module:
    with seeded_globals(0):  # Loading must not move the user's generators.
        network = _build(weights.design, kind).eval()
    if weights.observation != contract.observation_of(network):
        raise InputError(
            f"{source} was trained on {weights.observation}, and its class reads others"
        )
    load_tensors(network, weights.tensors, source)
    if weights.probe is not None:
        _require_same_outputs(network, weights, weights.probe, source)
    setattr(network, _ORIGIN, Origin(weights.design, weights.reward))
    return network


def _require_same_outputs(
    network: nn.Module, weights: Weights, stored: list[float], source: str
) -> None:
    problem = f"the class {weights.design.name} has changed since {source} was saved"
    try:
        now = probe.probe(network, weights.design)
    except AgentError as error:
        raise InputError(f"{problem}: {error}") from None
    if not probe.agree(now, stored, probe.OTHER_MACHINE):
        raise InputError(
            f"{problem}: the same weights now give other outputs. Restore the class as it was"
        )


def load_tensors(network: nn.Module, tensors: Tensors, source: str) -> None:
    own = {_plain(name): name for name in network.state_dict()}
    state = {own.get(_plain(name), name): torch.tensor(each) for name, each in tensors.items()}
    try:
        network.load_state_dict(state)
    except (RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"the weights of {source} do not fit its class: {cause}") from None


def _plain(name: str) -> str:
    """A tensor's name as it would be if no part of its network were compiled."""
    return name.replace(f"{_COMPILED}.", "")


def tensors_of(network: nn.Module) -> Tensors:
    """A copy."""
    found = {}
    for name, tensor in network.state_dict().items():
        if not isinstance(tensor, torch.Tensor):
            raise InputError(f"a network's state must be tensors, and {name} is {brief(tensor)}")
        found[name] = as_array(tensor).copy()
    return found


def as_array(tensor: torch.Tensor) -> Array:
    """In its own type, unless NumPy has no such."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy()


def require_fit(source: str, network: nn.Module, game: Game) -> None:
    origin = origin_of(network)
    if origin is None:
        return
    if origin.design.game != game.name:
        raise InputError(f"the weights in {source} play {origin.design.game}, not {game.name}")
    built_for = make_game(game.name, origin.design.rules)
    if built_for.num_actions != game.num_actions and not getattr(network, "any_size", False):
        raise InputError(
            f"{source} was built for {_board(built_for)}, and cannot play {_board(game)}; a "
            "network that fits every board says so with any_size = True"
        )


def _board(game: Game) -> str:
    rules = game.options.model_dump()
    shape = game.boxes("planes")["observation"].shape
    preset = f" of preset {rules['preset']}" if "preset" in rules else ""
    return f"the {' x '.join(map(str, shape[1:]))} board{preset}"


def new_network(design: Design, start: Weights | None, source: str | None) -> nn.Module:
    """With random weights, or with those of `source`."""
    network = build(design)
    if start is not None:
        game = make_game(design.game, design.rules)
        require_fit(str(source), rebuild(start, str(source)), game)
        load_tensors(network, start.tensors, str(source))
    return network
