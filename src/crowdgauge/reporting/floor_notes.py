"""What a calibration found, in sentences that let its user check it."""

import math

from crowdgauge.reporting.floor_lines import FIGURE_HEIGHT_M
from crowdgauge.scene.scene import Scene


def floor_notes(scene: Scene, step_m: float) -> list[str]:
    if scene.calibration is None:
        return []
    camera, ground = scene.calibration.camera, scene.file.ground
    notes = [f"The camera is {round(camera.height_m, 1):g} m high."]
    if not ground:
        width, height = scene.file.image_size
        across_m = math.dist(*camera.to_floor([(0, height / 2), (width, height / 2)]))
        notes.append(f"The picture shows {across_m:.0f} m of ground from left to right.")
    if scene.calibration.is_lens_measured:
        notes.append(f"The lens's distortion, {camera.lens.bend:.0%} in the corners, is corrected.")
    notes.append(
        f"Each square is {step_m:g} m across, and each figure {FIGURE_HEIGHT_M} m tall. If real "
        "people look larger or smaller, the scale is wrong. Click beside one to compare."
    )
    if ground and len(ground.pixels) == 4:
        missing = "a fifth point" if ground.camera_height_m else "the height and a fifth point"
        notes.append(f"Four points can hide a mistake: add {missing} if you can.")
    return notes
