"""Storing a network as a file that is an agent."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files, outputs
from hiddenranks._common.errors import InputError, brief, notify, user_path
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.milestones import steps_of
from hiddenranks.agents.networks.weights import (
    TABLE,
    WEIGHTS_FILE,
    Design,
    Weights,
    pack_weights,
    read_weights,
)
from hiddenranks.agents.spec import network_in


def save(
    network: Any,
    path: str | os.PathLike[str],
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Path:
    """Write a network's weights to a file, with the name of its class.

    The file is refused if it would play differently from the network. A network that came from
    `agent.network()` needs none of the last three arguments.

    Args:
        network: A torch network, compiled or not, an agent that has one, or an SB3 model with a
            `ScoringPolicy`.
        path: A file, or a folder that exists. It replaces only an earlier save of the same
            class for the same game, and never a training run's weights.
        game: The game's name. By default, the one that the network fits.
        rules: The options of the rulebook whose spaces the network was built for.
        options: The keywords that its class was given, as JSON data.

    Returns:
        The file, which `load` takes.

    Example:
        agents.save(network, "mine.safetensors", game="junqi", options={"width": 128})
    """
    weights = weights_in(network, game, rules, options)
    with replacing_weights(path, weights.design) as file:
        write_weights(file, weights)
    _warn_if_class_has_changed(weights, file)
    return file


def _warn_if_class_has_changed(weights: Weights, file: Path) -> None:
    """The file is written all the same, since it may be the only copy of a long training."""
    code = weights.design.code
    if code is None:
        return
    from hiddenranks.agents.networks import building, storing

    if code.edited_modules() or not storing.text_gives(weights, building.rebuild(weights, "it")):
        notify(
            f"warning: {code.module}.py, or a file that it imports, has changed since the "
            f"class was read, and {file} loads only where the class plays as it did."
        )


@contextlib.contextmanager
def replacing_weights(path: str | os.PathLike[str], design: Design) -> Iterator[Path]:
    """The file for weights of this design, which the caller alone may write while inside."""
    file = user_path(path)
    if file.is_dir():
        file /= WEIGHTS_FILE

    def is_earlier_save(found: Path) -> bool:
        earlier = read_weights(found).design
        if (earlier.game, earlier.name) != (design.game, design.name) or _is_a_runs(found):
            return False
        return design.name != TABLE or earlier.rules == design.rules  # A table knows no others.

    kind = outputs.Kind(f"an earlier save of such a {design.game} {design.name}", is_earlier_save)
    with outputs.claimed(file, kind):
        yield file


def _is_a_runs(file: Path) -> bool:
    """Whether training wrote it, so that it could take hours to make again."""
    if steps_of(file) is not None:
        return (file.parent.parent / "run.json").exists()
    beside = (file.with_name(name) for name in ("run.json", "imitation.json"))
    return file.name == WEIGHTS_FILE and any(each.exists() for each in beside)


def write_weights(file: Path, weights: Weights) -> None:
    files.write(file, pack_weights(weights))


def weights_in(
    network: Any,
    game: str | None,
    rules: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Weights:
    """Of anything that `save` takes."""
    module = network.network() if isinstance(network, NetworkAgent) else network_in(network)
    if module is None:
        raise InputError(f"only a network has weights, not {brief(network)}")
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must be a dict, not {brief(options)}")
    from hiddenranks.agents.networks.storing import weights_of

    return weights_of(module, game, rules, options)
