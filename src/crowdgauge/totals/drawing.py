"""Showing what was counted where."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image, ImageDraw

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.reporting.lettering import font
from crowdgauge.totals.geometry import corners, fitted_size, mapped, shrinking
from crowdgauge.totals.matching import reduced

if TYPE_CHECKING:
    from crowdgauge.totals.total import Part, Total

# Okabe and Ito's, which differ with any colour vision.
_COLOURS = ("#56b4e9", "#e69f00", "#2fd0a3", "#f0e442", "#e79bc6", "#ff7a2e", "#ffffff")
_BACKGROUND = (24, 26, 32)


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
    width, height = total.map_size
    unit = max(width / 100, 7)
    canvas = Image.new("RGB", (round(100 * unit), height + round(6.5 * unit)), _BACKGROUND)
    canvas.paste(Image.fromarray(joined))
    draw, fine = ImageDraw.Draw(canvas), (width * height) ** 0.5 / 400
    used = [(number, part) for number, part in enumerate(total.parts) if part.estimate]
    for number, part in used:
        for x, y in dots(part).tolist():
            draw.circle((x, y), max(2, 0.9 * fine), colour_of(number), outline="black")
        for outline in outlines(part):
            draw.line(_closed(outline), colour_of(number), max(2, round(fine)), "curve")
    for number, part in used:
        text, (x, y) = f"#{number + 1}: {part.count:,.0f}", label_place(part)
        lettering, rim = font(max(16, 11 * fine)), max(3, round(1.2 * fine))
        draw.text((x, y), text, colour_of(number), lettering, "mm", stroke_width=rim, stroke_fill=0)
    span = "" if total.low is None else f"  ({total.low:,.0f} to {total.high:,.0f})"
    notes = ["each place counted once, from its best view", *total.cautions]
    for text, down, size in (
        (f"{total.count:,.0f} people{span}", 0.6, 2.8),
        ("; ".join(notes), 4.1, 1.5),
    ):
        draw.text((1.5 * unit, height + down * unit), text, "white", font(size * unit))
    return canvas


def _from_cells(part: "Part", cells: np.typing.ArrayLike) -> Floats:
    return mapped(part.to_map, (np.asarray(cells) + 0.5) / part.owned.shape[::-1] * part.size)[0]


def _closed(outline: Floats) -> Sequence[float]:
    return list(np.vstack([outline, outline[:1]]).ravel())
