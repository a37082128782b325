"""Fonts for users' names in figures. Matplotlib's own has no Chinese."""

import contextlib
import functools
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import matplotlib
from matplotlib import font_manager, ft2font

from hiddenranks._common.errors import notify

_STYLED = re.compile("bold|black|medium|light|thin|italic|oblique")


def families_for(names: Iterable[str]) -> list[str]:
    """The font families in use, and then installed ones with the characters that they lack."""
    families = list(matplotlib.rcParams["font.family"])
    missing = {each for name in names for each in name if not each.isascii() and each.isprintable()}
    for family in families:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        missing -= _characters_in(font, missing)
    return [*families, *_installed_with(frozenset(missing))] if missing else families


def _characters_in(font: ft2font.FT2Font, wanted: Iterable[str]) -> set[str]:
    return {each for each in wanted if font.get_char_index(ord(each))}


@functools.cache
def _installed_with(characters: frozenset[str]) -> list[str]:
    """It looks through the files, since Matplotlib's list misses fonts installed after its own."""
    missing = set(characters)
    families = []
    for path in sorted(font_manager.findSystemFonts(), key=_preference):
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):  # an unusable font
            font = ft2font.FT2Font(path)
            stands_in = "lastresort" in font.family_name.lower().replace(" ", "")  # It draws boxes.
            found = _characters_in(font, missing)
            if found and not stands_in:
                families.append(_added(path))
                missing -= found
        if not missing:
            return families
    _say_what_to_install()
    return families


def _preference(path: str) -> tuple[bool, bool, str]:
    """Upright, regular and sans-serif fonts first, to match the rest of a figure."""
    name = Path(path).name.lower()
    return bool(_STYLED.search(name)), "sans" not in name and "hei" not in name, path


def _added(path: str) -> str:
    """Tell Matplotlib of a font, and give its family: of several, that for simplified Chinese."""
    known = font_manager.fontManager.ttflist
    before = len(known)
    font_manager.fontManager.addfont(path)
    names = [each.name for each in known[before:]]
    return next((name for name in names if name.endswith(" SC")), names[0])


@functools.cache
def _say_what_to_install() -> None:
    notify(
        "warning: no installed font has every character of these names, so the figure shows boxes. "
        "For Chinese, install Noto Sans CJK (on Debian or Ubuntu, the package fonts-noto-cjk)."
    )


@contextlib.contextmanager
def quiet_about_glyphs() -> Iterator[None]:
    """`families_for` has said it once, and Matplotlib would say it for each character."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
