"""Which agent is meant. Whatever a user gives is parsed once, here, and trust is checked here.

Everything inside passes specs. A spec holds all that its agent needs, so it can go to a worker.
"""

import dataclasses
import enum
import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import cloudpickle

from hiddenranks._common.errors import InputError, brief, notify, unknown, user_path
from hiddenranks.agents import modules
from hiddenranks.agents.code import Code
from hiddenranks.agents.networks.milestones import run_of
from hiddenranks.agents.networks.weights import WEIGHTS_FILE, Weights, read_weights
from hiddenranks.agents.populations import POPULATIONS, members
from hiddenranks.agents.registry import NASH, SEARCH, names
from hiddenranks.envs.adapters.protocol import can_act, name_of

_IMPORT = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+(\.(?!\d)\w+)*")
_SEARCH_WITH_BUDGET = re.compile(rf"{SEARCH}:-?\d{{1,18}}")
_WITH_SEARCH = re.compile(rf"(.*\S) ?\+{SEARCH}(:-?\d{{1,18}})?", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class BuiltIn:
    """One of the package's agents."""

    name: str  # as in "greedy" or "search:500"


@dataclasses.dataclass(frozen=True, eq=False)
class Stored:
    """A network or a table that was read from a file."""

    name: str
    weights: Weights


@dataclasses.dataclass(frozen=True, eq=False)
class Factory:
    """A user's class or function, which builds an agent."""

    name: str
    code: Code


@dataclasses.dataclass(frozen=True, eq=False)
class Live:
    """An agent or a torch network that the caller has built."""

    name: str
    given: Any

    def __reduce__(self) -> tuple[Any, ...]:
        sources = modules.sources_of(type(self.given).__module__)
        return _arrived, (self.name, sources, cloudpickle.dumps(self.given))


@dataclasses.dataclass(frozen=True, eq=False)
class WithSearch:
    """A network that looks ahead."""

    network: "Spec"
    suffix: str  # "+search", or with its worlds "+search:64"

    @property
    def name(self) -> str:
        return self.network.name + self.suffix

    @property
    def worlds(self) -> int | None:
        budget = self.suffix.partition(":")[2]
        return int(budget) if budget else None


Spec: TypeAlias = BuiltIn | Stored | Factory | Live | WithSearch


def _arrived(name: str, sources: modules.Sources, pickled: bytes) -> Live:
    modules.provide(sources)
    return Live(name, pickle.loads(pickled))


class NameKind(enum.Enum):
    BUILT_IN = enum.auto()
    IMPORT = enum.auto()  # Loading it runs a module.
    PATH = enum.auto()


class Name(NamedTuple):
    """What a name says, before any file is read or any module is run."""

    kind: NameKind
    base: str  # in one spelling, without `suffix`
    suffix: str = ""  # of a `WithSearch`

    @classmethod
    def of(cls, agent: str | os.PathLike[str]) -> "Name":
        """A string is a path only if it is nothing else. A `Path` is always one."""
        if not isinstance(agent, str):
            return cls(NameKind.PATH, os.fspath(agent))
        text = agent.strip()
        built_in = (*names(), NASH, *POPULATIONS, *members())
        if text.lower() in built_in or _SEARCH_WITH_BUDGET.fullmatch(text.lower()):
            return cls(NameKind.BUILT_IN, text.lower())
        if _IMPORT.fullmatch(text):
            return cls(NameKind.IMPORT, text)
        found = _WITH_SEARCH.fullmatch(text)
        if not found:
            return cls(NameKind.PATH, agent)
        network = cls.of(found[1])
        if network.suffix:
            raise InputError(f"agent {brief(text)} has +{SEARCH} more than once")
        return network._replace(suffix=f"+{SEARCH}{found[2] or ''}")

    @property
    def network(self) -> "Name":
        """Without any `+search`."""
        return self._replace(suffix="")

    def __str__(self) -> str:
        """A spelling that `of` reads as the same name."""
        base = self.base
        if self.kind is NameKind.PATH and not self.suffix and _WITH_SEARCH.fullmatch(base):
            base += os.sep
        if self.kind is NameKind.PATH and Name.of(base).kind is not NameKind.PATH:
            base = f"./{base}"
        return base + self.suffix

    def seen_from(self, folder: Path, allow_imports: bool) -> str:
        """For a name in a file in `folder`: a spelling that means the same anywhere."""
        if self.kind is NameKind.IMPORT:
            require_trust(f"agent {self.base}", allow_imports)
        if self.kind is NameKind.BUILT_IN:
            _warn_if_shadowing(self.base, folder)
        if self.kind is NameKind.PATH and os.path.exists(folder / user_path(self.base)):
            return str(self._replace(base=str((folder / user_path(self.base)).resolve())))
        return str(self)


def require_trust(what: str, allow_imports: bool) -> None:
    if not allow_imports:
        raise InputError(
            f"loading {what} would run its code; if you trust it, pass --allow-imports "
            "(allow_imports=True in Python)"
        )


def parse(agent: Any, allow_imports: bool = False) -> Spec:
    """Anything that `load` takes. A class that the caller names is trusted; a file's is not."""
    if isinstance(agent, Spec):
        return agent
    if isinstance(agent, type):
        return Factory(name_of(agent), Code.of(agent))
    if not isinstance(agent, str | os.PathLike):
        return Live(name_of(agent), playable(agent))
    name = Name.of(agent)
    spec: Spec
    if name.kind is NameKind.BUILT_IN:
        _warn_if_shadowing(name.base, Path())
        spec = BuiltIn(name.base)
    elif name.kind is NameKind.IMPORT:
        spec = Factory(name.base, Code.named(name.base))
    else:
        path = _existing(name.base)
        spec = stored(str(path), path, allow_imports)
    return WithSearch(spec, name.suffix) if name.suffix else spec


class Parser:
    """`parse` for one experiment. A name means one spec throughout, however often it is given."""

    def __init__(self, allow_imports: bool) -> None:
        self.allow_imports = allow_imports
        self._known: dict[str, Spec] = {}

    def parse(self, agent: Any) -> Spec:
        if not isinstance(agent, str | os.PathLike):
            return parse(agent, self.allow_imports)
        name = Name.of(agent)
        base = str(name.network)
        if base not in self._known:
            self._known[base] = parse(base, self.allow_imports)
        return WithSearch(self._known[base], name.suffix) if name.suffix else self._known[base]

    def name_for(self, agent: Any) -> str:
        """A name by which a recipe can refer to this agent, and `parse` finds it again."""
        if isinstance(agent, str):
            return agent
        if isinstance(agent, os.PathLike):
            return str(Name.of(user_path(agent).absolute()))
        if isinstance(agent, type):
            code = Code.of(agent)
            self._known[code.name] = Factory(code.name, code)
            return code.name
        for name, spec in self._known.items():
            if spec is agent or (isinstance(spec, Live) and spec.given is agent):
                return name
        spec = parse(agent)
        name = f"<{spec.name}>"
        while name in self._known:
            name += "'"
        self._known[name] = spec
        return name

    def define(self, name: Name, spec: Spec) -> None:
        """Let this name mean this spec."""
        self._known[str(name)] = spec

    def code_named(self, name: str) -> Code:
        """The class that this experiment was handed under that name, or else today's."""
        known = self._known.get(name)
        return known.code if isinstance(known, Factory) else Code.named(name)


def stored(name: str, path: Path, allow_imports: bool, run: Path | None = None) -> Stored:
    """The weights at `path`, with the code that `run` keeps for them. By default, their own run."""
    weights = read_weights(path)
    design = weights.design
    if design.is_users:
        require_trust(f"{path}, which names the class {brief(design.name)},", allow_imports)
        code = Code.kept(design.name, run or (path if path.is_dir() else run_of(path)))
        weights = weights._replace(design=design._replace(code=code))
    return Stored(name, weights)


def without_search(spec: Spec) -> Spec:
    return spec.network if isinstance(spec, WithSearch) else spec


def playable(given: Any, name: str | None = None) -> Any:
    """An agent as it is, or the torch module of a network or of an SB3 object."""
    if can_act(given):
        return given
    network = network_in(given)
    if network is not None:
        return network
    if type(given).__module__.startswith(("open_spiel", "pyspiel")):
        raise InputError(f"give an OpenSpiel {type(given).__name__} as openspiel.as_agent(it)")
    if name:
        raise InputError(f"agent {name} has no act(env) method")
    raise InputError(
        "an agent is loaded from a name or a path, or is a network or an object with act(env), "
        f"not {brief(given)}"
    )


def as_agent(given: Any, name: str, seed: int, deterministic: bool) -> Any:
    """What `playable` gave, as an agent."""
    if can_act(given):
        return given
    from hiddenranks.agents.networks.torch_agent import TorchAgent

    return TorchAgent(name, given, seed, deterministic)


def network_in(given: Any) -> Any:
    """The torch module of a network or of an SB3 object, or else None. It imports neither."""
    sb3 = sys.modules.get("stable_baselines3.common.policies")
    policy = getattr(given, "policy", given)
    if sb3 and isinstance(policy, sb3.BasePolicy) and hasattr(given, "predict"):
        from hiddenranks.agents.networks import sb3 as adapter

        return adapter.network_in(given)
    torch = sys.modules.get("torch")
    return given if torch and isinstance(given, torch.nn.Module) else None


def _existing(text: str) -> Path:
    if text.startswith("<") and not os.path.exists(text):
        raise InputError(f"agent {text} was given as an object, which only that program had")
    if not text or not os.path.exists(user_path(text)):
        population = text.partition("/")[0].strip().lower()
        siblings = [name for name in members() if name.startswith(f"{population}/")]
        problem = unknown("agent", text, siblings or names())
        raise InputError(f"{problem}; or give a run folder that exists, or my_module:MyAgent")
    path = user_path(text)
    if path.suffix.lower() == ".zip" and path.is_file():
        raise InputError(
            f"{path} is SB3's own file, a pickle; load it with SB3 and pass the model, or name a "
            "function that does as my_module:my_function"
        )
    return path


_WARNED_OF: set[Path] = set()


def _warn_if_shadowing(name: str, folder: Path) -> None:
    run = (folder / name).absolute()
    if os.path.exists(run / WEIGHTS_FILE) and run not in _WARNED_OF:
        _WARNED_OF.add(run)
        notify(f"warning: {name} is the built-in agent; for the run of that name, write ./{name}.")
