"""What an agent is. It is stated here because environments seat opponents, and know no agent."""

import inspect
from typing import Any, NamedTuple, Protocol

ACTING_METHODS = ("act", "act_batch", "act_many")  # One of them makes an object an agent.


class Agent(Protocol):
    """The protocol of an agent, which is anything that can choose for the seat whose turn it is.

    An agent need not inherit from this class. One of the first three methods is enough, and all the
    rest are optional.

    - `act(env)` gives an action in one game.
    - `act_batch(games)` gives one for each game of a `Batch`.
    - `act_many(envs)` gives one for each of several environments, which have histories.
    - `policy(games)` and `value(games)` give its probabilities and its expected return.
    - `reseed(seed)` makes it forget everything, and draw from this seed from now on.
    - `game_over(env, seat)` is handed a copy of each finished game, once for each seat it played.

    It may also have a `name`, the name of the `observation` that it reads, and `traits`.
    """

    # The package's own agents may have three more, which are not promised to users:
    # - `check_game(game)` raises an `InputError`, before any play, for a game that it cannot play.
    # - `count_incidents()` gives a `Counter` of its `replies`, `bad_replies` and `fallbacks`.
    # - `play_in_place` is the fast path of a compiled agent, which `agents/compiled.py` describes.
    #   It plays the real games on, as `act_batch` would, for as long as it is the agent's turn.

    def act(self, env: Any) -> int:
        """Choose an action for the seat whose turn it is.

        Args:
            env: A PettingZoo environment. Read only what `env.agent_selection` may know.

        Returns:
            The number of a legal action.
        """


class Traits(NamedTuple):
    """Facts that an agent may state about itself, in an attribute named `traits`.

    Attributes:
        mode: How it picks actions, as reports should put it.
        stateless: It keeps nothing from one call to the next, not even a random generator. One
            instance can then play every rotation of a deal, in any number of processes.
        recurrent: It keeps a memory in each game, so it must see each of its seat's decisions.
        games_at_once: The most games that an evaluation should play together.
        decisions_per_job: How many decisions it makes in a second or two, which sets the size of a
            tournament's jobs.
    """

    mode: str = "own code"
    stateless: bool = False
    recurrent: bool = False
    games_at_once: int = 1024
    decisions_per_job: int = 1 << 17


def has(agent: object, method: str) -> bool:
    return callable(getattr(agent, method, None))


def has_own(agent: object, method: str) -> bool:
    """Not through `__getattr__`: a wrapper cannot promise what only the agent inside can do."""
    return inspect.getattr_static(agent, method, None) is not None and has(agent, method)


def can_act(agent: object) -> bool:
    return not isinstance(agent, type) and any(has(agent, method) for method in ACTING_METHODS)


def name_of(agent: object) -> str:
    name = getattr(agent, "name", None)
    if isinstance(name, str):
        return name
    return agent.__name__ if isinstance(agent, type) else type(agent).__name__


def traits_of(agent: object) -> Traits:
    declared = inspect.getattr_static(agent, "traits", None)
    if isinstance(declared, Traits):
        return declared
    if has(agent, "act_batch") or has(agent, "act_many"):
        return Traits()
    return Traits(games_at_once=1, decisions_per_job=1 << 11)  # It may not tell games apart.
