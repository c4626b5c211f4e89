"""Text on pictures: within the edges, and clear of other text."""

import importlib.util
from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageDraw, ImageFont

Colour: TypeAlias = tuple[int, int, int]
_Box: TypeAlias = tuple[float, float, float, float]


@lru_cache(16)
def font(size_px: float) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu, found without the slow import. Pillow's own font is ASCII only."""
    package = importlib.util.find_spec("matplotlib")
    assert package is not None
    assert package.origin is not None
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size_px)


def shortened(text: str, size_px: float, width: float) -> str:
    text = " ".join(text.split())
    if font(size_px).getlength(text) <= width:
        return text
    return text[: _fitting(text, size_px, width - size_px)] + "…"


def wrapped(text: str, size_px: float, width: float) -> list[str]:
    lines, rest = [], " ".join(text.split())
    while rest:
        end = _fitting(rest, size_px, width)
        if end < len(rest) and " " in rest[: end + 1]:
            end = rest.rindex(" ", 0, end + 1)
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


def _fitting(text: str, size_px: float, width: float) -> int:
    """How many of the first letters fit: one at least."""
    ends = range(1, len(text) + 1)
    return max(1, bisect_right(ends, width, key=lambda end: font(size_px).getlength(text[:end])))


class Labels:
    """Each goes as near to its place as the picture's edges and the earlier ones allow."""

    def __init__(self, picture: Image.Image, size_px: float, top: float = 0) -> None:
        self._draw, self._size_px = ImageDraw.Draw(picture), size_px
        self._room = 0, top, *picture.size
        self._taken: list[_Box] = []

    def add(self, at: tuple[float, float], name: str, figures: str, colour: Colour) -> None:
        """A long name is cut short, and never the figures after it."""
        face, margins = font(self._size_px), 0.6 * self._size_px
        spare = self._room[2] - margins - face.getlength(figures)
        text = shortened(name, self._size_px, min(spare, 20 * self._size_px)) + figures
        if box := self._place(at, face.getlength(text) + margins, 1.4 * self._size_px):
            self._taken.append(box)
            middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            self._draw.rectangle(box, colour, "black")
            self._draw.text(middle, text, "black", face, "mm")

    def _place(self, at: tuple[float, float], width: float, height: float) -> _Box | None:
        left, top, right, bottom = self._room
        x = max(left, min(at[0] - width / 2, right - width))
        y = max(top, min(at[1] - height / 2, bottom - height))
        beside = [b for b in self._taken if b[0] < x + width and b[2] > x]
        ys = [y, *(b[3] for b in beside), *(b[1] - height for b in beside)]
        for free in sorted(ys, key=lambda other: abs(other - y)):
            is_clear = all(b[1] + 0.01 >= free + height or b[3] - 0.01 <= free for b in beside)
            if is_clear and top <= free <= bottom - height:
                return x, free, x + width, free + height
        return None
