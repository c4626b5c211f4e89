"""Lines with their totals, and arrows where people walk, drawn on a picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.reporting.lettering import Colour, Labels
from crowdgauge.reporting.marks import LEVEL_COLOURS
from crowdgauge.scene.figures import Arrow, LineFigures
from crowdgauge.scene.lines import Line
from crowdgauge.scene.scene import Scene

_LINE, _BLIND, _ARROW = (110, 235, 255), (200, 200, 200), (255, 255, 255)
_ARROW_UNITS = 2, 5  # the shortest and the longest
_SUBPIXEL_BITS = 3


def draw_movement(
    picture: Image.Image,
    scene: Scene,
    lines: Sequence[LineFigures],
    arrows: Sequence[Arrow],
    unit: float,
) -> None:
    if not (lines or arrows):
        return
    rgb, zoom = np.array(picture), picture.width / scene.file.image_size[0]
    for arrow in arrows:
        at, step = np.reshape(arrow, (2, 2)) * picture.size
        length = float(np.linalg.norm(step)) or 1.0
        step *= np.clip(length / unit, *_ARROW_UNITS) * unit / length
        _draw_strokes(rgb, _arrow(at, step, unit), _ARROW, 0.22 * unit)
    for line, figures in zip(scene.file.lines, lines, strict=False):
        ends = np.array(line.points) * zoom
        strokes = [ends]
        for share in (0.2, 0.8):  # a zone's label may cover one
            start = ends[0] + share * (ends[1] - ends[0])
            strokes += _arrow(start, 3 * unit * _inwards(line), 1.3 * unit)
        _draw_strokes(rgb, strokes, _colour(figures), 0.4 * unit)
    picture.paste(Image.fromarray(rgb))


def label_lines(labels: Labels, scene: Scene, lines: Sequence[LineFigures], zoom: float) -> None:
    for line, figures in zip(scene.file.lines, lines, strict=False):
        x, y = max(line.points, key=lambda point: point[::-1])
        text = f": {figures.totals_text}" + " BLIND" * figures.is_blind
        text += f" OVER {figures.over.upper()}" if figures.over else ""
        labels.add((x * zoom, y * zoom), line.name, text, _colour(figures))


def _colour(figures: LineFigures) -> Colour:
    return LEVEL_COLOURS[figures.over] if figures.over else _BLIND if figures.is_blind else _LINE


def _inwards(line: Line) -> Floats:
    start, end = np.array(line.points)
    across = (end - start)[::-1] * (-1, 1) / np.linalg.norm(end - start)
    return np.asarray(across * np.sign(across @ (line.inside - start)))


def _arrow(start: Floats, step: Floats, barb_px: float) -> list[Floats]:
    tip, back = start + step, -step * barb_px / (float(np.linalg.norm(step)) or 1)
    aside = 0.55 * back[::-1] * (-1, 1)
    return [np.array([start, tip]), np.array([tip + back + aside, tip, tip + back - aside])]


def _draw_strokes(rgb: Rgb, strokes: Sequence[Floats], colour: Colour, width_px: float) -> None:
    """With a black edge, to show on any crowd."""
    corners = [(stroke * 2**_SUBPIXEL_BITS).round().astype(np.int32) for stroke in strokes]
    for fill, extra in ((0, 0, 0), 2), (colour, 0):
        width = max(1, round(width_px)) + extra
        cv2.polylines(rgb, corners, False, fill, width, cv2.LINE_AA, _SUBPIXEL_BITS)
