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
    preset: Literal["standard", "double", "total", "classic", "tiny", "small"] = Field(
        default="standard",
        description="A named set of options, which any option that you give overrides.",
    )
    arms: Literal[1, 3] = Field(
        default=3,
        description="The number of arms on each side. With 1 there is only rock, on the ordinary "
        "board (J1, J3).",
    )
    copies: Literal[1, 2] = Field(
        default=1,
        description="With 2, every piece count and the width of the board are doubled (J1, J3).",
    )
    deployment: Literal["random", "players"] = Field(
        default="random",
        description="The set-ups are drawn at `random`, or the `players` place their pieces as "
        "part of the game (J4).",
    )
    promotion: bool = Field(
        default=True,
        description="When an officer wins a fight, a lower officer of its arm can rise one rank "
        "(J10).",
    )
    conversion: bool = Field(
        default=True,
        description="When an officer wins and its arm has two or more marshals, a piece of that "
        "arm may become a bomb, a mine or a mobile flag (J12).",
    )
    counter_promotion: bool = Field(
        default=False,
        description="An officer that wins a fight decided by arms rises by 1 to 3 ranks (J11).",
    )
    veteran_promotion: bool = Field(
        default=False,
        description="An officer rises one rank on every third attacking win and every fourth "
        "defending win that was not decided by arms (J11).",
    )
    demotion: bool = Field(
        default=False,
        description="On every second death of an officer of one arm and rank, a higher officer of "
        "that arm drops one rank (J14).",
    )
    last_stand: bool = Field(
        default=False,
        description="An arm with no flag left can no longer promote or convert, and each further "
        "piece that it loses turns one of its lowest officers into a bomb (J15).",
    )
    camp_limit: Literal["mobile_flag", "all"] = Field(
        default="mobile_flag",
        description="The pieces that are removed after three turns running in a camp: only mobile "
        "flags, or `all` that can move (J16).",
    )
    idle_limit: int = Field(
        default=10,
        ge=1,
        le=1000,
        description="The game ends when a player has made this many moves since the last fight "
        "(J17).",
    )
    idle_result: Literal["loss", "draw"] = Field(
        default="loss",
        description="Reaching `idle_limit` is a `loss` for that player, or a `draw` (J17).",
    )
    engineer_beats_bomb: bool = Field(
        default=True,
        description="An engineer beats a bomb, whichever of them attacks. Otherwise both die (J7).",
    )
    mine_survives_bomb: bool = Field(
        default=False, description="A mine survives a bomb's attack. Otherwise both die (J7)."
    )
    marshal_shows_flag: bool = Field(
        default=False,
        description="When a marshal dies in a fight, the flags of its side and arm are shown (J8).",
    )
    field: Literal["full", "tiny", "small"] = Field(
        default="full",
        description="The `full` board, or a field of two rows that is small enough to solve, with "
        "three pieces a side (`tiny`) or five (`small`) (J20).",
    )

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
