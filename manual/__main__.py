"""`python -m manual` rewrites the passages of the reference that come from the source."""

from manual import commands, observations, settings
from manual.blocks import write_blocks


def passages() -> dict[str, str]:
    """The Markdown of each passage, by the name of its place."""
    return commands.passages() | settings.passages() | observations.passages()


if __name__ == "__main__":
    write_blocks(passages())
