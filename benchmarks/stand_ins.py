"""Pictures of the kinds that users have and benchmarks lack, made from validation photos."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from crowdgauge.datasets.samples import Sample
from crowdgauge.datasets.targets import head_sizes

StandIn = tuple[bytes, int]


def cctv(samples: list[Sample]) -> Iterator[StandIn]:
    """512×384 frames of about 30 people, at half the detail, dull and heavily compressed."""
    rng = np.random.default_rng(0)
    for sample in samples:
        if found := _window(sample, (15, 45), (0.6, 1.0), rng):
            picture = found[0].resize((512, 384), Image.Resampling.BILINEAR)
            yield _jpeg(picture.point(lambda level: 20 + 0.7 * level), quality=45), found[1]


def close_ups(samples: list[Sample]) -> Iterator[StandIn]:
    """Photos of 1,500 to 6,000 px, of about 20 people with large heads."""
    rng = np.random.default_rng(0)
    for sample in samples:
        if found := _window(sample, (10, 35), (0.25, 0.6), rng, smallest_head_px=22):
            width = int(rng.choice([1500, 3000, 4000, 6000]))
            picture = found[0].resize((width, width * 3 // 4), Image.Resampling.BICUBIC)
            yield _jpeg(picture, quality=90), found[1]


def _window(
    sample: Sample,
    people: tuple[int, int],
    width_share: tuple[float, float],
    rng: np.random.Generator,
    smallest_head_px: float = 0,
) -> tuple[Image.Image, int] | None:
    photo, sizes = Image.open(sample.image_path).convert("RGB"), head_sizes(sample.points_xy)
    for _ in range(200):
        extent = (
            rng.uniform(*width_share) * min(photo.width, photo.height / 0.75) * np.array([1, 0.75])
        )
        corner = rng.random(2) * (photo.size - extent)
        inside = ((sample.points_xy >= corner) & (sample.points_xy < corner + extent)).all(axis=1)
        if people[0] <= inside.sum() <= people[1] and sizes[inside].min() >= smallest_head_px:
            return photo.crop((*corner, *(corner + extent))), int(inside.sum())
    return None


def _jpeg(picture: Image.Image, quality: int) -> bytes:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=quality)
    return content.getvalue()
