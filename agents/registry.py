"""Which agents each game has. The list is here since `envs` may not know of agents."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common.errors import InputError
from hiddenranks.agents.junqi import script as junqi
from hiddenranks.agents.networks.aids import Help
from hiddenranks.agents.republic import script as republic
from hiddenranks.agents.script import Script
from hiddenranks.agents.search.evaluator import Evaluator
from hiddenranks.agents.search.secrets import Secrets
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs.game import Game
from hiddenranks.envs.junqi.state import PICK, PLACE
from hiddenranks.envs.registry import GAMES, game_name
from hiddenranks.envs.republic.state import VOTING

CONFIGS = Path(__file__).parents[1] / "configs"
SEARCH, PRETRAINED, EXPERT = "search", "pretrained", "expert"
MASTER = "master"  # `expert+search`
NASH = "nash"  # It plays only small games, so `names` leaves it out.
_WEIGHTS = Path(__file__).parent


class Pretrained(NamedTuple):
    weights: Path
    # None under the rules that the network can play by itself.
    helped: Callable[[Game], Help | None] = lambda game: None


class GameAgents(NamedTuple):
    """A game's built-in agents, and the recipes that train new ones. It may lack any of them."""

    script: Script | None = None
    evaluator: Callable[[], Evaluator] | None = None  # for `search`, imported when first wanted
    pretrained: Pretrained | None = None
    recipe: Path | None = None  # the default, over which every other is laid
    exploiter_recipe: Path | None = None
    searched_games: int = 1000  # that an exploiter which looks ahead plays by default
    lookahead: Tuning = Tuning()
    secrets: Callable[[], Secrets] | None = None  # for learned beliefs
    expert: Pretrained | None = None
    lookahead_v1: Tuning | None = None  # for `features_v1`, which take longer to make
    solutions: tuple[Path, ...] = ()  # the tables of `nash`

    def networks(self) -> dict[str, Pretrained | None]:
        return {PRETRAINED: self.pretrained, EXPERT: self.expert}

    def names(self) -> list[str]:
        others = {SEARCH: self.evaluator, **self.networks(), MASTER: self.expert}
        return [*(self.script.styles if self.script else ()), *filter(others.get, others)]


_NONE = GameAgents()


def _republic_evaluator() -> Evaluator:
    from hiddenranks.agents.republic import prior, rollout

    return Evaluator(rollout.Plans, prior.propose, rollout.prepare, rollout.evaluate, 4000)


def _own_referee(game: Game) -> Help | None:
    from hiddenranks.agents.republic import own_referee

    return own_referee.help_for(game)


def _no_idle_draws(game: Game) -> Help | None:
    from hiddenranks.agents.junqi import no_idle_draws

    return no_idle_draws.help_for(game)


def _junqi_evaluator() -> Evaluator:
    from hiddenranks.agents.junqi import prior, rollout

    return Evaluator(rollout.Plans, prior.propose, rollout.prepare, rollout.evaluate, 600)


def _republic_secrets() -> Secrets:
    from hiddenranks.agents.republic.secrets import SECRETS

    return SECRETS


def _junqi_secrets() -> Secrets:
    from hiddenranks.agents.junqi.secrets import SECRETS

    return SECRETS


def _all_but_votes(public: Any, me: Any) -> int:
    """Worlds take earlier secret ballots for coin flips, so a network votes better alone."""
    return int(public["phase"] != VOTING)


def _junqi_actions(public: Any, me: Any) -> int:
    """A piece and its destination are one choice. No short rollout can judge a set-up."""
    return {PICK: 2, PLACE: 0}.get(int(me["phase"]), 1)


_REPUBLIC_TUNING = Tuning(256, 6, 2, pull=0.01, temperature=0.002, shaping=0.003)
_JUNQI_TUNING = Tuning(96, 8, 3, 0.02, 0.004, shaping=0.08, result=2, actions=_junqi_actions)
AGENTS = {
    "republic": GameAgents(
        Script(republic.Style, republic.STYLES, republic.choose),
        _republic_evaluator,
        Pretrained(_WEIGHTS / "republic/weights/pretrained.safetensors", _own_referee),
        CONFIGS / "republic.toml",
        CONFIGS / "republic-exploiter.toml",
        2000,
        _REPUBLIC_TUNING,
        _republic_secrets,
        Pretrained(_WEIGHTS / "republic/weights/expert.safetensors"),
        _REPUBLIC_TUNING._replace(worlds=64, depth=1, pull=0.005, actions=_all_but_votes),
        (_WEIGHTS / "republic/weights/tiny-nash.safetensors",),
    ),
    "junqi": GameAgents(
        Script(junqi.Style, junqi.STYLES, junqi.choose),
        _junqi_evaluator,
        Pretrained(_WEIGHTS / "junqi/weights/pretrained.safetensors", _no_idle_draws),
        CONFIGS / "junqi.toml",
        CONFIGS / "junqi-exploiter.toml",
        100,
        _JUNQI_TUNING,
        _junqi_secrets,
        Pretrained(_WEIGHTS / "junqi/weights/expert.safetensors"),
        _JUNQI_TUNING._replace(worlds=24),
        (_WEIGHTS / "junqi/weights/tiny-nash.safetensors",),
    ),
}


def agents_of(game: str) -> GameAgents:
    return AGENTS.get(game, _NONE)


def names(game: str | None = None) -> list[str]:
    """The names of the built-in agents, the scripted ones first.

    Args:
        game: Only those that play this game. By default, those that play any.
    """
    found = [
        name
        for each in (GAMES if game is None else [game_name(game)])
        for name in agents_of(each).names()
    ]
    return sorted(
        dict.fromkeys(found), key=lambda name: name in (SEARCH, PRETRAINED, EXPERT, MASTER)
    )


def not_offered(name: str, game: Game) -> InputError:
    """The error for a built-in agent that this game lacks."""
    plays = " and ".join(each for each in GAMES if name in names(each))
    choices = ", ".join(names(game.name))
    return InputError(f"{name!r} plays only {plays}; for {game.name} choose from: {choices}")
