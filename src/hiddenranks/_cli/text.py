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
    out: Annotated[Path, typer.Argument(metavar="DIR", help="For the data set.")],
    games: Annotated[int, typer.Option(metavar="N", parser=flags.count, help="To play.")] = 200,
    per_game: Annotated[
        int, typer.Option(metavar="N", parser=flags.count, help="The most positions from a game.")
    ] = 8,
    player: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Who plays. May be repeated. Default: champion."),
    ] = None,
    coach: Annotated[
        str, typer.Option(metavar="AGENT", help="The network or search that values the moves.")
    ] = "champion",
    test_share: Annotated[float, typer.Option(metavar="X", help="Of the deals.")] = 0.1,
    format: Annotated[str, typer.Option(metavar="parquet|jsonl", help="Of the files.")] = "parquet",
    language: Annotated[str, typer.Option(metavar="en|zh", help="Of the prompts.")] = "en",
    style: Annotated[
        str, typer.Option(metavar="chat|standalone", help="A standalone prompt holds the rules.")
    ] = "chat",
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own layout of a prompt.")
    ] = None,
    history: Annotated[
        int, typer.Option(metavar="N", parser=flags.count, help="The fewest events to tell.")
    ] = 0,
    rule: flags.RuleFlags = None,
    seed: flags.Seed = 0,
    workers: flags.Workers = 1,
    allow_imports: flags.AllowImports = False,
) -> None:
    """Write a data set of prompts, legal moves and a coach's values."""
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
