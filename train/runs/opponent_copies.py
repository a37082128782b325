"""A run's own copies of the agents that its recipe names, so that it can resume anywhere."""

from pathlib import Path, PureWindowsPath

from hiddenranks._common import files
from hiddenranks._common.folders import folder_name
from hiddenranks.agents.bundle import Bundle, module_file
from hiddenranks.agents.loading import add_to_bundle
from hiddenranks.agents.neural.weights import pack_weights, read_weights
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.train.recipe import Recipe

_FOLDER = "opponents"


def gather(recipe: Recipe, run: Path | None) -> Bundle:
    """From the run's copies where it has them, so that an opponent never changes midway.

    A module is the exception, since its user may have mended it: its copy is only a fallback.
    """
    bundle, agents = Bundle(), recipe.agents()
    for kind, text in map(source_of, agents if run else []):
        assert run is not None
        if kind is Kind.PATH and (copy := _weights_copy(run, text)).exists():
            bundle.weights[text] = read_weights(copy)
        elif kind is Kind.IMPORT and (copy := run / _FOLDER / module_file(text)).exists():
            bundle.modules[copy.name] = copy.read_bytes()
    with bundle.unpacked():
        for agent in agents:
            add_to_bundle(agent, bundle)
    return bundle


def keep(bundle: Bundle, run: Path) -> None:
    contents = {run / _FOLDER / name: source for name, source in bundle.modules.items()}
    for name, weights in bundle.weights.items():
        if not (copy := _weights_copy(run, name)).exists():
            contents[copy] = pack_weights(weights)
    for path, data in contents.items():
        path.parent.mkdir(exist_ok=True)
        files.write(path, data)


def _weights_copy(run: Path, name: str) -> Path:
    # Either system's separators, since the name may come from the other.
    title = PureWindowsPath(name).stem
    return run / _FOLDER / f"{folder_name(title, name)}.safetensors"
