"""Junqi's options and presets, and the form of a starting position."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from hiddenranks._common.errors import one_of
from hiddenranks._common.settings import Settings
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES

if TYPE_CHECKING:  # Type checkers take only a Literal that is written out.
    Side = str
    Arm = str
    Kind = str
else:
    Side, Arm, Kind = Literal[SIDE_NAMES], Literal[ARM_NAMES], Literal[KIND_NAMES]

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "double": {"copies": 2},
    "total": {
        "counter_promotion": True,
        "veteran_promotion": True,
        "demotion": True,
        "last_stand": True,
    },
    "classic": {
        "arms": 1,
        "promotion": False,
        "conversion": False,
        "engineer_beats_bomb": False,
        "marshal_shows_flag": True,
        "idle_limit": 35,
        "idle_result": "draw",
    },
    "tiny": {"field": "tiny", "deployment": "players", "idle_limit": 2},
    "small": {"field": "small", "deployment": "players", "idle_limit": 2},
}


class Options(Settings):
    preset: Literal["standard", "double", "total", "classic", "tiny", "small"] = "standard"
    arms: Literal[1, 3] = 3
    copies: Literal[1, 2] = 1
    deployment: Literal["random", "players"] = "random"
    promotion: bool = True
    conversion: bool = True
    counter_promotion: bool = False
    veteran_promotion: bool = False
    demotion: bool = False
    last_stand: bool = False
    camp_limit: Literal["mobile_flag", "all"] = "mobile_flag"
    idle_limit: int = Field(10, ge=1, le=1000)
    idle_result: Literal["loss", "draw"] = "loss"
    engineer_beats_bomb: bool = True
    mine_survives_bomb: bool = False
    marshal_shows_flag: bool = False
    field: Literal["full", "tiny", "small"] = "full"

    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS[one_of("preset", values.get("preset", "standard"), PRESETS)] | values

    def in_force(self) -> Self:
        """With the rules switched off that a small field's army can never bring into play (J20)."""
        if self.field == "full":
            return self
        idle = "promotion", "conversion", "demotion", "engineer_beats_bomb", "mine_survives_bomb"
        return self.model_copy(update=dict.fromkeys(idle, False))


class Piece(Settings):
    post: int
    side: Side
    arm: Arm
    kind: Kind
    revealed: bool = False


class Position(Settings):
    pieces: list[Piece]
    round: int = Field(1, ge=1, le=1_000_000)
    to_move: Side = "red"
