"""Republic's options."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hiddenranks._common.errors import InputError, one_of
from hiddenranks._common.settings import Settings
from hiddenranks.envs.republic.cards import CARDS
from hiddenranks.envs.republic.state import HAND, MOST_PLAYERS

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "tiny": {"num_players": 3, "cards": 6, "hand": 1, "head_start": 3},
}


class Options(Settings):
    num_players: int = Field(4, ge=3, le=MOST_PLAYERS)
    challenges: bool = False
    majority: Literal["table", "voters", "with_proposer"] = "table"
    open_ballot: bool = False
    dismiss_new_card: bool = False
    preset: Literal["standard", "tiny"] = "standard"
    cards: int = Field(CARDS, ge=6, le=CARDS)
    hand: int = Field(HAND, ge=1, le=HAND)
    head_start: int = Field(0, ge=0, le=10)

    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS[one_of("preset", values.get("preset", "standard"), PRESETS)] | values

    @model_validator(mode="after")
    def _everyone_has_a_turn(self) -> Self:
        if self.cards < (needed := self.num_players * (self.hand + 1)):
            raise InputError(
                f"{self.num_players} players with a hand of {self.hand} need cards to be at least "
                f"{needed}, not {self.cards} (R16)"
            )
        return self
