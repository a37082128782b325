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
    num_players: int = Field(
        default=4,
        ge=3,
        le=MOST_PLAYERS,
        description="The number of players. The game's original description misprints its range "
        'as "36".',
    )
    challenges: bool = Field(
        default=False,
        description="The players must spot contradictions themselves, since the engine does not "
        "referee (R12 to R14).",
    )
    majority: Literal["table", "voters", "with_proposer"] = Field(
        default="table",
        description="The support that an impeachment needs: half of all the players still in "
        "(`table`), half of the others (`voters`), or half of all with the mover "
        "counted in favour (`with_proposer`) (R9).",
    )
    open_ballot: bool = Field(
        default=False, description="Each ballot is public as soon as it is cast (R9)."
    )
    dismiss_new_card: bool = Field(
        default=False, description="The card just appointed may itself be dismissed (R7)."
    )
    preset: Literal["standard", "tiny"] = Field(
        default="standard",
        description="A named set of options, which any option that you give overrides.",
    )
    cards: int = Field(
        default=CARDS,
        ge=6,
        le=CARDS,
        description="The size of the deck. It must be at least `num_players * (hand + 1)`, so "
        "that everyone has a turn (R16).",
    )
    hand: int = Field(
        default=HAND, ge=1, le=HAND, description="The number of cards dealt to each player (R16)."
    )
    head_start: int = Field(
        default=0,
        ge=0,
        le=10,
        description="Each seat starts with this many more chips than the seat after it (R16).",
    )
    pay: list[Annotated[int, Field(ge=0, le=MOST_PAY)]] = Field(
        default=list(USUAL_PAY),
        min_length=ROWS,
        max_length=ROWS,
        description="The pay of each row, from King to Soldier. At least one must be above 0 "
        "(R17).",
    )
    chips: int = Field(
        default=USUAL_CHIPS,
        ge=0,
        le=MOST_CHIPS,
        description="The chips that each player starts with (R17).",
    )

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
