"""A crowd rendered through a pinhole camera, so that its heads and geometry are known.

`python tests/rendered_crowd.py examples` writes the example that the README counts.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from crowdgauge.demo.pinhole import HEAD_HEIGHT_M, PinholeCamera, box, scene_for
from crowdgauge.demo.renderer import Renderer

__all__ = ["HEAD_HEIGHT_M", "PinholeCamera", "box", "render", "scene_for", "stand_crowd"]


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
    return Renderer(camera).photo(places, seed)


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
