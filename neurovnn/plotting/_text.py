"""Users' labels in figures: wrapped to fit, never read as formulas, in a font that has them."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.text import Text

from neurovnn._messages import some, warn
from neurovnn.exceptions import DataWarning

LINE = 0.125  # inches, for 7-point text
_MOST_LINES = 5


class _Wrapper(textwrap.TextWrapper):
    """Breaks after underscores too."""

    wordsep_re = re.compile(r"(\s+|(?<=[_-])(?=\w))")


def inches_wide(text: str, points: float = 7) -> float:
    return max(sum(map(_ems, line)) for line in text.split("\n")) * points / 72


@cache
def _ems(letter: str) -> float:
    """In matplotlib's own font, which is wider than most. Letters that it lacks are square."""
    font = get_font(font_manager.findfont(FontProperties(family=["DejaVu Sans"])))
    if not font.get_char_index(ord(letter)):
        return 1.15
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


def wrapped(label: object, inches: float, points: float = 7) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    lines = [text]
    for letters in range(min(len(text), 200), 3, -1):
        if inches_wide("\n".join(lines), points) <= inches:
            break
        lines = _Wrapper(letters).wrap(text) or [""]
    if len(lines) > _MOST_LINES:  # Long names often differ only in their ends.
        lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]
    return "\n".join(lines)


def keep_as_text(texts: Sequence[Text]) -> None:
    """Have each text drawn as it is written, or say which cannot be."""
    undrawable = []
    for text in texts:
        if (words := text.get_text()) and "\\mathdefault" not in words:
            text.set(parse_math=False, usetex=False)
            if not words.isascii() and not _add_fonts(text):
                undrawable.append(words.replace("\n", " "))
    if undrawable:
        warn(
            f"No installed font has the letters of {some(dict.fromkeys(undrawable), 3)}, so "
            "figures show boxes for them. Install one that does, such as Noto Sans CJK for Chinese "
            "and Japanese.",
            DataWarning,
        )


def _add_fonts(text: Text) -> bool:
    own = font_manager.findfont(text.get_fontproperties())
    letters = text.get_text().replace("\n", "")
    needed = dict.fromkeys(_family_with(letter) for letter in letters if not _has(own, letter))
    text.set_fontfamily([*text.get_fontfamily(), *filter(None, needed)])
    return None not in needed


def _has(path: str, letter: str) -> bool:
    try:
        return bool(get_font(path).get_char_index(ord(letter)))
    except (OSError, RuntimeError):  # The font was removed or is damaged.
        return False


@cache
def _family_with(letter: str) -> str | None:
    return next((name for name, path in _installed().items() if _has(path, letter)), None)


@cache
def _installed() -> dict[str, str]:
    """Each family's file, plain sans-serif ones first."""
    # matplotlib lists the fonts once and for all, so it misses those that were installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(path)
    # The last-resort font has every letter, as a box.
    fonts = [f for f in fontManager.ttflist if "lastresort" not in f.name.replace(" ", "").lower()]
    fonts.sort(key=lambda font: ("Sans" not in font.name, "Mono" in font.name, font.name))
    return {font.name: font.fname for font in fonts}
