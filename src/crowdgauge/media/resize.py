"""Resizing, shared so that training sees what counting sees."""

from typing import cast

import cv2

from crowdgauge.arrays import Rgb


def resize_rgb(rgb: Rgb, width: int, height: int) -> Rgb:
    if rgb.shape[:2] == (height, width):
        return rgb
    shrinking = width * height < rgb.shape[0] * rgb.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cast(Rgb, cv2.resize(rgb, (width, height), interpolation=method))


def extend_rgb(rgb: Rgb, below: int, beside: int) -> Rgb:
    """Repeat the last row and column. A flat colour would draw an edge that is not in the scene."""
    if not (below or beside):
        return rgb
    return cast(Rgb, cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE))
