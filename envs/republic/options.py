"""Republic's options."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hiddenranks._common.errors import InputError, brief, one_of, whole
from hiddenranks._common.settings import Settings, as_count
from hiddenranks.envs.republic.cards import CARDS, OFFICES, ROWS, USUAL_PAY
from hiddenranks.envs.republic.state import HAND, MOST_CHIPS, MOST_PAY, MOST_PLAYERS, USUAL_CHIPS

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "tiny": {"num_players": 3, "cards": 6, "hand": 1, "head_start": 3},
}


def _amounts_in(given: object) -> object:
    """Text such as `60/30/20/10/6/2` stands for a list, which OpenSpiel's parameters cannot be."""
    if isinstance(given, str) and re.fullmatch(r"[0-9]{1,9}(/[0-9]{1,9})+", given):
        return [int(amount) for amount in given.split("/")]
    return given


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
    pay: list[Annotated[int, Field(ge=0, le=MOST_PAY)]] = Field(
        list(USUAL_PAY), min_length=ROWS, max_length=ROWS
    )
    chips: int = Field(USUAL_CHIPS, ge=0, le=MOST_CHIPS)

    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS[one_of("preset", values.get("preset", "standard"), PRESETS)] | values

    @field_validator("pay", mode="before")
    @classmethod
    def _checked_pay(cls, given: object) -> list[int]:
        amounts = _amounts_in(given)
        if not isinstance(amounts, list) or len(amounts) != ROWS:
            raise InputError(
                f"give {ROWS} whole numbers, one for each row from King to Soldier, as in "
                f"{list(USUAL_PAY)}, not {brief(given)} (R17)"
            )
        pay = [
            whole(f"the {office}'s pay", as_count(amount), 0, MOST_PAY)
            for office, amount in zip(OFFICES, amounts, strict=True)
        ]
        if not any(pay):
            raise InputError("some row must pay more than 0, or no chip would ever move (R17)")
        return pay

    @model_validator(mode="after")
    def _everyone_has_a_turn(self) -> Self:
        if self.cards < (needed := self.num_players * (self.hand + 1)):
            raise InputError(
                f"{self.num_players} players with a hand of {self.hand} need cards to be at least "
                f"{needed}, not {self.cards} (R16)"
            )
        return self
