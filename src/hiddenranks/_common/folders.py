"""Output folders: fresh names, experiments that resume, and the versions that filled them."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import json
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files, outputs
from hiddenranks._common.errors import FaultError, InputError, brief
from hiddenranks._common.version import __version__

FORMAT = 1
_PLAN = "experiment.json"


def unused(stem: str) -> Path:
    """A new folder under `runs/`, named for the time."""
    stem = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        path = Path("runs", stem if number == 1 else f"{stem}-{number}")
        path.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return path


def folder_name(title: str, content: Any) -> str:
    """Safe on any file system, and different for different content."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', title)[:60].strip('-.') or 'case'}-{digest[:10]}"


@contextlib.contextmanager
def experiment(
    path: Path | None, plan: Mapping[str, Any], **checks: Callable[[Any], None]
) -> Iterator[Path]:
    """The folder of this plan: empty, or begun with the same one. With None, a temporary one.

    A key that has one of the `checks` need not be equal: the check is given its earlier value.
    """
    if path is None:
        with tempfile.TemporaryDirectory(prefix="hiddenranks-") as place:
            yield Path(place)
        return
    if not (path / _PLAN).exists():
        outputs.require_empty(path)
    with outputs.locked(path, "working"):
        if (path / _PLAN).exists():
            _require_same(path, json.loads(json.dumps(plan)), checks)
        write_json(path / _PLAN, {"format": FORMAT, **plan})
        advice = f"finished jobs are kept: run the same command with --out {path} to carry on"
        try:
            yield path
        except KeyboardInterrupt:
            raise KeyboardInterrupt(advice) from None
        except (InputError, FaultError, OSError) as error:
            error.add_note(advice[0].upper() + advice[1:])
            raise


def _require_same(
    path: Path, plan: Mapping[str, Any], checks: Mapping[str, Callable[[Any], None]]
) -> None:
    with files.blaming(path / _PLAN):
        begun = files.parse_json(files.read_text(path / _PLAN, None))
        if not isinstance(begun, dict):
            raise InputError("it is damaged")
        files.check_format(begun.get("format"), FORMAT)
    for key, value in plan.items():
        if key not in checks and (was := begun.get(key)) != value:
            raise InputError(
                f"{path} holds an experiment with other {key}: {brief(was)}, not {brief(value)}; "
                "choose another --out"
            )
    for key, check in checks.items():
        check(begun.get(key))


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    files.write(path, json.dumps(values, indent=2, allow_nan=False).encode() + b"\n")


def versions(packages: Iterable[str]) -> dict[str, str]:
    ours = {"hiddenranks": __version__, "python": platform.python_version()}
    return ours | {name: importlib.metadata.version(name) for name in packages}
