"""What the pages of the API reference show, read from their mkdocstrings directives."""

import re
from pathlib import Path

import yaml

PAGES = sorted((Path(__file__).parents[2] / "docs/reference/api").glob("*.md"))


def module_of(page):
    return re.match(r"# `(.*)`", page.read_text("utf-8"))[1]


def shown_on(page):
    """The options of each directive, by the dotted name that it shows."""
    directives = re.findall(r"^::: (\S+)\n((?: .*\n)*)", page.read_text("utf-8"), re.MULTILINE)
    return {name: yaml.safe_load(rest)["options"] if rest else {} for name, rest in directives}


PUBLIC_MODULES = {"hiddenranks", *map(module_of, PAGES)}
