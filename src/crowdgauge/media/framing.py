"""What only the user can know of a camera: which way up it hangs, and its picture's true shape."""

import re
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Rgb
from crowdgauge.media.resize import resize_rgb

MAX_ASPECT = 8
MAX_STRETCH = 4


def parse_aspect(aspect: str | float) -> float:
    """Width over height, from `16:9`, `16/9`, `16x9`, `1.78` or `1,78`."""
    try:
        width, *height = map(float, re.split("[:/xX×]", str(aspect).replace(",", "."), maxsplit=1))
        ratio = width / height[0] if height else width
    except (ValueError, ZeroDivisionError):
        width = ratio = 0
    if not (width > 0 and 1 / MAX_ASPECT <= ratio <= MAX_ASPECT):
        raise ValueError(
            f"aspect must be a shape such as 16:9, between 1:{MAX_ASPECT} and {MAX_ASPECT}:1"
        )
    return ratio


@dataclass(frozen=True)
class Framing:
    rotate: int = 0
    """Degrees clockwise."""
    aspect: float | None = None
    """Width over height, before `rotate`."""

    def __post_init__(self) -> None:
        if self.rotate not in (0, 90, 180, 270):
            raise ValueError("rotate must be 0, 90, 180 or 270")
        if self.aspect is not None:
            parse_aspect(self.aspect)

    def apply(self, rgb: Rgb) -> Rgb:
        if self.aspect:
            rgb = with_square_pixels(rgb, self.aspect * rgb.shape[0] / rgb.shape[1])
        return np.ascontiguousarray(np.rot90(rgb, -self.rotate // 90))


AS_SENT = Framing()


def with_square_pixels(rgb: Rgb, pixel_aspect: float) -> Rgb:
    """Enlarge the squeezed side, so that no detail is lost."""
    height, width = rgb.shape[:2]
    # Past any real camera's squeeze the other side shrinks, so a wrong flag cannot fill the memory.
    across = min(max(pixel_aspect, 1), MAX_STRETCH, MAX_STRETCH * pixel_aspect)
    size = (max(1, round(side)) for side in (width * across, height * across / pixel_aspect))
    return resize_rgb(rgb, *size)
