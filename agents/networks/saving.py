"""A user's network, as weights that are sure to load again."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks import building, contract, runner
from hiddenranks.agents.networks.sb3 import SB3Network
from hiddenranks.agents.networks.scorer import ScorerForEachGame
from hiddenranks.agents.networks.weights import AnyWeights, Weights, checked, design_for
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.registry import GAMES, game_name, make_game


def portable_weights(
    network: nn.Module,
    game: str | None,
    rules: Mapping[str, Any] | None,
    options: Mapping[str, Any] | None,
) -> AnyWeights:
    """What is not given is as it was when the network was built here, or else the default."""
    if isinstance(network, SB3Network):
        raise InputError("of SB3's policies only a ScoringPolicy has weights that we can store")
    if isinstance(network, ScorerForEachGame):
        if game is None:
            raise InputError("this agent has a network for each game: say which with game=")
        network = network[game_name(game)]
    known = building.design_of(network)
    if game is None and known is None:
        return _for_any_game(network, rules, options)
    if known and game_name(game or known.game) == known.game:
        game, rules = known.game, known.rules if rules is None else rules
        options = known.options if options is None else options
    made = make_game(game or "", rules)
    design = design_for(building.name_of(type(network)), options or {}, made)
    runner.try_out(network, made, Encoder(made, contract.observation_of(network)))
    weights = checked(building.weights_of(network, design))
    if not isinstance(weights, Weights):
        try:
            building.rebuild(weights, "this network")
        except InputError as error:
            raise InputError(
                f"{error}. Give the rules and options that it was built with"
            ) from None
    return weights


def _for_any_game(network: nn.Module, rules: Any, options: Any) -> AnyWeights:
    refusals = []
    for game in GAMES:
        try:
            return portable_weights(network, game, rules, options)
        except InputError as error:
            refusals.append(f"For {game}: {error}.")
    raise InputError(" ".join(["this network fits no game as it is; name one.", *refusals]))
