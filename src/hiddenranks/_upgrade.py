"""All that knows an older stored format. The rest of the package reads only the newest.

Each function takes what a file held, as plain data, and gives what this release would have written.
`tests/golden/` has a sample of every format.
"""

import contextlib
import re
import tomllib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import IgnoredWarning

# Weights.


def weights_header(header: Mapping[str, Any], run: Path) -> dict[str, Any]:
    """Format 1 held only a scorer, and not its shaping. Format 2 only lacks optional keys."""
    if header["format"] > 1:
        return dict(header)
    sizes = {key: header.get(key) for key in ("hidden", "value_hidden")}
    rest = {key: value for key, value in header.items() if key not in sizes}
    return rest | {"network": "scorer", "options": sizes, "rules": {}, "shaping": _shaping_of(run)}


def _shaping_of(run: Path) -> Any:
    """From the recipe beside a run's weights, if there is one."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        shaping = tomllib.loads((run / "config.toml").read_text("utf-8-sig"))["ppo"]["shaping"]
        if 0 <= shaping <= 10:
            return float(shaping)
    return None


# Checkpoints.


def take_logged_rows(checkpoint: Tensors) -> tuple[Array, Array] | None:
    """Format 1 held the rows of `metrics.csv` and `anchors.csv`, which now have their own files."""
    if "metrics" not in checkpoint:
        return None
    return checkpoint.pop("metrics"), checkpoint.pop("anchors")


def games_in_progress(games: Tensors) -> Tensors:
    """Formats 1 and 2 held only the learner's actions, which do not decide a game.

    With no seat left for the learner, each gives way to its next deal.
    """
    if "owners" in games:
        return games
    count = len(games["episodes"])
    return games | {
        "lengths": np.zeros(count, np.int64),
        "owners": np.zeros((count, 0), np.int16),
        "memories": np.zeros((count, 0, 0), np.float32),
    }


def checkpoint_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 knew only PPO."""
    return {"algorithm": "ppo", **header}


# Policies that were saved with SB3. Their class's earlier path stays, as `train/_policy.py`.


@contextlib.contextmanager
def reading_sb3_policy() -> Iterator[None]:
    """Format 1 holds SB3's defaults for keywords that we ignore, which its user never gave."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IgnoredWarning)
        yield


# Records.

_ORIGIN = re.compile(r',"id":".*(?=,"check":)')


def record_without_origin(line: str) -> str:
    """The line as it was written before records had `id`, `deal` and `fingerprints`."""
    return _ORIGIN.sub("", line, 1)


def forfeit_rewards(
    stored: list[float], by_seat: list[float], by_agent: list[float]
) -> list[float]:
    """A forfeit used to pay the forfeiter's other seats, as the rules do. It reads corrected."""
    is_old = len(stored) == len(by_seat) and np.allclose(stored, by_seat, rtol=0, atol=1e-4)
    return by_agent if is_old else stored


# Experiment folders.

UNKNOWN_OBJECT = "an object"  # Format 1 knew no more of an agent that was given as one.


# An agent's identity is a hash that takes in the names of its classes, and some have moved.
EARLIER_NAMES = {
    ("hiddenranks.agents.networks.compiled_scorer", "ShippedAgent"): ("", "PretrainedAgent"),
    ("hiddenranks.agents.search.planner", "Planner"): ("", "SearchAgent"),
    ("hiddenranks.agents.tabular", "TabularAgent"): ("", "TableAgent"),
    ("hiddenranks.agents.search.beliefs", "Beliefs"): (
        "hiddenranks.agents.beliefs.model",
        "Beliefs",
    ),
    ("hiddenranks.agents.search.beliefs", "Model"): ("hiddenranks.agents.beliefs.model", "Model"),
}


def earlier_identities(hashed: str | None, typed: str | None, is_class: bool) -> list[str | None]:
    """An agent's in formats 2 and 1. The first knew a class only by the name that was `typed`."""
    if typed is None:
        return [hashed, UNKNOWN_OBJECT]
    return [hashed, typed if is_class else hashed]


def earlier_sweep_contents(weights: list[Any], code: list[Any]) -> list[list[Any]]:
    """What a trained case's folder was named for in formats 2 and 1. The first left code out."""
    return [weights + code, weights]


def adopt_folder(earlier_names: Iterable[Path], folder: Path) -> None:
    """Take over what an earlier release kept under another name, since it knew agents less well."""
    for earlier in earlier_names:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)


# Matches.


def match_tensors(stored: Tensors) -> Tensors:
    """The jobs of a searching exploiter had neither records nor luck."""
    added: Tensors = {"records": np.empty(0, np.uint8), "luck": np.zeros(len(stored["shares"]))}
    return added | stored
