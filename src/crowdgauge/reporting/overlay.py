"""The picture with its heat map, zones and head points, above a caption and a legend."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.counting.doubt import in_words
from crowdgauge.media.resize import resize_rgb
from crowdgauge.reporting.counted_area import outline_counted_heads
from crowdgauge.reporting.hatching import hatch_doubt
from crowdgauge.reporting.heat import HeatScale, heat_values, paint_heat, palette
from crowdgauge.reporting.lettering import Labels, font, shortened, wrapped
from crowdgauge.reporting.marks import LEVEL_COLOURS, draw_dots, draw_regions
from crowdgauge.reporting.movement_marks import draw_movement, label_lines
from crowdgauge.scene.figures import Arrow, LineFigures, Survey, WatchedZone
from crowdgauge.scene.scene import Scene

# JPEG allows 65,500, and the caption takes some.
_LONGEST_SIDE_PX = 60_000
_NARROWEST_PX = 640
_BAR = (24, 26, 32)
_DOTS_ON_HEAT, _DOTS = (255, 255, 255), (240, 249, 33)
_MOST_BANNER_LINES = 2


def fit_within(rgb: Rgb, longest_side_px: int) -> Rgb:
    shrink = min(1.0, longest_side_px / max(rgb.shape[:2]))
    return resize_rgb(rgb, *(max(1, round(length * shrink)) for length in rgb.shape[1::-1]))


def jpeg(image: Image.Image, quality: int = 88) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality)
    return content.getvalue()


def draw_overlay(
    rgb: Rgb,
    survey: Survey | None,
    scene: Scene | None = None,
    points: bool = False,
    note: str = "",
    alarm: str = "",
    warning: str = "",
    lines: Sequence[LineFigures] = (),
    arrows: Sequence[Arrow] = (),
) -> Image.Image:
    """`note` goes under the count. Across the top go `alarm`, in red, and `warning`, in amber.

    The size depends on `rgb` alone, as a video's frames must.
    """
    dots = survey.estimate.points_xy if survey and points else None
    picture, scale = draw_layers(rgb, survey, scene, dots, True, (alarm, warning), lines, arrows)
    headline = "No count"
    if survey:
        estimate = survey.estimate
        headline = f"{estimate.count:,.0f} people"
        if estimate.low is not None:
            headline += f" (90% range {estimate.low:,.0f} to {estimate.high:,.0f})"
        note = "; ".join(filter(None, [*in_words(estimate.doubts), note]))
    return with_caption(picture, scale, headline, [note], most_lines=1)


def draw_layers(
    rgb: Rgb,
    survey: Survey | None,
    scene: Scene | None,
    dots: Floats | None,
    heat: bool = True,
    banners: tuple[str, str] = ("", ""),
    lines: Sequence[LineFigures] = (),
    arrows: Sequence[Arrow] = (),
) -> tuple[Image.Image, HeatScale | None]:
    picture, scale, key = Image.fromarray(fit_within(rgb, _LONGEST_SIDE_PX)), None, ""
    unit = _unit(picture)
    if survey and heat:
        values, scale = heat_values(survey)
        paint_heat(picture, values, scale)
        key = hatch_doubt(picture, survey.estimate)
    if dots is not None and survey:
        pixels, zoom = np.array(picture), picture.width / survey.estimate.width
        draw_dots(pixels, dots * zoom, _DOTS_ON_HEAT if heat else _DOTS, unit)
        picture = Image.fromarray(pixels)
    if survey and any(isinstance(zone, WatchedZone) for zone in survey.zones):
        outline_counted_heads(picture, rgb, scene)
    if scene:
        draw_movement(picture, scene, lines, arrows, unit)
    top = 0.0
    for text, level in zip(banners, ("limit", "warning"), strict=True):
        top = _draw_banner(picture, top, text, level) if text else top
    labels = Labels(picture, max(13, 1.5 * unit), top)
    if key:
        labels.add((0, picture.height), "", key, LEVEL_COLOURS[None])
    if survey and scene and len(survey.zones) == len(scene.file.zones):  # not if it did not fit
        banners_drawn = picture.crop((0, 0, picture.width, round(top)))
        draw_regions(picture, labels, scene, survey.zones, unit)
        picture.paste(banners_drawn)
    if scene:
        label_lines(labels, scene, lines, picture.width / scene.file.image_size[0])
    return picture, scale


def with_caption(
    picture: Image.Image,
    scale: HeatScale | None,
    headline: str,
    notes: Sequence[str],
    most_lines: int = 20,
) -> Image.Image:
    unit = _unit(picture)
    room, note_px = (62 if scale else 97) * unit, 1.5 * unit
    lines = _lines(notes, note_px, room, most_lines)
    height = round((4.5 + 2 * max(1, len(lines))) * unit)
    canvas = Image.new("RGB", (round(100 * unit), picture.height + height), _BAR)
    canvas.paste(picture)
    if scale:
        canvas.paste(_legend(scale, unit), (round(64 * unit), picture.height))
    draw, left = ImageDraw.Draw(canvas), 1.5 * unit
    headline_px = 2.8 * unit * min(1, room / font(2.8 * unit).getlength(headline))
    draw.text((left, picture.height + 3.2 * unit), headline, "white", font(headline_px), "ls")
    for number, line in enumerate(lines):
        draw.text((left, picture.height + (4.1 + 2 * number) * unit), line, "silver", font(note_px))
    return canvas


def _unit(picture: Image.Image) -> float:
    return max(picture.width, _NARROWEST_PX) / 100


def _lines(texts: Sequence[str], size_px: float, width: float, most: int) -> list[str]:
    lines = [line for text in texts for line in wrapped(text, size_px, width)]
    last = shortened(" ".join(lines[most - 1 :]), size_px, width)
    return [*lines[: most - 1], last] if last else lines


def _draw_banner(picture: Image.Image, top: float, text: str, level: str) -> float:
    """Returns where it ends."""
    draw, size_px = ImageDraw.Draw(picture), max(13, 2.6 * picture.width / 100)
    lines = _lines([text], size_px, picture.width - size_px, _MOST_BANNER_LINES)
    bottom = top + (0.5 + 1.2 * len(lines)) * size_px
    draw.rectangle((0, top, picture.width, bottom), LEVEL_COLOURS[level])
    for number, line in enumerate(lines):
        at = picture.width / 2, top + (0.85 + 1.2 * number) * size_px
        draw.text(at, line, "black", font(size_px), "mm")
    return bottom


@lru_cache(4)
def _legend(scale: HeatScale, unit: float) -> Image.Image:
    legend = Image.new("RGB", (round(36 * unit), round(6.5 * unit)), _BAR)
    left, length = round(2 * unit), round(30.5 * unit)
    ramp = Image.fromarray(palette()[None, :, :3]).resize((length, round(1.4 * unit)))
    legend.paste(ramp, (left, round(2.6 * unit)))
    draw = ImageDraw.Draw(legend)
    draw.text((left, 0.5 * unit), scale.unit, "white", font(1.5 * unit))
    for x, tick in zip(
        np.linspace(left, left + length, len(scale.ticks)), scale.ticks, strict=True
    ):
        text = f"{tick:g}{'+' * (tick == scale.ticks[-1])}"
        draw.text((x, 4.2 * unit), text, "white", font(1.3 * unit), anchor="ma")
    return legend
