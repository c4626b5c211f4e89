"""Showing what was counted where."""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.reporting.lettering import Colour, Labels
from crowdgauge.reporting.marks import draw_dots
from crowdgauge.reporting.overlay import with_caption
from crowdgauge.reporting.printing.statement import quoted
from crowdgauge.totals.geometry import corners, fitted_size, mapped, shrinking
from crowdgauge.totals.matching import reduced

if TYPE_CHECKING:
    from crowdgauge.totals.total import Part, Total

# Okabe and Ito's, which differ with any colour vision.
_COLOURS = ("#56b4e9", "#e69f00", "#2fd0a3", "#f0e442", "#e79bc6", "#ff7a2e", "#ffffff")
_BACKGROUND = (24, 26, 32)
_METHOD = "Each place is counted once, from its best view."


def colour_of(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def joined_picture(total: "Total") -> Rgb:
    """Each place as its best view shows it. Nothing is blended, so the seams can be checked."""
    canvas = np.full((*total.map_size[::-1], 3), _BACKGROUND, np.uint8)
    is_filled = np.zeros(canvas.shape[:2], bool)
    for part in (part for part in total.parts if part.estimate):
        outline, growth = mapped(part.to_map, corners(part.size))
        left, top = np.floor(outline.min(axis=0)).clip(0).astype(int)
        right, bottom = np.ceil(outline.max(axis=0)).astype(int)
        box = np.s_[top:bottom, left:right]
        to_box = np.array([[1, 0, -left - 0.5], [0, 1, -top - 0.5], [0, 0, 1]]) @ part.to_map
        pixels = part.size[0] * part.size[1] * min(1.0, float(growth.mean())) ** 2
        rgb = reduced(part.view.open(), fitted_size(part.size, pixels))
        layers = []
        for layer, border in ((rgb, cv2.BORDER_REPLICATE), (part.owned + 1, cv2.BORDER_CONSTANT)):
            matrix = to_box @ np.linalg.inv(shrinking(part.size, layer.shape[1::-1]))
            size = canvas[box].shape[1::-1]
            method = cv2.INTER_LINEAR if layer is rgb else cv2.INTER_NEAREST
            layers.append(cv2.warpPerspective(layer, matrix, size, flags=method, borderMode=border))
        is_shown = (layers[1] == 2) | ((layers[1] == 1) & ~is_filled[box])
        cv2.copyTo(layers[0], is_shown.view(np.uint8), canvas[box])
        is_filled[box] |= is_shown
    return canvas


def outlines(part: "Part") -> list[Floats]:
    """Around the places that were counted in this picture, in the joined picture's pixels."""
    found, _ = cv2.findContours(part.owned.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cells = (cv2.approxPolyDP(contour, 1, True)[:, 0] for contour in found)
    return [_from_cells(part, outline) for outline in cells if len(outline) > 2]


def label_place(part: "Part") -> Floats:
    """The spot deepest inside what it owns."""
    depth = cv2.distanceTransform(np.pad(part.owned.astype(np.uint8), 1), cv2.DIST_L2, 3)
    deepest = np.argwhere(depth[1:-1, 1:-1] >= 0.98 * depth.max())
    return np.asarray(_from_cells(part, deepest[[len(deepest) // 2], ::-1])[0])


def dots(part: "Part") -> Floats:
    heads = part.estimate.points_xy if part.estimate else np.empty((0, 2))
    return mapped(part.to_map, heads.astype(float))[0]


def draw_total(total: "Total", joined: Rgb) -> Image.Image:
    pixels, unit = joined.copy(), math.sqrt(math.prod(total.map_size)) / 100
    used = [
        (number, part, _rgb(number)) for number, part in enumerate(total.parts) if part.estimate
    ]
    for _, part, colour in used:
        draw_dots(pixels, dots(part), colour, unit)
        corners_px = [outline.round().astype(np.int32) for outline in outlines(part)]
        cv2.polylines(pixels, corners_px, True, colour, max(2, round(unit / 4)))
    picture = Image.fromarray(pixels)
    labels = Labels(picture, max(13, 2 * unit))
    for number, part, colour in used:
        x, y = label_place(part)
        labels.add((x, y), "", f"#{number + 1}: {part.count:,.0f}", colour)
    notes = [_METHOD, *(f"Take care: {caution}." for caution in total.cautions)]
    return with_caption(picture, None, quoted(total.count, total.low, total.high), notes)


def _rgb(number: int) -> Colour:
    red, green, blue = bytes.fromhex(colour_of(number)[1:])
    return red, green, blue


def _from_cells(part: "Part", cells: np.typing.ArrayLike) -> Floats:
    return mapped(part.to_map, (np.asarray(cells) + 0.5) / part.owned.shape[::-1] * part.size)[0]
