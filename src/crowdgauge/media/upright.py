"""A decoded frame as a player would show it: whole, upright, and with square pixels."""

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import VideoReformatter

from crowdgauge.arrays import Grey, Rgb
from crowdgauge.media.framing import Framing, with_square_pixels
from crowdgauge.media.interlacing import progressive_rgb

_GREY_COMES_FIRST = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12")
_LONGEST_GREY_PX = 1400


def upright_rgb(frame: av.VideoFrame, pixel_aspect: float, framing: Framing) -> Rgb:
    rgb = progressive_rgb(frame)
    if framing.aspect is None:
        rgb = with_square_pixels(rgb, pixel_aspect)
    return framing.apply(_as_displayed(rgb, frame))


def upright_grey(frame: av.VideoFrame, framing: Framing) -> Grey:
    """At a small part of the cost of colour. It is shrunk if large, and never stretched."""
    if frame.format.name not in _GREY_COMES_FIRST:
        # The frame's own reformatter may be in use on the thread that counts it.
        frame, shown = VideoReformatter().reformat(frame, format="gray"), frame
    else:
        shown = frame
    plane = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8, plane.height * plane.line_size)  # type: ignore[call-overload]
    grey = _as_displayed(shrunk_grey(rows.reshape(plane.height, -1)[:, : plane.width]), shown)
    return np.rot90(grey, -framing.rotate // 90).copy()


def shrunk_grey(grey: Grey) -> Grey:
    while max(grey.shape) > _LONGEST_GREY_PX and min(grey.shape) > 1:
        grey = np.asarray(cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2)), np.uint8)
    return grey


def _as_displayed(rgb: Rgb, frame: av.VideoFrame) -> Rgb:
    # `frame.side_data` makes a reference cycle, which would keep every frame until a collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return rgb
    x_to_x, x_to_y, _, y_to_x, y_to_y = np.frombuffer(bytes(matrix), np.int32)[:5]
    if abs(x_to_y) > abs(x_to_x):
        rgb, x_to_x, y_to_y = rgb.swapaxes(0, 1), y_to_x, x_to_y
    return rgb[:: -1 if y_to_y < 0 else 1, :: -1 if x_to_x < 0 else 1]
