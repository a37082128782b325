"""Hashes of seeded play. `python tests/support/fingerprints.py` prints them as JSON."""

import hashlib
import json
from pathlib import Path

import numpy as np

from hiddenranks import agents
from hiddenranks.eval import evaluate, tournament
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

# Where the idle clock draws, the agents of 0.2.0 let it run out. Its games there are kept as
# actions, and its agents are held to what they did under the other rules.
_ACTIONS_FILE = Path(__file__).parents[1] / "golden" / "junqi-classic-actions.bin"
CLASSIC_ACTIONS = np.fromfile(_ACTIONS_FILE, np.uint8).astype(np.int64).reshape(-1, 4)

STYLES = {
    "republic": ["random", "greedy", "heuristic", "impeacher", "opposer"],
    "junqi": ["random", "greedy", "heuristic", "hider"],
}


def fingerprint(game, observation, rules):
    """Scripts play, so that fights, promotions and votes all happen."""
    games = MODULES[game].batch(4, seed=1, observation=observation, **rules)
    players, digest = [agents.load(name) for name in ("heuristic", "greedy")], hashlib.sha256()
    for step in range(900):
        seen = games.observe()
        actions = games.random_actions() if step % 7 == 0 else players[step % 2].act_batch(games)
        if rules.get("preset") == "classic":
            actions = CLASSIC_ACTIONS[step]
        arrays = [games.seats, *(seen[key] for key in sorted(seen)), actions, *games.step(actions)]
        for array in arrays:
            digest.update(f"{array.dtype}{array.shape}".encode() + np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def fingerprints(game, observations=("planes", "features")):
    return {
        f"{case} {observation}": fingerprint(game, observation, rules)
        for case, rules in CASES[game].items()
        for observation in observations
    }


def agent_fingerprint(game, name, steps, **options):
    """The agent is asked for every seat. Random actions now and then lead it into every phase."""
    agent, digest = agents.load(name, seed=3, **options), hashlib.sha256()
    without_draws = {"idle_result": "loss"} if game == "junqi" else {}
    for rules in CASES[game].values():
        games = MODULES[game].batch(2, seed=2, **rules | without_draws)
        for step in range(steps):
            digest.update((actions := agent.act_batch(games)).astype("<i8").data)
            games.step(actions if step % 5 else games.random_actions())
    return digest.hexdigest()[:16]


def agent_fingerprints(game):
    return {name: agent_fingerprint(game, name, 700) for name in STYLES[game]} | {
        "search": agent_fingerprint(game, "search", 80),
        "search:40": agent_fingerprint(game, "search:40", 400),
        "pretrained": agent_fingerprint(game, "pretrained", 700),
        "pretrained, top action": agent_fingerprint(game, "pretrained", 300, deterministic=True),
    }


def match_fingerprints(game):
    """Published results cite their seeds, so these deals and seatings must stay."""
    match = evaluate(game, "pretrained", "heuristic", 12, seed=5).as_dict()
    field = tournament(game, [*STYLES[game][:3], "pretrained"], 24, seed=5).as_dict()
    played = {
        "evaluate": [match[key] for key in ("by_seat", "endings", "length")],
        "tournament": [[row["by_seat"] for row in field["ratings"]], field["length"]["mean"]],
    }
    return {
        name: hashlib.sha256(json.dumps(each).encode()).hexdigest()[:16]
        for name, each in played.items()
    }


if __name__ == "__main__":
    found = {f"{game}_v0": fingerprints(game) for game in CASES}
    found |= {f"{game} features_v1": fingerprints(game, ["features_v1"]) for game in CASES}
    found |= {f"{game} agents": agent_fingerprints(game) for game in CASES}
    found |= {f"{game} matches": match_fingerprints(game) for game in CASES}
    print(json.dumps(found, indent=2))
