"""A crowd rendered through a pinhole camera, so that its heads and geometry are known.

`python tests/rendered_crowd.py examples` writes the example that the README counts.
"""

import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

HEAD_HEIGHT_M = 1.7
SKINS = [(226, 184, 156), (204, 156, 124), (168, 118, 88), (118, 80, 58)]
HAIRS = [(24, 20, 20), (24, 20, 20), (44, 32, 26), (70, 48, 32), (128, 104, 72)]
SHIRTS = [(225, 225, 220), (40, 44, 56), (168, 52, 48), (56, 92, 150), (130, 134, 138)]
SHIRTS += [(66, 106, 80), (208, 172, 84), (176, 196, 216), (196, 146, 158)]


@dataclass(frozen=True)
class PinholeCamera:
    """Above the floor's origin. With no turn it looks along y; a tilt of 90° is straight down."""

    height_m: float = 6
    tilt_deg: float = 28
    size: tuple[int, int] = (1280, 720)
    field_of_view_deg: float = 62
    turn_deg: float = 0

    @property
    def matrix(self):
        tilt, turn = math.radians(self.tilt_deg), math.radians(self.turn_deg)
        right = np.array([math.cos(turn), -math.sin(turn), 0])
        level = np.array([math.sin(turn), math.cos(turn), 0])
        ahead = level * math.cos(tilt) - np.array([0, 0, math.sin(tilt)])
        rotation = np.array([right, np.cross(ahead, right), ahead])
        focal = self.size[0] / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)
        lens = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        return lens @ np.column_stack([rotation, -rotation[:, 2] * self.height_m])

    def pixels(self, floor_xy, above_m=0.0):
        floor_xy = np.reshape(floor_xy, (-1, 2))
        points = np.column_stack([floor_xy, np.tile([above_m, 1], (len(floor_xy), 1))])
        seen = points @ self.matrix.T
        return seen[:, :2] / np.where(seen[:, 2:] > 0, seen[:, 2:], np.nan)

    def floor(self, pixels):
        seen = np.column_stack([pixels, np.ones(len(pixels))])
        points = seen @ np.linalg.inv(self.matrix[:, [0, 1, 3]]).T
        return points[:, :2] / points[:, 2:]

    def heads_in_view(self, floor_xy):
        heads = self.pixels(floor_xy, HEAD_HEIGHT_M)
        return heads[((heads >= 0) & (heads < self.size)).all(axis=1)]


def stand_crowd(people, seed=0, x_m=(-7, 7), y_m=(7.5, 21)):
    """Places on the floor, thickest towards the middle, and never closer than shoulders allow."""
    rng, places = np.random.default_rng(seed), np.zeros((0, 2))
    low, high = np.transpose([x_m, y_m])
    while len(places) < people:
        place = low + rng.beta(1.8, 1.8, 2) * (high - low)
        if not len(places) or np.linalg.norm(places - place, axis=1).min() > 0.52:
            places = np.vstack([places, place])
    return places


