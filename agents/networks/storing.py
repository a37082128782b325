"""From a torch network to weights that are sure to load again, and then to play the same."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from hiddenranks._common.errors import AgentError, InputError
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents.code import Code
from hiddenranks.agents.networks import building, contract, probe, runner
from hiddenranks.agents.networks.sb3 import SB3Network
from hiddenranks.agents.networks.scorer import Scorer, ScorerForEachGame
from hiddenranks.agents.networks.weights import (
    Design,
    Reward,
    Weights,
    checked,
    design_for,
    require_storable,
)
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.registry import GAMES, game_name, make_game


def weights_of(
    network: nn.Module,
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Weights:
    """What is not given is as it was when the network was built here, or else the default."""
    network = building.unwrapped(network)
    if isinstance(network, SB3Network):
        raise InputError("of SB3's policies only a ScoringPolicy has weights that we can store")
    if isinstance(network, ScorerForEachGame):
        if game is None:
            raise InputError("this agent has a network for each game: say which with game=")
        network = network[game_name(game)]
    origin = building.origin_of(network)
    if game is None and origin is None:
        return _for_any_game(network, rules, options)

    if origin is None or game_name(game or origin.design.game) != origin.design.game:
        origin = building.Origin(_design_of(network, game or "", rules))
    design = origin.design
    made = make_game(design.game, design.rules if rules is None else rules)
    if design.is_scorer:  # It knows its own sizes.
        assert isinstance(network, Scorer)
        options = dict(zip(("hidden", "value_hidden"), network.sizes, strict=True))
    elif options is None:
        options = design.options
    given = design_for(design.name, options, made)
    design = design._replace(options=given.options, rules=given.rules)

    runner.try_out(network, made, Encoder(made, contract.observation_of(network)))
    weights = checked(snapshot(network, design, origin.reward))
    try:
        _require_faithful(weights, network)
    except InputError as error:
        raise InputError(f"{error}. Give the rules and options that it was built with") from None
    return with_probe(weights)


def snapshot(network: nn.Module, design: Design, reward: Reward) -> Weights:
    """A copy of its weights as they stand, unchecked."""
    return Weights(design, contract.observation_of(network), building.tensors_of(network), reward)


def with_probe(weights: Weights) -> Weights:
    """Ready for a file. A user's class may change, so its outputs are kept too."""
    if not weights.design.is_users:
        return weights
    loaded = building.rebuild(weights._replace(probe=None), "this network")
    return weights._replace(probe=probe.repeatable_probe(loaded, weights.design))


def require_loadable(design: Design) -> None:
    """Before a user's class is trained: refuse one whose run could not be loaded as it played."""
    game = make_game(design.game, design.rules)
    with seeded_globals(1):  # Not the seed that loading builds it with.
        network = building.build(design)
        runner.try_out(network, game, Encoder(game, contract.observation_of(network)))
    weights = snapshot(network, design, Reward())
    require_storable(sum(each.nbytes for each in weights.tensors.values()))
    _require_faithful(weights, network)
    if not text_gives(weights, network):
        raise InputError(
            f"the class {design.name} is not what its file now defines, so its run could not be "
            "loaded again; reload the module, and take the class from it anew"
        )


def text_gives(weights: Weights, network: nn.Module) -> bool:
    """Whether the text of a user's class, which may be newer than its import, is this network's."""
    code = weights.design.code
    if code is None or not code.may_differ_from_text:
        return True
    try:
        from_text = dataclasses.replace(code, given=code.from_text())
        _require_faithful(weights._replace(design=weights.design._replace(code=from_text)), network)
    except (InputError, AgentError):
        return False
    return True


def _require_faithful(weights: Weights, network: nn.Module) -> None:
    """Refuse weights that, once loaded, would not play as the network that they came from."""
    loaded = building.rebuild(weights._replace(probe=None), "this network")
    tensors = [each for each in network.state_dict().values() if each.is_floating_point()]
    exact = all(each.dtype == torch.float32 and runner.is_host(each.device) for each in tensors)
    tolerance = probe.SAME_MACHINE if exact else probe.OTHER_PRECISION
    wanted = probe.repeatable_probe(network, weights.design)
    if wanted and not probe.agree(wanted, probe.probe(loaded, weights.design), tolerance):
        raise InputError(
            f"network {weights.design.name} would play otherwise once loaded: built again with "
            f"options {weights.design.options} and given its state_dict, it has other outputs"
        )


def _design_of(network: nn.Module, game: str, rules: Mapping[str, Any] | None) -> Design:
    """Of a network that its user built."""
    design = design_for(building.class_name(type(network)), {}, make_game(game, rules))
    return design._replace(code=Code.of(type(network))) if design.is_users else design


def _for_any_game(network: nn.Module, rules: Any, options: Any) -> Weights:
    refusals = []
    for game in GAMES:
        try:
            return weights_of(network, game, rules, options)
        except InputError as error:
            refusals.append(f"For {game}: {error}.")
    raise InputError(" ".join(["this network fits no game as it is; name one.", *refusals]))
