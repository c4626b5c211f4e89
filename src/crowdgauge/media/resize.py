"""The one way pictures are resized, so that training sees what counting sees."""

from typing import cast

import cv2

from crowdgauge.arrays import Rgb


def resize_rgb(rgb: Rgb, width: int, height: int) -> Rgb:
    if rgb.shape[:2] == (height, width):
        return rgb
    shrinking = width * height < rgb.shape[0] * rgb.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cast(Rgb, cv2.resize(rgb, (width, height), interpolation=method))
