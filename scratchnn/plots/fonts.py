"""Saving a figure whose labels may need characters that matplotlib's own font lacks."""

import contextlib
import io
import warnings
from pathlib import Path
from typing import Any

lazy from matplotlib import font_manager
lazy from matplotlib.text import Text

from scratchnn.notices import notify, some


def save_figure(figure: Any, path: str | Path | None) -> None:
    """With no path, it is shown in the notebook."""

    def lacking(font_path: str, characters: set[str]) -> set[str]:
        font = font_manager.get_font(font_path)
        return {c for c in characters if not c.isspace() and not font.get_char_index(ord(c))}

    labels, families = figure.findobj(Text), ["DejaVu Sans"]
    missing = lacking(font_manager.findfont(families[0]), {c for x in labels for c in x.get_text()})
    for font_path in sorted(font_manager.findSystemFonts()) if missing else ():
        with contextlib.suppress(OSError, RuntimeError):  # a font that FreeType cannot use
            if missing and (left := lacking(font_path, missing)) != missing:
                font_manager.fontManager.addfont(font_path)
                families.append(font_manager.get_font(font_path).family_name)
                missing = left
    if missing:
        notify(f"no installed font has {some(sorted(missing))}. Noto's fonts have most")
    for label in labels:
        label.set_fontfamily(families)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(picture := path or io.BytesIO())
    if isinstance(picture, io.BytesIO):
        from IPython.display import Image, display

        display(Image(picture.getvalue()))
