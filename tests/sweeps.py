"""Overlapping shots and pans, made from one picture whose count is known."""

import cv2
import numpy as np


def shot(rgb, box, zoom=1.0, exposure=1.0):
    """`box` is left, top, right and bottom, in shares of the sides."""
    left, top, right, bottom = np.round(np.multiply(box, rgb.shape[1::-1] * 2)).astype(int)
    part = rgb[top:bottom, left:right]
    if zoom != 1:
        part = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LANCZOS4)
    return cv2.convertScaleAbs(part, alpha=exposure)


def pan(rgb, share, positions):
    """Frames that are `share` of the width, from 0 at the left to 1 at the right."""
    height, width = rgb.shape[0] // 2 * 2, int(rgb.shape[1] * share) // 2 * 2
    lefts = np.round(np.multiply(positions, rgb.shape[1] - width)).astype(int)
    return [rgb[:height, left : left + width] for left in lefts]


def turned(panorama, degrees, field_degrees=60, size=(480, 320)):
    """What a camera sees that is turned so far within a cylinder lined with the panorama."""
    focal = size[0] / 2 / np.tan(np.radians(field_degrees / 2))
    x, y = np.meshgrid(*(np.arange(length) - length / 2 for length in size))
    radius = panorama.shape[1] / (2 * np.pi)
    across = (np.arctan2(x, focal) + np.radians(degrees)) * radius % panorama.shape[1]
    down = y / np.hypot(x, focal) * radius + panorama.shape[0] / 2
    places = np.dstack([across, down]).astype(np.float32)
    return cv2.remap(panorama, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
