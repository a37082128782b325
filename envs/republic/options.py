"""Republic's options."""

from typing import Literal

from pydantic import Field

from hiddenranks._common.settings import Settings
from hiddenranks.envs.republic.state import MOST_PLAYERS


class Options(Settings):
    num_players: int = Field(4, ge=3, le=MOST_PLAYERS)
    challenges: bool = False
    majority: Literal["table", "voters", "with_proposer"] = "table"
    open_ballot: bool = False
    dismiss_new_card: bool = False
