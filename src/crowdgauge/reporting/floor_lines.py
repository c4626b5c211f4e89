"""A calibrated scene's floor as lines in the picture."""

import math

import numpy as np

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.scene import Scene

_GRID_MARGIN_M = 2
_MOST_GRID_LINES = 120


def floor_lines(scene: Scene) -> Row | None:
    """Lines a metre apart around the floor points, to check the calibration by eye."""
    if scene.camera is None:
        return None
    ground, camera = scene.file.ground, scene.camera
    known = np.array(ground.metres) if ground else camera.to_floor([(0, 0), scene.file.image_size])
    low, high = known.min(axis=0) - _GRID_MARGIN_M, known.max(axis=0) + _GRID_MARGIN_M
    step = 10 ** max(0, math.ceil(math.log10((high - low).max() / _MOST_GRID_LINES)))
    xs, ys = (np.arange(a // step, b // step + 1) * step for a, b in zip(low, high, strict=True))
    lines = [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys]
    seen = (camera.outline_in_picture(np.array(line)) for line in lines)
    return {
        "camera_height_m": round(scene.camera.height_m, 1),
        "step_m": step,
        "counted": [outline.round(1).tolist() for outline in scene.counted_outlines],
        "lines": [line.round(1).tolist() for line in seen if len(line)],
    }
