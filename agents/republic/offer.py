"""The agents that Republic offers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common.configs import CONFIGS, shipped_defaults
from hiddenranks.agents.offer import Aid, ExploiterRecipes, GameAgents, Populations, Script
from hiddenranks.agents.republic import script
from hiddenranks.agents.search.evaluator import Evaluator
from hiddenranks.agents.search.secrets import Secrets
from hiddenranks.agents.search.tuning import SearchDefaults
from hiddenranks.envs.game import Game

_WEIGHTS = Path(__file__).with_name("weights")
_NETWORKS = "pretrained", "expert", "champion"


def _evaluator() -> Evaluator:
    from hiddenranks.agents.republic import prior, rollout

    return Evaluator(rollout.Plans, prior.propose, rollout.prepare, rollout.evaluate)


def _rival_kinds() -> Mapping[str, Any]:
    from hiddenranks.agents.republic.rivals.kinds import KINDS

    return KINDS


def _secrets() -> Secrets:
    from hiddenranks.agents.republic.secrets import SECRETS

    return SECRETS


def _own_referee(game: Game) -> Aid | None:
    from hiddenranks.agents.republic import own_referee

    return own_referee.aid_for(game)


REPUBLIC = GameAgents(
    script=Script(script.Style, script.STYLES, script.choose),
    evaluator=_evaluator,
    secrets=_secrets,
    search=SearchDefaults.parse(shipped_defaults("republic-search")),
    recipe=CONFIGS / "republic.toml",
    exploiter_recipes=ExploiterRecipes(
        from_scratch=CONFIGS / "republic-exploiter.toml",
        from_weights=CONFIGS / "republic-exploiter-tuning.toml",
    ),
    networks={name: _WEIGHTS / f"{name}.safetensors" for name in _NETWORKS},
    populations=Populations(
        file=CONFIGS / "populations" / "republic.toml",
        networks=_WEIGHTS / "styles",
        kinds=_rival_kinds,
    ),
    beliefs=_WEIGHTS / "beliefs.safetensors",
    solutions=(_WEIGHTS / "tiny-nash.safetensors",),
    aids={"own_referee": _own_referee},
    usual_aid="own_referee",
)
