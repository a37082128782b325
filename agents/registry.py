"""Which agents each game has. The list is here since `envs` may not know of agents."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hiddenranks._common.errors import InputError
from hiddenranks.agents.pretrained.help import Help
from hiddenranks.agents.scripted import junqi, republic
from hiddenranks.agents.scripted.script import Script
from hiddenranks.agents.search.evaluator import Evaluator
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import GAMES, game_name

CONFIGS = Path(__file__).parents[1] / "configs"
SEARCH, PRETRAINED = "search", "pretrained"
_WEIGHTS = Path(__file__).parent / "pretrained"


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

    def names(self) -> list[str]:
        others = {SEARCH: self.evaluator, PRETRAINED: self.pretrained}
        return [*(self.script.styles if self.script else ()), *filter(others.get, others)]


_NONE = GameAgents()


def _republic_evaluator() -> Evaluator:
    from hiddenranks.agents.search import republic_prior as prior
    from hiddenranks.agents.search import republic_rollout as rollout

    return Evaluator(rollout.Plans, prior.propose, rollout.prepare, rollout.evaluate, 4000)


def _own_referee(game: Game) -> Help | None:
    from hiddenranks.agents.pretrained import own_referee

    return own_referee.help_for(game)


def _no_idle_draws(game: Game) -> Help | None:
    from hiddenranks.agents.pretrained import no_idle_draws

    return no_idle_draws.help_for(game)


def _junqi_evaluator() -> Evaluator:
    from hiddenranks.agents.search import junqi_prior as prior
    from hiddenranks.agents.search import junqi_rollout as rollout

    return Evaluator(rollout.Plans, prior.propose, rollout.prepare, rollout.evaluate, 600)


AGENTS = {
    "republic": GameAgents(
        Script(republic.Style, republic.STYLES, republic.choose),
        _republic_evaluator,
        Pretrained(_WEIGHTS / "republic.safetensors", _own_referee),
        CONFIGS / "republic.toml",
        CONFIGS / "republic-exploiter.toml",
    ),
    "junqi": GameAgents(
        Script(junqi.Style, junqi.STYLES, junqi.choose),
        _junqi_evaluator,
        Pretrained(_WEIGHTS / "junqi.safetensors", _no_idle_draws),
        CONFIGS / "junqi.toml",
        CONFIGS / "junqi-exploiter.toml",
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
    return sorted(dict.fromkeys(found), key=lambda name: name in (SEARCH, PRETRAINED))


def not_offered(name: str, game: Game) -> InputError:
    """The error for a built-in agent that this game lacks."""
    plays = " and ".join(each for each in GAMES if name in names(each))
    choices = ", ".join(names(game.name))
    return InputError(f"{name!r} plays only {plays}; for {game.name} choose from: {choices}")
