"""A player's set-up (J4), and the forms in which a user may give one."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from hiddenranks._common import files, outputs
from hiddenranks._common.errors import InputError, brief, one_of, user_path, warn_ignored
from hiddenranks.envs.junqi.board import FRONT_ROW, ROWS, SECTORS
from hiddenranks.envs.junqi.formats import grid, jql
from hiddenranks.envs.junqi.formats.cells import (
    DEPTH,
    MOST_BYTES,
    SECTOR,
    Cell,
    Rows,
    check_army,
    check_posts,
    is_pair,
    shaped,
)
from hiddenranks.envs.junqi.pieces import ARM_NAMES, SIDE_NAMES


@dataclasses.dataclass(frozen=True)
class Setup:
    """Where one side's pieces start, as their owner sees them.

    Making a set-up checks it against the rules for the army and its placing, J3 and J4.

    Args:
        rows: Six rows, the front one first, of `(arm, kind)`, with None for each camp.
    """

    rows: Rows

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", shaped(self.rows))
        check_posts(self.rows)
        check_army(self.rows)

    @classmethod
    def load(cls, path: str | os.PathLike[str], arm: str = "rock") -> Self:
        """Read a set-up from a file.

        Args:
            path: A text grid, or a `.jql` layout, which gives one sector.
            arm: The arm of a `.jql` layout's pieces.

        Returns:
            The set-up.
        """
        with files.blaming(found := user_path(path)):
            data = files.read_bytes(found, MOST_BYTES)
            if jql.is_jql(data) or found.suffix.lower() == ".jql":
                return cls.from_jql([data], [arm])
            if one_of("arm", arm, ARM_NAMES) != "rock":
                warn_ignored("arm", "a grid names each piece's arm itself")
            return cls.from_text(files.decode(data))

    @classmethod
    def from_jql(cls, layouts: Sequence[Any], arms: Sequence[str] | None = None) -> Self:
        """Join QQ Junqi layouts side by side.

        Args:
            layouts: A layout for each sector from the owner's left, as a path or as bytes.
            arms: An arm for each layout. By default one or two layouts are rock, and three or six
                go rock, scissors, paper in turn.

        Returns:
            The set-up.
        """
        if not isinstance(layouts, list | tuple) or len(layouts) not in SECTORS:
            raise InputError(f"give a list of 1, 2, 3 or 6 .jql layouts, not {brief(layouts)}")
        if arms is None:
            arms = ARM_NAMES * (len(layouts) // 3) or ARM_NAMES[:1] * len(layouts)
        if not isinstance(arms, list | tuple) or len(arms) != len(layouts):
            raise InputError(f"give an arm for each of {len(layouts)} layouts, not {brief(arms)}")
        sectors = [
            jql.read(layout, one_of("arm", arm, ARM_NAMES))
            for layout, arm in zip(layouts, arms, strict=True)
        ]
        return cls(tuple(sum((each[row] for each in sectors), ()) for row in range(DEPTH)))

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read a set-up from a text grid.

        Args:
            text: Six lines of cells such as `R8` or `SB`, as `to_text` writes them.

        Returns:
            The set-up.
        """
        return cls(grid.read(text))

    @classmethod
    def from_view(cls, view: Mapping[str, Any], side: str | None = None) -> Self:
        """Take a side's pieces from a game, before its first move.

        Args:
            view: What `env.view(agent)` returns.
            side: `"red"` or `"blue"`. By default the viewer's.

        Returns:
            That side's set-up.
        """
        if not isinstance(view, Mapping) or view.get("game") != "junqi":
            raise InputError(f"give what a Junqi environment's view() returns, not {brief(view)}")
        side = one_of("side", side or SIDE_NAMES[view["seat"] or 0], SIDE_NAMES)
        width = view["width"]
        cells: list[Cell] = [None] * (ROWS * width)
        for piece in view["pieces"]:
            if piece["side"] == side:
                cells[piece["post"] if side == "red" else ~piece["post"]] = (
                    piece["arm"],
                    piece["kind"],
                )
        starts = range(FRONT_ROW * width, ROWS * width, width)
        return cls(tuple(tuple(cells[first : first + width]) for first in starts))

    def to_text(self) -> str:
        """Write the set-up as a text grid.

        Returns:
            The six lines that `from_text` reads.
        """
        return grid.write(self.rows)

    def to_jql(self) -> list[tuple[bytes, str]]:
        """Convert the set-up to QQ Junqi layouts. Each sector must be a whole army of one arm.

        Returns:
            Each sector's layout, as bytes, with its arm.
        """
        layouts: list[tuple[bytes, str]] = []
        for first in range(0, len(self.rows[0]), SECTOR):
            sector = tuple(row[first : first + SECTOR] for row in self.rows)
            with files.blaming(f"sector {len(layouts) + 1} is no .jql layout, so save a text grid"):
                layouts.append(jql.write(sector))
        return layouts

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the set-up to a file.

        Args:
            path: A file for a grid. `NAME.jql` gives a file for each sector, as in
                `NAME-1-rock.jql`.

        Returns:
            The paths that were written.
        """
        found = user_path(path)
        if found.suffix.lower() != ".jql":
            contents = {found: self.to_text().encode()}
        elif len(layouts := self.to_jql()) == 1:
            contents = {found: layouts[0][0]}
        else:
            contents = {
                found.with_stem(f"{found.stem}-{number}-{arm}"): data
                for number, (data, arm) in enumerate(layouts, 1)
            }
        with contextlib.ExitStack() as claims:
            for each in contents:
                claims.enter_context(outputs.claimed(each, outputs.Kind("a set-up", Setup.load)))
            for each, data in contents.items():
                files.write(each, data)
        return [str(each) for each in contents]

    def pieces(self) -> Iterator[tuple[int, str, str]]:
        """Go through the pieces.

        Returns:
            An iterator over each piece's post, as its owner numbers them, with its arm and kind.
        """
        cells = (cell for row in self.rows for cell in row)
        for post, cell in enumerate(cells, FRONT_ROW * len(self.rows[0])):
            if cell:
                yield post, *cell


def as_setup(given: Any, sectors: int) -> Setup:
    """Any form that `reset` takes. One `.jql` layout serves for every sector."""
    if isinstance(given, Setup):
        setup = given
    elif isinstance(given, str) and "\n" in given:
        setup = Setup.from_text(given)
    elif isinstance(given, str | os.PathLike | bytes):
        setup = Setup.from_jql([given]) if isinstance(given, bytes) else Setup.load(given)
        if len(setup.rows[0]) == SECTOR:
            setup = Setup.from_jql([setup.to_jql()[0][0]] * sectors)
    elif isinstance(given, Mapping):
        setup = Setup.from_jql(list(given.values()), list(given))
    elif isinstance(given, list | tuple) and all(is_pair(each) for each in given):
        setup = Setup.from_jql([each[0] for each in given], [each[1] for each in given])
    else:
        setup = Setup.from_jql(given)
    if (width := len(setup.rows[0])) != SECTOR * sectors:
        raise InputError(f"it has {width} columns, and this board has {SECTOR * sectors} (J1)")
    return setup
