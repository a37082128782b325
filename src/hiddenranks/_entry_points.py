"""What `gymnasium.make` and `make_vec` call: these turn opponents' names into agents."""

from typing import Any

from hiddenranks.agents.loading import load_opponents
from hiddenranks.envs import SingleSeatEnv, SingleSeatVectorEnv


def single_seat(
    game: str, opponent: Any = "greedy", *, allow_imports: bool = False, **options: Any
) -> SingleSeatEnv:
    return SingleSeatEnv(game, load_opponents(opponent, game, 0, allow_imports), **options)


def vector(
    game: str,
    num_envs: int,
    opponent: Any = "greedy",
    *,
    allow_imports: bool = False,
    **options: Any,
) -> SingleSeatVectorEnv:
    return SingleSeatVectorEnv(
        game, load_opponents(opponent, game, 0, allow_imports), num_envs, **options
    )


# Gymnasium looks here for the render modes before it builds an environment.
single_seat.metadata = SingleSeatEnv.metadata  # type: ignore[attr-defined]
