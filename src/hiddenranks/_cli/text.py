"""`hiddenranks positions`."""

from pathlib import Path
from typing import Annotated

import typer

from hiddenranks._cli import flags
from hiddenranks._common import files
from hiddenranks._common.errors import user_path

_MOST_TEMPLATE_BYTES = 1 << 20


def positions(
    game: flags.GameName,
    out: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            help="A new or empty folder for the data set. Give it again to carry on after an "
            "interruption.",
        ),
    ],
    games: Annotated[
        int, typer.Option(metavar="N", parser=flags.count, help="The number of games to play.")
    ] = 200,
    per_game: Annotated[
        int,
        typer.Option(
            metavar="N",
            parser=flags.count,
            help="The largest number of positions to take from one game.",
        ),
    ] = 8,
    player: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="An agent that plays the games. If you repeat this flag, each seat draws one "
            "of them for a game. Default: champion.",
        ),
    ] = None,
    coach: Annotated[
        str, typer.Option(metavar="AGENT", help="The network or search that values the moves.")
    ] = "champion",
    test_share: Annotated[
        float,
        typer.Option(
            metavar="X",
            help="The chance that a deal goes to the test split, with all of its positions.",
        ),
    ] = 0.1,
    format: Annotated[
        str,
        typer.Option(
            metavar="parquet|jsonl", help="The format of the files: Parquet or JSON Lines."
        ),
    ] = "parquet",
    language: Annotated[
        str, typer.Option(metavar="en|zh", help="The language of the prompts: English or Chinese.")
    ] = "en",
    style: Annotated[
        str,
        typer.Option(
            metavar="chat|standalone",
            help="With chat, the rules are in the system message. A standalone prompt holds "
            "them itself.",
        ),
    ] = "chat",
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file with your own layout of a prompt.")
    ] = None,
    history: Annotated[
        int,
        typer.Option(
            metavar="N",
            parser=flags.count,
            help="The fewest events that a prompt tells. Where fewer are new, earlier ones "
            "make up the number.",
        ),
    ] = 0,
    rule: flags.RuleFlags = None,
    seed: flags.Seed = 0,
    workers: flags.Workers = 1,
    allow_imports: flags.AllowImports = False,
) -> None:
    """Write a data set of positions for language models.

    This plays games and picks decisions from them. Each row has a prompt, the legal moves and a
    coach's value of each move.
    """
    from hiddenranks.text import write_positions

    layout = None
    if template is not None:
        with files.blaming(user_path(template)):
            layout = files.read_text(user_path(template), _MOST_TEMPLATE_BYTES)
    sizes = write_positions(
        game,
        out,
        games,
        per_game=per_game,
        players=player or "champion",
        coach=coach,
        test_share=test_share,
        format=format,
        language=language,
        style=style,
        template=layout,
        history=history,
        rules=flags.parse_assignments(rule),
        seed=seed,
        workers=workers,
        allow_imports=allow_imports,
    )
    print(f"Wrote {sizes['train']:,} positions to train on and {sizes['test']:,} to test to {out}")
