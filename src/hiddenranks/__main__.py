"""The `hiddenranks` command, which gathers the packages' own."""

from collections.abc import Callable
from typing import Annotated

import typer

from hiddenranks import __version__
from hiddenranks._cli.app import run
from hiddenranks._cli.benchmark import benchmark
from hiddenranks._cli.evaluation import evaluate, tournament
from hiddenranks._cli.findings import analyse, export, figures
from hiddenranks._cli.play import play, replay
from hiddenranks._cli.text import positions
from hiddenranks._cli.training import beliefs, exploit, imitate, sweep, train

COMMANDS: dict[str, Callable[..., None]] = {
    "train": train,
    "imitate": imitate,
    "beliefs": beliefs,
    "eval": evaluate,
    "tournament": tournament,
    "benchmark": benchmark,
    "exploit": exploit,
    "sweep": sweep,
    "play": play,
    "replay": replay,
    "analyse": analyse,
    "export": export,
    "figures": figures,
    "positions": positions,
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hiddenranks {__version__}")
        raise typer.Exit


def top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train and evaluate agents for Republic and for Junqi with rock-paper-scissors armies."""


def main() -> None:
    run(top_level, **COMMANDS)


if __name__ == "__main__":
    main()
