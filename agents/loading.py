"""Turning a name, a run folder or `module:Class` into an agent."""

import os
from collections.abc import Iterable
from typing import Any

from hiddenranks._common.errors import InputError, brief, unknown, user_path, warn_ignored
from hiddenranks.agents.base import BuiltInAgent
from hiddenranks.agents.bundle import Bundle, bundled_weights
from hiddenranks.agents.importing import import_agent, import_factory
from hiddenranks.agents.neural.agent import TOP_ACTION, NetworkAgent
from hiddenranks.agents.neural.weights import read_weights
from hiddenranks.agents.pretrained.agent import PretrainedAgent
from hiddenranks.agents.registry import PRETRAINED, SEARCH, names
from hiddenranks.agents.scripted.agent import ScriptedAgent
from hiddenranks.agents.search.agent import SearchAgent
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.adapters.protocols import Agent
from hiddenranks.envs.jit.prng import derive_key


def load(agent: str | os.PathLike[str], seed: int = 0, *, deterministic: bool = False) -> Any:
    """An agent with `act(env)`.

    Args:
        agent: A name from `names()`, a run folder, a weights file or `"module:Class"`.
            `"search:500"` sets the rollouts a decision. Loading a class runs its module.
        seed: Decides the agent's random draws. A class is given `seed=` if it takes one.
        deterministic: A network takes its top action, and does not sample.

    Example:
        action = load("heuristic").act(env)
    """
    derive_key(seed, "agent")
    if not isinstance(agent, str | os.PathLike):
        raise InputError(f"an agent is loaded from a name or a path, not {brief(agent)}")
    kind, text = source_of(agent)
    if kind is Kind.BUILT_IN:
        return _built_in(text, seed, deterministic)
    if kind is Kind.IMPORT:
        return import_agent(text, seed)
    if bundled := bundled_weights(text):
        return NetworkAgent(text, bundled, seed, deterministic)
    if not text or not os.path.exists(path := user_path(text)):
        problem = unknown("agent", text, names())
        raise InputError(f"{problem}; or give a run folder that exists, or my_module:MyAgent")
    return NetworkAgent(str(path), read_weights(path), seed, deterministic)


def _built_in(text: str, seed: int, deterministic: bool) -> BuiltInAgent:
    name, _, rollouts = text.partition(":")
    if name == SEARCH:
        return SearchAgent(seed, int(rollouts) if rollouts else None)
    return PretrainedAgent(seed, deterministic) if name == PRETRAINED else ScriptedAgent(name, seed)


def add_to_bundle(agent: str, bundle: Bundle) -> None:
    """Add what another machine needs in order to load this name."""
    kind, text = source_of(agent)
    if kind is Kind.IMPORT:
        import_factory(text)
        bundle.add_module(text.partition(":")[0])
    elif kind is Kind.PATH and text not in bundle.weights:
        bundle.weights[text] = load(text)._weights


def as_agent(agent: Any, seed: int, deterministic: bool = False) -> Agent:
    """Load a name or path, and pass an agent through."""
    named = isinstance(agent, str | os.PathLike)
    loaded: Agent = load(agent, seed, deterministic=deterministic) if named else agent
    return loaded


def load_opponents(opponents: Any, seed: int) -> list[tuple[Agent, float]]:
    """One opponent, a list of them or a mapping to weights, as names or agents."""
    return [(as_agent(opponent, seed), weight) for opponent, weight in weighted(opponents)]


def warn_if_none_samples(loaded: Iterable[Any]) -> None:
    """For `deterministic`, with the agents that were loaded under it."""
    if not any(getattr(each, "mode", None) == TOP_ACTION for each in loaded):
        warn_ignored(
            "deterministic",
            "it is for networks given by name or path; load others with "
            "agents.load(..., deterministic=True)",
        )
