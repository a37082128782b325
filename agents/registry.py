"""Which agents each game has. The list is here since `envs` may not know of agents."""

from hiddenranks._common.errors import InputError
from hiddenranks.agents.junqi.offer import JUNQI
from hiddenranks.agents.offer import GameAgents
from hiddenranks.agents.republic.offer import REPUBLIC
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import GAMES, game_name

SEARCH = "search"
PRETRAINED = "pretrained"
EXPERT = "expert"
CHAMPION = "champion"
MASTER = "master"  # `expert+search`
NASH = "nash"  # It plays only small games, so `names` leaves it out.

AGENTS = {"republic": REPUBLIC, "junqi": JUNQI}
_NONE = GameAgents()


def agents_of(game: str) -> GameAgents:
    return AGENTS.get(game, _NONE)


def names(game: str | None = None) -> list[str]:
    """List the built-in agents.

    Args:
        game: A game's name, for only the agents that play it. By default all are listed.

    Returns:
        Their names, with the scripted agents first.
    """
    offers = [agents_of(each) for each in (GAMES if game is None else [game_name(game)])]
    found = [style for offer in offers if offer.script for style in offer.script.styles]
    found += [SEARCH for offer in offers if offer.evaluator]
    found += [network for offer in offers for network in offer.networks]
    if EXPERT in found:
        found.append(MASTER)
    return list(dict.fromkeys(found))


def is_shipped_network(name: str) -> bool:
    return any(name in offer.networks for offer in AGENTS.values())


def not_offered(name: str, game: Game) -> InputError:
    """The error for a built-in agent that this game lacks."""
    plays = " and ".join(each for each in GAMES if name in names(each))
    choices = ", ".join(names(game.name))
    return InputError(f"{name!r} plays only {plays}; for {game.name} choose from: {choices}")
