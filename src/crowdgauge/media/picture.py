"""A photo and its halvings, each made only when it is asked for."""

import os
from functools import partial

from crowdgauge.arrays import Rgb
from crowdgauge.media.photos import PhotoSource, read_photo_file, read_rgb, read_rgb_or_half
from crowdgauge.media.resize import extend_rgb, resize_rgb


class Picture:
    """Most large photos are counted well below their full size, which then is never decoded."""

    def __init__(self, source: PhotoSource, name: str | None = None) -> None:
        if isinstance(source, str | os.PathLike):
            # Read once: a camera may overwrite the file between the two decodings.
            name = name or os.fspath(source)
            _, source = read_photo_file(source, name)
        rgb, self.size = read_rgb_or_half(source, name)
        self._halvings = {1.0 if rgb.shape[1::-1] == self.size else 0.5: rgb}
        self._decode = partial(read_rgb, source, name)

    def at(self, scale: float) -> Rgb:
        """`scale` is 1, ½, ¼ and so on."""
        if scale not in self._halvings:
            self._halvings[scale] = self._decode() if scale == 1 else _halved(self.at(2 * scale))
        return self._halvings[scale]


def _halved(rgb: Rgb) -> Rgb:
    # Even sides keep every level on one grid, and take OpenCV's fastest path.
    rgb = extend_rgb(rgb, rgb.shape[0] % 2, rgb.shape[1] % 2)
    return resize_rgb(rgb, rgb.shape[1] // 2, rgb.shape[0] // 2)
