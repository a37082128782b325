"""The rival script as agents: plain, or with a memory for its opponent's set-ups."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hiddenranks.agents.junqi.rivals import script
from hiddenranks.agents.rivals import Rival
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.junqi.board import MOST_POSTS
from hiddenranks.envs.junqi.game import Junqi
from hiddenranks.envs.junqi.pieces import ATTACKER_WINS
from hiddenranks.envs.junqi.state import MOVE, MOVED, NO_FLAGS, SHOWN

_DANGER = 12.0  # moves of detour round a post whose piece has always stopped an attack
_DOUBT = 30.0  # moves of detour to a headquarters that has never been found to hold a flag


class Commander(Rival):
    """It knows only the game that it is in."""

    game_name = Junqi.name
    style_type = script.Style
    script = script.choose


class Scout(Commander):
    """It walks where it got through in earlier games, to where it found flags.

    It learns only from its own seat's record (J19), so only what its own fights have shown.
    """

    traits = Commander.traits._replace(stateless=False, decisions_per_job=1 << 16)

    def __init__(self, name: str, style: Mapping[str, Any], seed: int) -> None:
        super().__init__(name, style, seed)
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on.

        Args:
            seed: As for `load`.
        """
        super().reseed(seed)
        # By post, of pieces that stood where they were set up.
        self._attacked = np.zeros(MOST_POSTS)
        self._held = np.zeros(MOST_POSTS)
        self._flags = np.zeros(MOST_POSTS)

    def game_over(self, env: Env, seat: int) -> None:
        """Go through a finished game again, and note what it showed of the enemy's set-up.

        Args:
            env: The game.
            seat: The one that it played.
        """
        for post, won in _attacks_on_unmoved(env, seat):
            self._attacked[post] += 1
            self._held[post] += not won
        public = env.raw_states["public"][0]
        me = env.raw_states["seats"][0, seat]
        found = (me["enemy"] != 0) & (me["marks"] & SHOWN != 0)
        if public["ending"] == NO_FLAGS and public["winners"] == 1 << seat:
            found[public["last"][seat]["target"]] = True
        self._flags += found

        walk = self.style["walk"]
        walk["danger"][0] = _DANGER * (2 * self._held - self._attacked) / (self._attacked + 1)
        walk["doubt"][0] = _DOUBT * (self._flags.max() - self._flags) / (self._flags.max() + 1)


def _attacks_on_unmoved(env: Env, seat: int) -> Iterator[tuple[int, bool]]:
    """Each post, as this seat numbers it, and whether the attack won."""
    states = env.rewound().raw_states
    actors = states["actor"]
    me = states["seats"][0, seat]
    phases = states["seats"]["phase"][0]
    outcomes = states["public"]["last"]["outcome"][0]
    for action in env.log.actions:
        moves = actors[0] == seat and phases[seat] == MOVE
        attacks = moves and me["enemy"][action] and not me["marks"][action] & MOVED
        env.game.loops.play_one(states, action)
        if attacks:
            yield action, outcomes[seat] == ATTACKER_WINS


KINDS = {"script": Commander, "scout": Scout}
