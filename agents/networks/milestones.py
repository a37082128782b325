"""The weights that a run keeps along the way, each in a file named for its step."""

import re
from pathlib import Path

MILESTONES = "checkpoints"  # their folder; a checkpoint proper also holds all that resuming needs
_NAME = re.compile(r"(\d{1,18})\.safetensors")


def milestone_path(run: Path, steps: int) -> Path:
    return run / MILESTONES / f"{steps:010}.safetensors"


def steps_of(path: Path) -> int | None:
    """How long the run had trained, if this is one of its milestones."""
    match = _NAME.fullmatch(path.name)
    return int(match[1]) if match and path.parent.name == MILESTONES else None


def milestones_in(folder: Path) -> list[tuple[int, Path]]:
    """With their steps, the earliest first. Any other folder has none."""
    if folder.name != MILESTONES or not folder.is_dir():
        return []
    found = [(steps, each) for each in folder.iterdir() if (steps := steps_of(each)) is not None]
    return sorted(found)


def run_of(weights: Path) -> Path:
    """The folder of the run that would have written this file: its own, or the one above that."""
    folder = weights.absolute().parent
    return folder if steps_of(weights) is None else folder.parent
