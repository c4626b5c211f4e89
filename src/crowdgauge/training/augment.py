"""Making a clean patch look like the footage that users have."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.media.resize import resize_rgb
from crowdgauge.training.recipe import PatchRecipe


def augment(rgb: Rgb, recipe: PatchRecipe, head_px: float, rng: Generator) -> Rgb:
    rgb = _recolour(rgb, rng)
    if rng.random() < recipe.processed_share:
        rgb = _processed(rgb, rng)
    if rng.random() < recipe.degraded_share:
        rgb = _degrade(rgb, head_px, rng)
    if rng.random() < recipe.degraded_share / 4:
        rgb = _with_palette(rgb, rng)
    if rng.random() < recipe.grey_share:
        rgb = cast(Rgb, cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))
    return rgb


def log_uniform(limits: tuple[float, float], rng: Generator) -> float:
    return math.exp(rng.uniform(*np.log(limits)))


def with_jpeg_artefacts(rgb: Rgb, quality: int) -> Rgb:
    _, jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cast(Rgb, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def _with_palette(rgb: Rgb, rng: Generator) -> Rgb:
    """As in a GIF or a small PNG: dithered, or in flat bands."""
    image = Image.fromarray(rgb)
    image = image.convert("P") if rng.random() < 0.4 else image.quantize(int(rng.integers(48, 256)))
    return np.asarray(image.convert("RGB"))


def _recolour(rgb: Rgb, rng: Generator) -> Rgb:
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.uniform(-0.25, 0.25))
    levels = (levels - 0.5) * rng.uniform(0.8, 1.15) + 0.5 + rng.uniform(-0.06, 0.06)
    table = np.clip(levels * rng.uniform(0.93, 1.07, 3) * 255, 0, 255).astype(np.uint8)
    return cast(Rgb, cv2.LUT(rgb, table[None]))


def _processed(rgb: Rgb, rng: Generator) -> Rgb:
    """A camera's own tone mapping. Untrained for it, a network counts harsh pictures high."""

    def away_from(plainer: cv2.typing.MatLike, gain: float) -> Rgb:
        return cast(Rgb, cv2.addWeighted(rgb, gain, plainer, 1 - gain, 0))

    reach = 2 * round(log_uniform((2, 16), rng)) + 1
    rgb = away_from(cv2.stackBlur(rgb, (2 * reach + 1,) * 2), log_uniform((0.6, 2), rng))
    if rng.random() < 0.5:
        rgb = away_from(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.7, 1.5)), rng.uniform(0, 2))
    grey = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return away_from(grey, log_uniform((0.4, 1.6), rng))


def _degrade(rgb: Rgb, head_px: float, rng: Generator) -> Rgb:
    height, width = rgb.shape[:2]
    # Heads must survive: a label on something invisible teaches the network to invent people.
    coarseness = rng.uniform(1, np.clip(head_px / 7, 1.05, 3))
    rgb = resize_rgb(rgb, round(width / coarseness), round(height / coarseness))
    if rng.random() < 0.3:
        rgb = cast(Rgb, cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 0.9)))
    if rng.random() < 0.35:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(0, 5)
        rgb = np.clip(rgb * np.float32(rng.uniform(0.25, 0.9)) + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.7:
        rgb = with_jpeg_artefacts(rgb, int(rng.integers(25, 85)))
    return resize_rgb(rgb, width, height)
