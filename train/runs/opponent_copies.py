"""A run's own copies of what its recipe names, so that it can resume anywhere."""

from pathlib import Path, PureWindowsPath

from hiddenranks._common import files
from hiddenranks._common.folders import folder_name
from hiddenranks.agents.bundle import Bundle, bundled
from hiddenranks.agents.importing import import_factory
from hiddenranks.agents.loading import add_to_bundle, trusted
from hiddenranks.agents.networks.weights import pack_weights, read_weights
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.train.recipe.settings import Recipe

_FOLDER = "opponents"


def gather(recipe: Recipe, run: Path | None, bundle: Bundle, allow_imports: bool) -> None:
    """From the run's copies where it has them, so that an opponent never changes midway.

    A module is the exception, since its user may have mended it: its copy is only a fallback.
    """
    agents, network = recipe.sources(), recipe.design().name
    if run:
        bundle.add_copy(network, run)
        for kind, text in map(source_of, agents):
            if kind is Kind.IMPORT:
                bundle.add_copy(text, run)
            elif (
                kind is Kind.PATH
                and not bundled(text)
                and (copy := _weights_copy(run, text)).exists()
            ):
                bundle.weights[text] = trusted(read_weights(copy), copy, run, allow_imports)
    with bundle.unpacked():
        for agent in agents:
            add_to_bundle(agent, bundle, allow_imports)
        if ":" in network:
            import_factory(network)
            bundle.add_class(network)


def keep(recipe: Recipe, bundle: Bundle, run: Path) -> None:
    bundle.keep_modules(run)
    for name in bundle.weights.keys() & recipe.sources():
        if not (copy := _weights_copy(run, name)).exists():
            copy.parent.mkdir(exist_ok=True)
            files.write(copy, pack_weights(bundle.weights[name]))


def _weights_copy(run: Path, name: str) -> Path:
    # Either system's separators, since the name may come from the other.
    title = PureWindowsPath(name).stem
    return run / _FOLDER / f"{folder_name(title, name)}.safetensors"
