"""Storing a network as a file that is an agent."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks.agents.loading import network_in
from hiddenranks.agents.neural.agent import NeuralAgent
from hiddenranks.agents.neural.weights import WEIGHTS_FILE, AnyWeights, pack_weights, read_weights


def save(
    network: Any,
    path: str | os.PathLike[str],
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Path:
    """Write a network's weights, with its class's name. Returns the file, which `load` takes.

    A network that came from `agent.network()` needs none of the last three arguments.

    Args:
        network: A torch network, an agent that has one, or an SB3 model with a `ScoringPolicy`.
        path: A file, or a folder that exists. Only another weights file may be replaced.
        game: The game's name. By default, the one that the network fits.
        rules: Those whose spaces it was built for.
        options: The keywords that its class was given, as JSON data.

    Example:
        agents.save(network, "mine.safetensors", game="junqi", options={"width": 128})
    """
    weights = weights_in(network, game, rules, options)
    write_weights(file := destination(path), weights)
    return file


def destination(path: str | os.PathLike[str]) -> Path:
    file = user_path(path)
    file = file / WEIGHTS_FILE if file.is_dir() else file
    if file.exists() and file.stat().st_size:
        with files.blaming("only a weights file may be replaced"):
            read_weights(file)
    return file


def write_weights(file: Path, weights: AnyWeights) -> None:
    data = pack_weights(weights)
    file.parent.mkdir(parents=True, exist_ok=True)
    files.write(file, data)


def weights_in(network: Any, game: str | None, rules: Any, options: Any) -> AnyWeights:
    module = network.network() if isinstance(network, NeuralAgent) else network_in(network)
    torch = sys.modules.get("torch")
    if module is None and torch and isinstance(network, torch.nn.Module):  # It has an `act` too.
        module = network
    if module is None:
        raise InputError(f"only a network has weights, not {brief(network)}")
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dict, not {brief(options)}")
    from hiddenranks.agents.networks.saving import portable_weights

    return portable_weights(module, game, rules, options)
