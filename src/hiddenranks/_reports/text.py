"""Results as text for a terminal."""

import json
from collections.abc import Sequence
from typing import Any


def printable(text: str) -> str:
    """Text from a shared file, without the codes that would command a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first to the left, the others to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0]]
        cells += [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("  " + "  ".join(cells).rstrip())
    return "\n".join(lines)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))