def render(camera, places, seed=0):
    rng = np.random.default_rng(seed)
    picture = _paving(camera).resize([2 * side for side in camera.size])
    draw = ImageDraw.Draw(picture, "RGBA")
    for place in sorted(places, key=lambda place: -np.linalg.norm(place)):
        _person(draw, camera, place, rng)
    rgb = cv2.GaussianBlur(np.asarray(picture.reduce(2), np.float32), (0, 0), 0.6)
    shade = cv2.resize(rng.normal(0, 0.05, (camera.size[1] // 4, camera.size[0] // 4)), camera.size)
    return np.clip(rgb * (1 + 0.6 * shade[..., None]), 0, 255).astype(np.uint8)


def _paving(camera):
    """Slabs of one metre, each of its own shade."""
    rng, per_m, metres = np.random.default_rng(1), 24, 80
    slabs = rng.normal(158, 7, (metres, metres, 1)) * (1, 0.98, 0.94)
    texture = slabs.astype(np.uint8).repeat(per_m, axis=0).repeat(per_m, axis=1)
    texture[::per_m] = texture[:, ::per_m] = 112
    to_metres = np.array([[1 / per_m, 0, -metres / 2], [0, 1 / per_m, -metres / 4], [0, 0, 1]])
    to_pixels = camera.matrix[:, [0, 1, 3]] @ to_metres
    return Image.fromarray(
        cv2.warpPerspective(texture, to_pixels, camera.size, borderMode=cv2.BORDER_WRAP)
    )


def _person(draw, camera, place, rng):
    def at(across, above):
        return 2 * camera.pixels(place + np.array([across, 0]), above)[0]

    per_m = np.linalg.norm(at(0.5, 1.5) - at(-0.5, 1.5))

    def oval(centre, across, down, colour):
        reach = np.array([across, down]) * per_m
        draw.ellipse([*(centre - reach), *(centre + reach)], tuple(map(int, colour)))

    def limb(start, end, width, colour):
        for shrink, light in ((1, 0.72), (0.7, 1)):
            lit = np.array(colour) * light
            ends = [*at(*start), *at(*end)]
            draw.line(ends, tuple(map(int, lit)), round(width * shrink * per_m))
            oval(at(*start), width * shrink / 2, width * shrink / 2, lit)

    skin, hair, shirt = (
        np.array(kinds[rng.integers(len(kinds))]) for kinds in (SKINS, HAIRS, SHIRTS)
    )
    trousers, stride = np.array([44, 50, 70]) * rng.uniform(0.6, 1.6), rng.uniform(0, 0.06)
    oval(at(0.05, 0), 0.34, 0.13, (0, 0, 0, 55))
    for side in (-1, 1):
        limb((side * 0.09, 0.95), (side * (0.08 + stride), 0.05), 0.15, trousers)
        oval(at(side * (0.08 + stride), 0.03), 0.065, 0.05, (30, 28, 28))
        limb((side * 0.23, 1.25), (side * (0.24 + stride), 0.85), 0.075, skin)
        limb((side * 0.18, 1.46), (side * 0.24, rng.choice([1.2, 0.95])), 0.11, shirt)
    limb((0, 1.38), (0, 0.92), 0.37, shirt)
    limb((0, 1.6), (0, 1.52), 0.09, skin * 0.85)
    head, look = at(0, HEAD_HEIGHT_M), rng.uniform(-0.025, 0.025)
    oval(head, 0.092, 0.108, hair)
    oval(head + np.array([-0.02, -0.06]) * per_m, 0.04, 0.025, hair + 22)
    if rng.random() < 0.6:
        face = head + np.array([look, 0.045]) * per_m
        oval(face, 0.07, 0.082, skin * 0.85)
        oval(face - np.array([0, 0.012]) * per_m, 0.056, 0.064, skin)
        for across, down in ((-0.03, -0.012), (0.03, -0.012), (0, 0.048)):
            oval(face + np.array([across + look / 2, down]) * per_m, 0.016, 0.007, skin * 0.45)


def scene_for(camera, zones_m=(), ground_m=((-3, 8), (3, 8), (3, 16), (-3, 16))):
    """A scene file. Each zone is a dict whose polygon is in metres."""

    def drawn(polygon_m):
        return camera.pixels(polygon_m).round(1).tolist()

    return {
        "version": 1,
        "image_size": list(camera.size),
        "zones": [zone | {"polygon": drawn(zone["polygon"])} for zone in zones_m],
        "ground": {"pixels": drawn(ground_m), "metres": np.asarray(ground_m).tolist()},
    }


def box(left, near, right, far):
    return [(left, near), (right, near), (right, far), (left, far)]


def write_example(folder):
    camera, places = PinholeCamera(), stand_crowd(180)
    picture = Image.fromarray(render(camera, places))
    caption = f"Rendered scene, not a photo: {len(camera.heads_in_view(places))} people"
    ImageDraw.Draw(picture).text((14, 688), caption, "black", font_size=18)
    picture.save(folder / "rendered-crowd.jpg", quality=88)
    zones = [
        {"name": "centre", "polygon": box(-3, 11, 3, 17), "warning_per_m2": 1.5, "limit_per_m2": 4},
        {"name": "front", "polygon": box(-4, 7.5, 4, 11)},
    ]
    scene = scene_for(camera, zones)
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in scene.items())
    (folder / "rendered-crowd.scene.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    write_example(Path(sys.argv[1]))
