"""Passages of the manual that a program writes. Each stands between two comments that name it.

They are written into the pages themselves, so that a page also reads whole in the repository.
"""

import re
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n)(.*?)(<!-- end of generated -->)", re.DOTALL)


def pages(root: Path = ROOT) -> list[Path]:
    """Every page of the manual, with the README and the others at the top."""
    return sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])


def blocks_in(page: Path) -> dict[str, str]:
    """The text of each generated passage, by its name."""
    return {found[2]: found[3].strip() for found in _BLOCK.finditer(page.read_text("utf-8"))}


def write_blocks(passages: Mapping[str, str], root: Path = ROOT) -> None:
    """Put each passage in its place, and leave the other passages as they are.

    Args:
        passages: Markdown, by the name that its place has.
        root: the checkout.

    Raises:
        LookupError: if a passage has no place. Nothing is written then.
    """
    places = {name for page in pages(root) for name in blocks_in(page)}
    if homeless := sorted(passages.keys() - places):
        raise LookupError(f"no page has a place for {', '.join(homeless)}")

    def filled(found: re.Match[str]) -> str:
        if found[2] not in passages:
            return found[0]
        return f"{found[1]}\n{passages[found[2]].strip()}\n\n{found[4]}"

    for page in pages(root):
        before = page.read_text("utf-8")
        after = _BLOCK.sub(filled, before)
        if after != before:
            page.write_text(after, "utf-8")
