"""From a spec to an agent that plays."""

import functools
from collections.abc import Iterable
from typing import Any, assert_never

from hiddenranks._common.errors import InputError, brief, warn_ignored
from hiddenranks.agents.agent import BatchedAgent
from hiddenranks.agents.identity import holds_generator
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent, ShippedAgent
from hiddenranks.agents.networks.weights import TABLE, Weights, read_weights
from hiddenranks.agents.populations import POPULATIONS, members, with_members
from hiddenranks.agents.registry import EXPERT, MASTER, NASH, SEARCH, agents_of, is_shipped_network
from hiddenranks.agents.scripted import ScriptedAgent
from hiddenranks.agents.search.beliefs import Beliefs
from hiddenranks.agents.search.lookahead import Searcher
from hiddenranks.agents.search.planner import Planner
from hiddenranks.agents.search.tuning import checked_changes
from hiddenranks.agents.spec import (
    BuiltIn,
    Factory,
    Live,
    Spec,
    Stored,
    WithSearch,
    as_agent,
    parse,
    playable,
)
from hiddenranks.agents.tabular import TabularAgent, nash
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.adapters.protocol import Agent, name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key


def load(
    agent: Any, seed: int = 0, *, deterministic: bool = False, allow_imports: bool = False
) -> Any:
    """Make an agent from a name, a file, a class or a network.

    Args:
        agent: A name from `names()`, `"nash"`, a rival such as `"held-out/walker"`, a run folder, a
            weights file, a class, `"module:Class"`, a torch network, or an SB3 model or policy.
            `"search:500"` sets the rollouts for each decision. After a network, `"+search"` gives
            its `Lookahead`, and `"+search:64"` sets the worlds. Loading a class runs its module. An
            agent is returned as it is.
        seed: Decides the agent's random draws. A class is given `seed=` if it takes one.
        deterministic: A network takes its top action, and does not sample.
        allow_imports: Let a weights file import the class that it names.

    Returns:
        The agent. A built-in one has `act`, `act_batch`, `policy` and `reseed`, and a network also
        has `value` and `network`.

    Example:
        action = load("heuristic").act(env)
    """
    derive_key(seed, "agent")
    return build(parse(agent, allow_imports), seed, deterministic)


def build(spec: Spec, seed: int, deterministic: bool = False) -> Any:
    match spec:
        case BuiltIn():
            return _built_in(spec.name, seed, deterministic)
        case Stored():
            return from_weights(spec.name, spec.weights, seed, deterministic)
        case Factory():
            built = playable(spec.code.construct(seed), spec.name)
            return as_agent(built, spec.name, seed, deterministic)
        case Live():
            return as_agent(spec.given, spec.name, seed, deterministic)
        case WithSearch():
            return Lookahead(spec.network, spec.worlds, seed=seed, deterministic=deterministic)
    assert_never(spec)


def player_for(
    spec: Spec,
    game: Game,
    seed: int,
    *,
    name: str | None = None,
    deterministic: bool = False,
    forfeits: bool = False,
) -> Player:
    """The agent, ready to play. If it comes from a class, its player can build it anew."""
    agent = build(spec, seed, deterministic)
    rebuild = None
    # Built again without a seed, a generator of its own would only repeat its draws.
    if isinstance(spec, Factory) and (spec.code.takes_seed or not holds_generator(agent)):
        rebuild = functools.partial(build, spec, deterministic=deterministic)
    forfeits = forfeits and not isinstance(agent, BatchedAgent)  # A fault in ours is no result.
    return Player(agent, game, name, rebuild=rebuild, forfeits=forfeits)


class Lookahead(Searcher):
    """An agent that improves on a network by searching.

    It draws worlds that fit what its seat knows, plays the network's likeliest choices out in each,
    and picks a choice in proportion to exp((mean return + `pull` x log-probability) /
    `temperature`). A setting that is left as None takes the game's own default.

    Args:
        agent: A network, in any form that `load` takes.
        worlds: The most worlds that it draws for one decision, up to 100,000.
        candidates: How many of the network's choices it tries, up to 64.
        depth: The rounds of turns in a rollout, before the network's value takes over.
        rival: The agent that plays the other seats in rollouts. By default, the network.
        beliefs: What the worlds are drawn by: True for the package's `Beliefs`, a `Beliefs` of your
            own, or False for counting alone.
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
        if isinstance(network, Searcher):
            raise InputError(
                f"{network.name} already looks ahead; for another budget, name its network, as in "
                f"{network.unaided.name}+search:4"
            )
        if not isinstance(network, NetworkAgent):
            raise InputError(
                f"only a network can look ahead, and {name_of(network)} is none; imitate "
                "clones any agent into one"
            )
        if not isinstance(beliefs, Beliefs | bool):
            raise InputError(f"beliefs must be a Beliefs, true or false, not {brief(beliefs)}")
        budget = "" if worlds is None else f":{worlds}"
        super().__init__(
            f"{network.name}+{SEARCH}{budget}",
            network,
            rival=None if rival is None else load(rival, seed, allow_imports=allow_imports),
            beliefs=Beliefs() if beliefs is True else beliefs or None,
            changes=changes,
            seed=seed,
            deterministic=deterministic,
        )


def _built_in(text: str, seed: int, deterministic: bool) -> Any:
    name, _, rollouts = text.partition(":")
    if name == SEARCH:
        return Planner(seed, int(rollouts) if rollouts else None)
    if name == NASH:
        return nash(seed)
    if name == MASTER:
        master = Lookahead(BuiltIn(EXPERT), seed=seed, deterministic=deterministic)
        master.name = MASTER
        return master
    if is_shipped_network(name):
        return ShippedAgent(name, seed, deterministic)
    if name in POPULATIONS:
        raise InputError(
            f"{name} is a population, which can only be drawn from as opponents; for one agent, "
            f"choose from: {', '.join(x for x in members() if x.startswith(name))}"
        )
    if name in members():
        return _member(name, seed, deterministic)
    return ScriptedAgent(name, seed)


def _member(name: str, seed: int, deterministic: bool) -> Any:
    member = members()[name]
    if member.network:
        return from_weights(name, read_weights(member.network), seed, deterministic)
    populations = agents_of(member.game).populations
    assert populations is not None
    return populations.kinds()[member.kind](name, member.style, seed)


def from_weights(name: str, weights: Weights, seed: int, deterministic: bool = False) -> Any:
    if weights.design.is_scorer:
        return ScorerAgent(name, weights, seed, deterministic)
    if weights.design.name == TABLE:
        return TabularAgent(name, [weights], seed)
    from hiddenranks.agents.networks.torch_agent import StoredAgent

    return StoredAgent(name, weights, seed, deterministic)


def load_opponents(
    opponents: Any, game: str, seed: int, allow_imports: bool = False
) -> list[tuple[Agent, float]]:
    """One opponent, a list of them or a mapping to weights, in any form that `load` takes."""
    return [
        (load(each, seed, allow_imports=allow_imports), weight)
        for each, weight in with_members(weighted(opponents), game)
    ]


def warn_unless_deterministic(built: Iterable[tuple[Spec, Any]]) -> None:
    """For a caller who asked for `deterministic`, with the agents that were built under it."""
    for spec, agent in built:
        was_loaded = isinstance(spec, Live) and spec.given is agent
        if isinstance(agent, NetworkAgent | Searcher) and agent.deterministic and not was_loaded:
            return
    warn_ignored(
        "deterministic",
        "it is for networks that are not yet loaded; use agents.load(..., deterministic=True)",
    )
