"""Games that a release played, kept as actions, and hashes of what their seats observe."""

import hashlib
from pathlib import Path

import numpy as np

from playing import MODULES

CASES = {
    "republic": {
        "default": {},
        "unrefereed": {"num_players": 6, "challenges": True, "dismiss_new_card": True},
        "open": {"num_players": 3, "open_ballot": True, "majority": "voters"},
    },
    "junqi": {
        "default": {},
        "total": {"preset": "total", "camp_limit": "all"},
        "double": {"preset": "double"},
        "classic": {"preset": "classic", "deployment": "players"},
    },
}
# Scripts played most of them, so that fights, promotions and votes all happen.
ACTIONS = dict(np.load(Path(__file__).parents[1] / "golden" / "actions.npz"))


def kept_games(game, case, observation="planes"):
    """Four games from a seed, and (steps, 4): the actions that were played in them."""
    games = MODULES[game].batch(4, seed=1, observation=observation, **CASES[game][case])
    return games, ACTIONS[f"{game} {case}"].astype(np.int64)


def fingerprint(game, case, observation):
    games, played = kept_games(game, case, observation)
    digest = hashlib.sha256()
    for actions in played:
        seen = games.observe()
        arrays = [games.seats, *(seen[key] for key in sorted(seen)), actions, *games.step(actions)]
        for array in arrays:
            digest.update(f"{array.dtype}{array.shape}".encode() + np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def fingerprints(game, observations=("planes", "features")):
    return {
        f"{case} {observation}": fingerprint(game, case, observation)
        for case in CASES[game]
        for observation in observations
    }
