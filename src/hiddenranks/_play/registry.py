"""The games that a person can sit down to."""

from hiddenranks._common.errors import InputError
from hiddenranks._play.junqi.presenter import JunqiPresenter
from hiddenranks._play.presenter import Presenter
from hiddenranks._play.republic.presenter import RepublicPresenter
from hiddenranks.envs.game import Game

PRESENTERS: dict[str, Presenter] = {"republic": RepublicPresenter(), "junqi": JunqiPresenter()}


def presenter_of(game: Game) -> Presenter:
    if game.name not in PRESENTERS:
        raise InputError(f"{game.name} cannot be shown; choose from: {', '.join(PRESENTERS)}")
    return PRESENTERS[game.name]
