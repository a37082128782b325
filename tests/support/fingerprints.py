"""Hashes of seeded play. `python tests/support/fingerprints.py` prints them as JSON."""

import hashlib
import json

import numpy as np

from hiddenranks import agents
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


def fingerprint(game, observation, rules):
    """Scripts play, so that fights, promotions and votes all happen."""
    games = MODULES[game].batch(4, seed=1, observation=observation, **rules)
    players, digest = [agents.load(name) for name in ("heuristic", "greedy")], hashlib.sha256()
    for step in range(900):
        seen = games.observe()
        actions = games.random_actions() if step % 7 == 0 else players[step % 2].act_batch(games)
        arrays = [games.seats, *(seen[key] for key in sorted(seen)), actions, *games.step(actions)]
        for array in arrays:
            digest.update(f"{array.dtype}{array.shape}".encode() + np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def fingerprints(game):
    return {
        f"{case} {observation}": fingerprint(game, observation, rules)
        for case, rules in CASES[game].items()
        for observation in ("planes", "features")
    }


if __name__ == "__main__":
    print(json.dumps({f"{game}_v0": fingerprints(game) for game in CASES}, indent=2))
