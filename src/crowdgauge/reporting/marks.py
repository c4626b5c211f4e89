"""Head dots and a scene's regions, drawn on a picture."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.reporting.lettering import Colour, Labels
from crowdgauge.scene.figures import WatchedZone, ZoneFigures
from crowdgauge.scene.scene import Scene

LEVEL_COLOURS = {None: (255, 255, 255), "warning": (255, 200, 40), "limit": (255, 92, 92)}
_IGNORED = (200, 200, 200)
_SUBPIXEL_BITS = 4
_SPACING_CELLS = 50


def draw_dots(rgb: Rgb, dots: Floats, colour: Colour, unit: float) -> None:
    """Smaller where they are close together, so that they stay apart."""
    cell_px = max(rgb.shape[:2]) / _SPACING_CELLS
    columns, rows = np.clip(dots // cell_px, 0, _SPACING_CELLS - 1).astype(int).T
    crowding = np.zeros((_SPACING_CELLS, _SPACING_CELLS), np.float32)
    np.add.at(crowding, (rows, columns), 1)
    spacing = cell_px / np.sqrt(cv2.blur(crowding, (3, 3))[rows, columns])
    radii = np.clip(0.13 * spacing, 0.8, max(2, 0.25 * unit))
    centres = ((dots - 0.5) * 2**_SUBPIXEL_BITS).round().astype(int).tolist()
    for fill, growth in ((0, 0, 0), 1.45), (colour, 1):
        for centre, radius in zip(centres, radii * growth * 2**_SUBPIXEL_BITS, strict=True):
            cv2.circle(rgb, centre, round(radius), fill, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_regions(
    picture: Image.Image, labels: Labels, scene: Scene, zones: tuple[ZoneFigures, ...], unit: float
) -> None:
    draw, zoom = ImageDraw.Draw(picture), picture.width / scene.file.image_size[0]
    regions = [
        (zone.polygon, zone.name, _figures(figures), LEVEL_COLOURS[figures.over])
        for zone, figures in zip(scene.file.zones, zones, strict=True)
    ]
    # Where room runs out, a zone over a threshold keeps its label.
    regions.sort(key=lambda region: region[3] == LEVEL_COLOURS[None])
    regions += [(polygon, "ignored", "", _IGNORED) for polygon in scene.file.ignore]
    for polygon, _, _, colour in reversed(regions):
        corners = (np.array([*polygon, polygon[0]]) * zoom).ravel().tolist()
        if colour == _IGNORED:
            ImageDraw.Draw(picture, "RGBA").polygon(corners, (0, 0, 0, 110))
        draw.line(corners, colour, max(2, round(unit / 4)), "curve")
    for polygon, name, figures, colour in regions:
        x, y = np.clip(np.array(polygon) * zoom, 0, picture.size).mean(axis=0)
        labels.add((x, y), name, figures, colour)


def _figures(zone: ZoneFigures) -> str:
    text = ": unseen" if zone.count is None else f": {zone.count:,.0f}"
    text += "" if zone.per_m2 is None else f", {zone.per_m2:.2f}/m²"
    if isinstance(zone, WatchedZone) and zone.speed_m_s is not None:
        text += f", {zone.speed_m_s:.1f} m/s"
    return text + (f" OVER {zone.over.upper()}" if zone.over else "")
