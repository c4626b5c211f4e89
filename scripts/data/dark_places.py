"""Photos of nobody, so dark that brightening them shows mostly the sensor's noise."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

SIDE = 384


def renders(photos_of_nobody: Sequence[Path], count: int) -> Iterator[tuple[str, Image.Image]]:
    for number in range(count):
        rng = np.random.default_rng((2, number))
        photo = Image.open(rng.choice(photos_of_nobody)).convert("RGB").resize((SIDE, SIDE))
        light = np.full((SIDE, SIDE, 1), np.exp(rng.uniform(-5.5, -2.3)), np.float32)
        if rng.random() < 0.6:
            # Something lit beside the dark keeps the picture's tones from being stretched.
            light[:, : rng.integers(SIDE // 12, SIDE // 3)] = 1
        tint, black = rng.uniform(0.6, 1.4, 3), rng.uniform(0, 14) * rng.random()
        picture = np.asarray(photo) * light * tint + black + _sensor_noise(rng)
        encoded = io.BytesIO()
        dark = Image.fromarray(np.rot90(picture, number).clip(0, 255).round().astype(np.uint8))
        dark.save(encoded, "JPEG", quality=int(rng.integers(60, 98)))
        yield f"dark-{number}", Image.open(encoded)


def _sensor_noise(rng: Generator) -> np.ndarray:
    """A camera's own smoothing turns grain into blotches, often as large as distant heads."""
    noise = rng.standard_normal((SIDE, SIDE, 1)) + rng.random() * rng.standard_normal(
        (SIDE,) * 2 + (3,)
    )
    noise = cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.3, 2.2))
    return noise / noise.std() * rng.uniform(0.7, 6)
