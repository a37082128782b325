"""`hiddenranks play` and `hiddenranks replay`."""

import importlib.util
import itertools
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from hiddenranks._cli import flags
from hiddenranks._common.errors import InputError, folded, user_path, warn_ignored
from hiddenranks._reports.text import print_json, printable
from hiddenranks.envs.registry import make_game

_USUAL_NETWORKS = ["pretrained", "expert", "master", "champion", "champion+search"]
_USUAL_AGENTS = [*_USUAL_NETWORKS, "heuristic", "greedy", "random"]

_Port = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The page's port on 127.0.0.1. Port 0 is any free one. Default: the first "
        "free port from 8710 for Republic, and from 8720 for Junqi.",
    ),
]
_NoBrowser = Annotated[
    bool,
    typer.Option(
        "--no-browser", help="Serve the page and print its address, but do not open a browser."
    ),
]


def _seed(text: str | int) -> int | None:
    return None if folded(str(text)) == "random" else flags.count(text)


def play(
    game: flags.GameName,
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[AGENT]...",
            help="The opponents that the page offers. With --terminal they take the other "
            "seats in turn. Default: the built-in levels, or pretrained with --terminal.",
            show_default=False,
        ),
    ] = None,
    terminal: Annotated[
        bool,
        typer.Option(
            "--terminal", help="Play by typing in the terminal, which needs no web extra."
        ),
    ] = False,
    seat: Annotated[
        str, typer.Option(metavar="N", help="Your seat: a number from 0, or in Junqi red or blue.")
    ] = "0",
    setup: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Your Junqi set-up, as a grid file. Or repeat the flag to give a .jql file "
            "for each sector.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N|random",
            parser=_seed,
            help="The seed of the first deal. Each later game takes the next seed. With "
            "random, every deal is fresh, and its seed is shown once the game is over. "
            "Default: random.",
        ),
    ] = None,
    rule: flags.RuleFlags = None,
    record: flags.RecordFile = None,
    port: _Port = None,
    no_browser: _NoBrowser = False,
    allow_imports: flags.AllowImports = False,
) -> None:
    """Play against agents, in the browser or the terminal.

    The page is served on this machine, and needs the web extra. There --seat and --rule are
    defaults that you can change.
    """
    from hiddenranks._play.looking_back import seat_among
    from hiddenranks._play.registry import PRESENTERS, presenter_of
    from hiddenranks._play.session_store import SessionStore
    from hiddenranks.agents.registry import names as built_in

    rules = flags.parse_assignments(rule)
    made = make_game(game, rules)
    presenter = presenter_of(made)
    army = None
    if terminal and (port or no_browser):
        warn_ignored("--port" if port else "--no-browser", "it is for the page, not --terminal")
    if not terminal:
        _require_web("; or pass --terminal")
        made = make_game(game, {**presenter.page_rules, **rules})
    if setup:
        if presenter.deployment is None:
            having = [name for name, each in PRESENTERS.items() if each.deployment]
            raise InputError(f"--setup is for {' and '.join(having)}")
        army = presenter.deployment.read(made, setup)
    offered = built_in(made.name)
    usual = [name for name in _USUAL_AGENTS if name.removesuffix("+search") in offered]
    names = agents or (usual[:1] if terminal else usual)
    if terminal and len(names) >= made.num_seats:
        raise InputError(f"{len(names)} opponents do not fit a table of {made.num_seats} with you")
    unfinished = None if terminal else platformdirs.user_state_path("hiddenranks") / "unfinished"
    store = SessionStore(
        made,
        names,
        seat=seat_among(seat, made) or 0,
        seed=seed,
        record=user_path(record) if record else None,
        setup=army,
        allow_imports=allow_imports,
        unfinished=unfinished,
        setups=platformdirs.user_data_path("hiddenranks") / "setups",
    )
    if terminal:
        from hiddenranks._play import terminal as typed

        opponents = list(itertools.islice(itertools.cycle(store.agents), made.num_seats - 1))
        typed.play(store.new_table(rules, store.seat, opponents))
    else:
        from hiddenranks._play.web.server import serve

        serve(store, port=port, browser=not no_browser)


def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A record file, as --record writes.")
    ],
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Replay every game in the file, and exit with status 2 at the first bad line. "
            "With --json, print the file's name and its numbers of games and decisions.",
        ),
    ] = False,
    game: Annotated[
        int,
        typer.Option(
            metavar="N", parser=flags.count, help="The number of the game to show, counted from 1."
        ),
    ] = 1,
    seat: Annotated[
        str,
        typer.Option(
            metavar="N",
            help="Whose view to take: a seat's number from 0, red, blue, or the referee, who "
            "sees everything.",
        ),
    ] = "referee",
    browser: Annotated[
        bool,
        typer.Option(
            "--browser",
            help="Step through the game in the browser, with a log of the last 200 moments.",
        ),
    ] = False,
    gif: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Export the game as an animated GIF of up to 3,000 frames."
        ),
    ] = None,
    port: _Port = None,
    no_browser: _NoBrowser = False,
    json: flags.Json = False,
) -> None:
    """Show a recorded game, export it, or check a whole file.

    Without --check, --browser or --gif, the game is shown in the terminal, one move for each Enter.
    Into a pipe, the whole log is printed.
    """
    browser = browser or no_browser
    if check + browser + bool(gif) > 1 or (json and not check):
        raise InputError("give one of --check, --browser and --gif; --json belongs to --check")
    if port and not browser:
        warn_ignored("--port", "it needs --browser")
    if check and (game, seat) != (1, "referee"):
        warn_ignored("--game" if game != 1 else "--seat", "--check verifies the whole file")
    if check:
        _check(user_path(file), json)
        return

    from hiddenranks._play.looking_back import ReviewCache, Shelf, seat_among

    shelf = Shelf(user_path(file))
    review = ReviewCache(shelf).get(str(game), seat)
    if gif:
        if user_path(gif).suffix.lower() != ".gif":
            raise InputError(f"{gif} must end in .gif")
        from hiddenranks._play.gif import save_gif

        save_gif(review, user_path(gif))
        print(f"Wrote {len(review):,} pictures to {gif}")
    elif browser:
        _require_web("")
        from hiddenranks._play.web.server import serve

        viewer = seat_among(seat, review.game, referee=True)
        place = f"#review/{game}/{'referee' if viewer is None else viewer}"
        serve(shelf, port=port, browser=not no_browser, place=place)
    else:
        from hiddenranks._play import terminal as typed

        names = (
            f"player_{at} is {printable(name)}" for at, name in enumerate(review.record.agents)
        )
        print(f"Game {game}: {', '.join(names)}.")
        typed.replay(review)


def _check(path: Path, json: bool) -> None:
    from hiddenranks.envs import records

    games = decisions = 0
    try:
        for record in records.read(path):
            games += 1
            decisions += len(record.actions)
    except InputError as error:
        if games:
            error.add_note(f"The {_in_games(games)} before that line can be read.")
        raise
    if not games:
        raise InputError(f"{path} holds no games")
    if json:
        print_json({"file": str(path), "games": games, "decisions": decisions})
    else:
        print(f"{path}: all {_in_games(games)} replayed as recorded.")


def _in_games(count: int) -> str:
    return "1 game" if count == 1 else f"{count:,} games"


def _require_web(otherwise: str) -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise InputError(f"the page needs hiddenranks installed with its `web` extra{otherwise}")
