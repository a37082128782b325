"""Turning a name, a run folder or `module:Class` into an agent."""

import contextlib
import inspect
import os
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, brief, one_of, unknown, user_path
from hiddenranks.agents.bundle import Bundle, network_called
from hiddenranks.agents.neural import weights
from hiddenranks.agents.neural.agent import NetworkAgent, PretrainedAgent
from hiddenranks.agents.scripted.agent import ScriptedAgent, styles_of
from hiddenranks.agents.search.agent import SearchAgent
from hiddenranks.envs.adapters.lineup import Agent
from hiddenranks.envs.adapters.single_seat import weighted
from hiddenranks.envs.game import GAMES
from hiddenranks.envs.jit.prng import derive_key

_IMPORT = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+(\.(?!\d)\w+)*")
_SEARCH = re.compile(r"search(?::(-?\d{1,18}))?")


def names(game: str | None = None) -> list[str]:
    """The built-in agents that play this game, or any game."""
    games = GAMES if game is None else [one_of("game", game, GAMES)]
    styles = dict.fromkeys(name for each in games for name in styles_of(each))
    return [*styles, "search", "pretrained"]


def is_built_in(agent: str) -> bool:
    name = agent.strip().lower()
    return name in names() or _SEARCH.fullmatch(name) is not None


def is_import(agent: str) -> bool:
    """Whether loading this name would import a module."""
    return _IMPORT.fullmatch(agent.strip()) is not None


def load(agent: str | os.PathLike[str], seed: int = 0, *, deterministic: bool = False) -> Any:
    """An agent with `act(env)`, from a name, a run folder, a weights file or `"module:Class"`.

    A network samples its actions, or takes its top one if `deterministic`. `"search:500"` sets the
    rollouts a decision. Loading a class runs its module: it is trusted code. It is given `seed=` if
    it takes one.
    """
    derive_key(seed, "agent")
    if not isinstance(agent, str | os.PathLike):
        raise InputError(f"an agent is loaded from a name or a path, not {brief(agent)}")
    if isinstance(agent, str):
        name = agent.strip().lower()
        if name == "pretrained":
            return PretrainedAgent(seed, deterministic)
        if search := _SEARCH.fullmatch(name):
            return SearchAgent(seed, int(search[1]) if search[1] else None)
        if name in names():
            return ScriptedAgent(name, seed)
        if is_import(agent):
            return _instantiate(agent.strip(), seed)
        if shipped := network_called(agent):
            return NetworkAgent(agent, shipped, seed, deterministic)
    if not os.fspath(agent) or not os.path.exists(path := user_path(agent)):
        problem = unknown("agent", os.fspath(agent), names())
        raise InputError(f"{problem}; or give a run folder that exists, or my_module:MyAgent")
    return NetworkAgent(str(path), weights.read(path), seed, deterministic)


def stow(agent: str, bundle: Bundle) -> None:
    """Add to `cargo` what another machine needs in order to load this name."""
    if is_built_in(agent) or agent in bundle.networks:
        return
    loaded = load(agent)
    if is_import(agent):
        bundle.add_module(agent.strip().partition(":")[0])
    else:
        bundle.networks[agent] = loaded._network


def as_agent(agent: Any, seed: int, deterministic: bool = False) -> Agent:
    """Load a name or path, and pass an agent through."""
    named = isinstance(agent, str | os.PathLike)
    loaded: Agent = load(agent, seed, deterministic=deterministic) if named else agent
    return loaded


def load_opponents(opponents: Any, seed: int) -> list[tuple[Agent, float]]:
    """One opponent, a list of them or a mapping to weights, as names or agents."""
    return [(as_agent(opponent, seed), weight) for opponent, weight in weighted(opponents)]


@contextlib.contextmanager
def _current_folder_importable() -> Iterator[None]:
    """An installed command, unlike `python -m`, does not look there by itself."""
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)


def _instantiate(name: str, seed: int) -> Any:
    module, attributes = name.split(":")
    with _loading(name), _current_folder_importable():
        factory: Any = import_module(module)
        for attribute in attributes.split("."):
            factory = getattr(factory, attribute)
    return construct(name, factory, seed)


def construct(name: str, factory: Any, seed: int) -> Any:
    with _loading(name):
        takes_seed = "seed" in inspect.signature(factory).parameters
        agent = factory(seed=seed) if takes_seed else factory()
    if not callable(getattr(agent, "act", None)):
        raise InputError(f"agent {name} has no act(env) method")
    return agent


@contextlib.contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load agent {name}: {type(error).__name__}: {error}") from error
