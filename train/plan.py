"""A recipe with everything that it names found, and trusted."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from hiddenranks.agents.code import Code
from hiddenranks.agents.loading import build
from hiddenranks.agents.networks.weights import Design, Weights
from hiddenranks.agents.spec import Factory, Live, Spec
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.envs.adapters.protocol import has_own, name_of, traits_of
from hiddenranks.envs.game import Start
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.starts import drawn_from
from hiddenranks.train.recipe.settings import Allotment, Recipe


@dataclasses.dataclass(frozen=True)
class RunPlan:
    """All that a run needs, so that it can go to a worker that has none of the user's files."""

    recipe: Recipe
    design: Design  # of the learner's network, with the code of a user's class
    agents: Mapping[str, Spec]  # by the name that the recipe has for each
    init: Weights | None = None
    algorithm: Code | None = None  # if its class is the user's
    starts: Sequence[dict[str, Any]] = ()  # written out, as `reset` takes them

    def with_values(self, **values: Any) -> "RunPlan":
        """With other values for some of the recipe's own keys, such as `seed`."""
        return dataclasses.replace(self, recipe=Recipe.parse(self.recipe.model_dump() | values))

    @property
    def players(self) -> dict[str, Spec]:
        """The opponents, or the teacher."""
        return {name: self.agents[name] for name in self.recipe.players()}

    def start_for(self, allotment: Allotment) -> Start | None:
        """What these games begin from in place of a deal, if the recipe has `starts`."""
        if allotment.scattered or not self.starts:
            return None
        return drawn_from(allotment.game, self.starts)

    def opponent(self, name: str, rank: int) -> Any:
        """For one worker's games. A user's own generator must not repeat another worker's draws."""
        spec = self.agents[name]
        if rank == 0 or not isinstance(spec, Factory | Live):
            return build(spec, self.recipe.seed)
        seed = derive_key(self.recipe.seed, f"opponents of worker {rank}") % 2**31
        agent = build(spec, seed)
        if has_own(agent, "reseed") and not traits_of(agent).stateless:
            with users_code(f"agent {name}"):
                agent.reseed(seed)
        return agent

    def evaluator(self, name: str) -> Spec:
        """An agent to be measured against. Evaluating reseeds it, so it is no training opponent."""
        spec = self.agents[name]
        if not isinstance(spec, Live) or name not in self.players:
            return spec
        if traits_of(spec.given).stateless or not has_own(spec.given, "reseed"):
            return spec
        try:
            return Live(spec.name, copy.deepcopy(spec.given))
        except Exception:  # Users' classes refuse in their own ways.
            return Live(spec.name, _NeverReseeded(spec.given))


class _NeverReseeded:
    """The agent itself, for evaluations that must leave its games in training as they are."""

    def __init__(self, agent: Any) -> None:
        self.name = name_of(agent)
        self._agent = agent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)
