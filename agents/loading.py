"""Turning a name, a file, a class or a network into an agent."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, brief, unknown, user_path, warn_ignored
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.bundle import Bundle, bundled
from hiddenranks.agents.importing import construct, import_factory
from hiddenranks.agents.networks.agent import NeuralAgent, ScorerAgent
from hiddenranks.agents.networks.milestones import steps_of
from hiddenranks.agents.networks.shipped import PretrainedAgent
from hiddenranks.agents.networks.weights import AnyWeights, Weights, read_weights
from hiddenranks.agents.registry import EXPERT, MASTER, NASH, PRETRAINED, SEARCH, names
from hiddenranks.agents.scripted import ScriptedAgent
from hiddenranks.agents.search.beliefs import Beliefs
from hiddenranks.agents.search.lookahead import Searcher
from hiddenranks.agents.search.planner import SearchAgent
from hiddenranks.agents.search.tuning import checked_changes
from hiddenranks.agents.sources import Kind, require_trust, source_of, split_search
from hiddenranks.agents.tabular import TABLE, TableAgent, nash
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.adapters.protocols import Agent
from hiddenranks.envs.adapters.user_agent import can_act, seated
from hiddenranks.envs.jit.prng import derive_key


def load(
    agent: Any, seed: int = 0, *, deterministic: bool = False, allow_imports: bool = False
) -> Any:
    """An agent with `act(env)`.

    Args:
        agent: A name from `names()` or `"nash"`, a run folder, a weights file or `"module:Class"`.
            `"search:500"` sets the rollouts a decision. After a network, `"+search"` gives its
            `Lookahead`, and `"+search:64"` sets the worlds. Loading a class runs its module. Or a
            torch network, or an SB3 model or policy. An agent is returned as it is.
        seed: Decides the agent's random draws. A class is given `seed=` if it takes one.
        deterministic: A network takes its top action, and does not sample.
        allow_imports: Let a weights file import the class that it names.

    Example:
        action = load("heuristic").act(env)
    """
    derive_key(seed, "agent")
    if not isinstance(agent, str | os.PathLike):
        return from_object(agent, None, seed, deterministic)
    kind, text = source_of(agent)
    if kind is Kind.BUILT_IN:
        return _built_in(text, seed, deterministic)
    if kind is Kind.LOOKAHEAD:
        network, search = split_search(text)
        worlds = int(budget) if (budget := search.partition(":")[2]) else None
        return Lookahead(
            network, worlds, seed=seed, deterministic=deterministic, allow_imports=allow_imports
        )
    if kind is Kind.IMPORT:
        return from_object(construct(text, import_factory(text), seed), text, seed, deterministic)
    if (found := bundled(text)) is None:
        found = _read(text, allow_imports)
        text = str(user_path(text))
    if isinstance(found, AnyWeights):
        return from_weights(text, found, seed, deterministic)
    return from_object(found, text, seed, deterministic)


class Lookahead(Searcher):
    """A network that searches: it plays its likeliest choices out in worlds, and favours the best.

    It picks each in proportion to exp((mean return + `pull` x log-probability) / `temperature`).
    Each game has its own defaults.

    Args:
        agent: A network, in any form that `load` takes.
        worlds: The most that it draws for one decision.
        candidates: How many of the network's choices it tries.
        depth: The rounds of turns in a rollout, before the network's value takes over.
        rival: Who plays the other seats in rollouts. By default, the network.
        beliefs: Draw the worlds by the package's `Beliefs`, by these, or with False by counting.
        pull: How much the network's own preference counts.
        temperature: Choices whose scores differ by about this much are mixed.
        shaping: The `ppo.shaping` that the network's values include, if its weights do not say.
        seed: Decides its random draws.
        deterministic: It takes its top action, and does not sample.
        allow_imports: Let a weights file import the class that it names.

    Example:
        action = Lookahead("pretrained", worlds=16).act(env)
    """

    def __init__(
        self,
        agent: Any,
        worlds: int | None = None,
        candidates: int | None = None,
        depth: int | None = None,
        *,
        rival: Any = None,
        beliefs: Beliefs | bool = True,
        pull: float | None = None,
        temperature: float | None = None,
        shaping: float | None = None,
        seed: int = 0,
        deterministic: bool = False,
        allow_imports: bool = False,
    ) -> None:
        sizes = {"worlds": worlds, "candidates": candidates, "depth": depth}
        changes = checked_changes(sizes, pull=pull, temperature=temperature, shaping=shaping)
        network = load(agent, seed, allow_imports=allow_imports)
        if isinstance(network, Lookahead):
            raise InputError(
                f"{network.name} already looks ahead; for another budget, name its network, as in "
                f"{network._network.name}+search:4"
            )
        if not isinstance(network, NeuralAgent):
            raise InputError(
                f"only a network can look ahead, and {seated(network).name} is none; imitate "
                "clones any agent into one"
            )
        if rival is not None:
            rival = seated(load(rival, seed, allow_imports=allow_imports))
        if not isinstance(beliefs, Beliefs | bool):
            raise InputError(f"beliefs must be a Beliefs, true or false, not {brief(beliefs)}")
        model = Beliefs() if beliefs is True else beliefs or None
        name = f"{network.name}+{SEARCH}{'' if worlds is None else f':{worlds}'}"
        super().__init__(name, network, rival, model, changes, seed, deterministic)


def _built_in(text: str, seed: int, deterministic: bool) -> BuiltInAgent | TableAgent:
    name, _, rollouts = text.partition(":")
    if name == SEARCH:
        return SearchAgent(seed, int(rollouts) if rollouts else None)
    if name == NASH:
        return nash(seed)
    if name == MASTER:
        master = Lookahead(
            PretrainedAgent(EXPERT, seed, False), seed=seed, deterministic=deterministic
        )
        master.name = MASTER
        return master
    if name in (PRETRAINED, EXPERT):
        return PretrainedAgent(name, seed, deterministic)
    return ScriptedAgent(name, seed)


def _read(text: str, allow_imports: bool) -> AnyWeights:
    if text.startswith("<") and not os.path.exists(text):
        raise InputError(f"agent {text} was given as an object, which only that program had")
    if not text or not os.path.exists(path := user_path(text)):
        problem = unknown("agent", text, names())
        raise InputError(f"{problem}; or give a run folder that exists, or my_module:MyAgent")
    if path.suffix.lower() == ".zip" and path.is_file():
        raise InputError(
            f"{path} is SB3's own file, a pickle; load it with SB3 and pass the model, or name a "
            "function that does as my_module:my_function"
        )
    run = path if path.is_dir() else path.absolute().parents[steps_of(path) is not None]
    return trusted(read_weights(path), path, run, allow_imports)


def trusted(weights: AnyWeights, path: Path, run: Path, allow_imports: bool) -> AnyWeights:
    """The same weights, with their class imported if they name one and that is allowed."""
    if ":" in (name := weights.design.name):
        require_trust(f"{path}, which names the class {brief(name)},", allow_imports)
        copies = Bundle()
        copies.add_copy(name, run)
        with copies.unpacked():
            import_factory(name)
    return weights


def from_weights(name: str, weights: AnyWeights, seed: int, deterministic: bool = False) -> Any:
    if isinstance(weights, Weights):
        return ScorerAgent(name, weights, seed, deterministic)
    if weights.design.name == TABLE:
        return TableAgent(name, [weights], seed)
    from hiddenranks.agents.networks.torch_agent import StoredAgent

    return StoredAgent(name, weights, seed, deterministic)


def from_object(agent: Any, name: str | None, seed: int, deterministic: bool) -> Any:
    if (network := network_in(agent)) is not None:
        from hiddenranks.agents.networks.torch_agent import TorchAgent

        return TorchAgent(name or type(agent).__name__, network, seed, deterministic)
    if can_act(agent):
        return agent
    if type(agent).__module__.startswith(("open_spiel", "pyspiel")):
        raise InputError(f"give an OpenSpiel {type(agent).__name__} as openspiel.as_agent(it)")
    if name:
        raise InputError(f"agent {name} has no act(env) method")
    raise InputError(
        "an agent is loaded from a name or a path, or is a network or an object with act(env), "
        f"not {brief(agent)}"
    )


def network_in(agent: Any) -> Any:
    """The torch module of a network or of an SB3 object. None for all else, agents included."""
    torch, sb3 = sys.modules.get("torch"), sys.modules.get("stable_baselines3.common.policies")
    if torch is None or can_act(agent):
        return None
    if (
        sb3
        and isinstance(getattr(agent, "policy", agent), sb3.BasePolicy)
        and hasattr(agent, "predict")
    ):
        from hiddenranks.agents.networks import sb3 as adapter

        return adapter.network_in(agent)
    return agent if isinstance(agent, torch.nn.Module) else None


def add_to_bundle(agent: str, bundle: Bundle, allow_imports: bool) -> None:
    """Add what another machine needs in order to load this name."""
    kind, text = source_of(split_search(agent)[0])
    if kind is Kind.IMPORT:
        import_factory(text)
        bundle.add_class(text)
    elif kind is Kind.PATH and text not in bundle.objects:
        if text not in bundle.weights:
            bundle.weights[text] = bundled(text) or _read(text, allow_imports)
        if ":" in (name := bundle.weights[text].design.name):
            bundle.add_class(name)


def load_opponents(
    opponents: Any, seed: int, allow_imports: bool = False
) -> list[tuple[Agent, float]]:
    """One opponent, a list of them or a mapping to weights, in any form that `load` takes."""
    return [
        (load(each, seed, allow_imports=allow_imports), weight)
        for each, weight in weighted(opponents)
    ]


def warn_if_none_samples(loaded: Iterable[Any]) -> None:
    """For `deterministic`, with the agents that were loaded under it."""
    if not any(isinstance(each, NeuralAgent | Searcher) and each._deterministic for each in loaded):
        warn_ignored(
            "deterministic",
            "it is for networks that are not yet loaded; use agents.load(..., deterministic=True)",
        )
