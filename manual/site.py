"""MkDocs hooks that let the same pages read in the repository and on the site.

A page may link to any file of the repository. There is no public address to send such a link to,
so the file is taken into the site, under `repository/`.
"""

import json
import logging
import os
import posixpath
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files, InclusionLevel

_LOG = logging.getLogger("mkdocs.hooks")  # A warning here fails a strict build.
_TAKEN_IN = "repository"
# The offline plugin loads its shim from a CDN, unless a polyfill has "iframe-worker" in its name.
_SHIM = "assets/instead-of-iframe-worker.js"
_STYLESHEET = "assets/wider.css"
_WIDER = ".md-grid { max-width: 72rem; }\n"  # So that a line of 100 characters of code fits.
_NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"
_LANGUAGES = {".py": "python", ".cff": "yaml", ".yml": "yaml", ".toml": "toml", ".json": "json"}
# Code is matched too, so that what looks like a link inside it is passed over.
_CODE_OR_LINK = re.compile(
    r"""
    (?P<ticks>`+) .*? (?<!`) (?P=ticks) (?!`)
    | (?P<opening> \]\( | ^\[[^\]\n]+\]:[ ] | <img[ ][^>]*?src=" ) (?P<address> [^\s)"]+ )
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)


@event_priority(100)  # Before the offline plugin looks for a shim.
def on_config(config: MkDocsConfig) -> None:
    config.extra["polyfills"] = [_SHIM]
    config.extra_css.append(_STYLESHEET)
    config.mdx_configs.setdefault("toc", {})["slugify"] = github_anchor


def on_files(files: Files, config: MkDocsConfig) -> None:
    repository = _Repository(files, config)
    for page in files.documentation_pages():
        if page.abs_src_path:
            page.content_string = repository.mended(Path(page.abs_src_path).resolve())
    for path in sorted(repository.root.glob("*.md")):
        repository.take_in(path)
    files.append(File.generated(config, _SHIM, content=_search_shim(files)))
    files.append(File.generated(config, _STYLESHEET, content=_WIDER))


def github_anchor(heading: str, separator: str) -> str:
    """The anchor that GitHub gives a heading: every space counts, and so does any alphabet."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", separator)


def _search_shim(files: Files) -> str:
    """A script that lets a page on disk search, though it may not start a worker from a file."""
    (worker,) = (each for each in files if re.search(r"workers/search\..*\.js$", each.src_uri))
    return f"""\
if (location.protocol === "file:") {{
  const source = new Blob([{json.dumps(worker.content_string)}], {{ type: "text/javascript" }});
  window.Worker = class extends Worker {{
    constructor() {{ super(URL.createObjectURL(source)); }}
  }};
}}
"""


class _Repository:
    """The checkout, from which files are added to the site as links to them are found."""

    def __init__(self, files: Files, config: MkDocsConfig) -> None:
        self.root = Path(config.config_file_path).resolve().parent
        self._docs = Path(config.docs_dir).resolve()
        self._files = files
        self._config = config
        self._taken: set[Path] = set()

    def mended(self, page: Path) -> str:
        """A page's Markdown, with each link leading to its target's place on the site."""

        def mend(found: re.Match[str]) -> str:
            if found["ticks"]:
                return found[0]
            return found["opening"] + self._mended_address(page, found["address"])

        return _CODE_OR_LINK.sub(mend, page.read_text("utf-8"))

    def take_in(self, path: Path) -> None:
        """Add a file or a folder to the site, with all that it leads to."""
        if path in self._taken or self._is_in_docs(path):
            return
        self._taken.add(path)  # First, since two pages may link to each other.
        file = File.generated(
            self._config,
            self._place_of(path),
            content=self._content_of(path),
            inclusion=InclusionLevel.NOT_IN_NAV,
        )
        self._files.append(file)

    def _mended_address(self, page: Path, address: str) -> str:
        parts = urlsplit(address)
        if parts.scheme or parts.netloc or not parts.path:
            return address
        target = (page.parent / unquote(parts.path)).resolve()
        if self.root not in target.parents or not os.path.exists(target):
            name = page.relative_to(self.root).as_posix()
            _LOG.warning("%s links to %s, which is not in the repository", name, address)
            return address
        return parts._replace(path=self._link(page, target)).geturl()

    def _link(self, source: Path, target: Path) -> str:
        self.take_in(target)
        folder = posixpath.dirname(self._place_of(source))
        return quote(posixpath.relpath(f"/{self._place_of(target)}", f"/{folder}"))

    def _is_in_docs(self, path: Path) -> bool:
        """Whether MkDocs has it already. It has no page for a folder, even under docs/."""
        return path.is_file() and self._docs in path.parents

    def _place_of(self, path: Path) -> str:
        if self._is_in_docs(path):
            return path.relative_to(self._docs).as_posix()
        place = f"{_TAKEN_IN}/{path.relative_to(self.root).as_posix()}"
        if path.is_dir():
            return f"{place}/folder-contents.md"  # Not index.md, which a README there becomes.
        if path.suffix != ".md" and _is_source(path):
            return f"{place}.md"
        return place

    def _content_of(self, path: Path) -> str | bytes:
        name = path.relative_to(self.root).as_posix()
        if path.is_dir():
            return f"{_NOT_SEARCHED}# `{name}/`\n\n{self._list_of(path)}"
        if path.suffix == ".md":
            return self.mended(path)
        if _is_source(path):
            return f"{_NOT_SEARCHED}# `{name}`\n\n{_listing(path)}"
        return path.read_bytes()

    def _list_of(self, folder: Path) -> str:
        lines = []
        for path in sorted(folder.iterdir()):
            if not path.name.startswith((".", "__pycache__")):
                slash = "/" if path.is_dir() else ""
                lines.append(f"- [`{path.name}{slash}`]({self._link(folder, path.resolve())})\n")
        return "".join(lines)


def _is_source(path: Path) -> bool:
    """Whether a file is for reading. Any other, such as a notebook, is for downloading."""
    if path.suffix in (".ipynb", ".svg"):
        return False
    try:
        return "\0" not in path.read_text("utf-8")
    except UnicodeDecodeError:
        return False


def _listing(path: Path) -> str:
    text = path.read_text("utf-8")
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)  # So that no fence in the file closes it.
    return f"{fence}{_LANGUAGES.get(path.suffix, 'text')}\n{text.rstrip()}\n{fence}\n"
