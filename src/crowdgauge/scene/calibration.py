"""A camera from what the user measured: floor points, a height, and lines that are straight."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crowdgauge.scene import refusals
from crowdgauge.scene.camera import Camera, drone_camera
from crowdgauge.scene.camera_fit import Fit, from_middle
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.floor_plane import fit_plane, has_four_corners, is_steady, moved_by, pose
from crowdgauge.scene.floor_points import FloorPoints
from crowdgauge.scene.lens import USUAL_FLARE, Lens
from crowdgauge.scene.polygons import depths
from crowdgauge.scene.scene_file import LensMarks, SceneFile
from crowdgauge.scene.slips import HARMFUL, honest_camera, likely_slips, outweighs, suspects
from crowdgauge.scene.straight_lines import Bend, bend_of_lines

_WORST_STRETCH = 0.15
_WORST_HEIGHT_ERROR = 0.4  # of its logarithm
_LEAST_BEND = 0.04
_BENEFIT_OF_THE_DOUBT = 6.0  # in the units of `Fit.surprise`


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    is_lens_measured: bool


def calibrate(file: SceneFile) -> Calibration:
    """For a scene with `ground` or `drone`. Raises a FieldError."""
    # Such a file is in use, and its grid was checked by eye when it was saved.
    is_from_earlier_page = file.version == 1 and file.view is not None
    measured = file.model_dump_json(include={"image_size", "ground", "drone", "lens"})
    return _calibrate(measured, _BENEFIT_OF_THE_DOUBT if is_from_earlier_page else 0)


@lru_cache(16)  # editing a zone must not fit the camera again
def _calibrate(measured: str, benefit: float) -> Calibration:
    file = SceneFile.model_validate_json(measured)
    size, marks = file.image_size, file.lens or LensMarks()
    bend = _known_bend(size, marks)
    if drone := file.drone:
        lens = Lens(size, bend.bend, bend.flare) if bend else Lens(size)
        per_px = drone.height_m / drone.focal_px(lens)
        camera = drone_camera(lens, drone.height_m, per_px, drone.head_height_m)
        return Calibration(camera, bend is not None)
    assert file.ground
    if not has_four_corners(np.array(file.ground.pixels)):
        raise refusals.on_a_line("pixels")
    if len(set(file.ground.metres)) < 3:
        raise refusals.on_a_line("metres")
    with np.errstate(all="ignore"):  # wild points make wild cameras, which then fit nothing
        return _on_ground(FloorPoints(size, file.ground, bend), marks.cropped, benefit)


def _known_bend(size: tuple[int, int], marks: LensMarks) -> Bend | None:
    if marks.barrel is not None:
        return Bend(marks.barrel, USUAL_FLARE, 0.002)
    lines = [from_middle(line, size) for line in marks.straight]
    return bend_of_lines(lines) if lines else None


def _on_ground(points: FloorPoints, is_cropped: bool, benefit: float) -> Calibration:
    honest, is_height_given = honest_camera(points, is_cropped), bool(points.usual.height_m)
    # Four points with no height leave too little to tell which of them is wrong.
    can_blame = is_height_given or len(points) > 4
    try:
        plane_camera, is_height_steady = _through(points)
    except FieldError:
        if can_blame and (slips := likely_slips(points)):
            raise refusals.blame(suspects(slips), points) from None
        raise
    if honest is None:
        if not can_blame:
            raise refusals.needs_height()
        raise refusals.blame(suspects(likely_slips(points)), points)

    has_lens = _shows_lens(points, honest.fit)
    # The plane needs no belief about the camera, but passes on every error in the points.
    is_plane_off = honest.cost == 0 and points.harm(plane_camera, honest.fit) > HARMFUL
    camera = points.camera(honest.fit) if has_lens or is_plane_off else plane_camera
    if can_blame and (honest.cost or not points.is_plainly(honest.fit)):
        slips = likely_slips(points)
        if any(outweighs(slip, honest.surprise - benefit, points, camera) for slip in slips):
            raise refusals.blame(suspects(slips), points)
    is_derived = (is_height_steady or has_lens) and (
        honest.fit.errors.log_height < _WORST_HEIGHT_ERROR
        and abs(math.log(honest.fit.height_m / camera.height_m)) < _WORST_HEIGHT_ERROR
    )
    if not (is_height_given or is_derived):
        raise refusals.needs_height()
    return Calibration(camera, has_lens)


def _shows_lens(points: FloorPoints, fit: Fit) -> bool:
    if points.usual.is_lens_known:
        return points.usual.bend != 0
    return len(points) > 4 and fit.camera.bend > max(_LEAST_BEND, 2.5 * fit.errors.bend)


def _through(points: FloorPoints) -> tuple[Camera, bool]:
    """The camera whose floor passes through the points, and whether they tell its height."""
    size, ground = points.size, points.ground
    pixels, local = np.array(ground.pixels), ground.metres - points.origin_m
    if not has_four_corners(local):
        raise refusals.on_a_line("metres")
    to_pixels = fit_plane(local, pixels)
    if not (depths(to_pixels, local) > 0).all():
        raise refusals.out_of_order()
    height_m, head_m, is_derived = ground.camera_height_m, ground.head_height_m, False
    if height_m is None:
        _, height_m, stretch = pose(to_pixels, size, None)
        is_derived = stretch <= _WORST_STRETCH and is_steady(size, pixels, local, height_m, head_m)
    below_xy = pose(to_pixels, size, height_m)[0] + points.origin_m
    to_floor = moved_by(points.origin_m) @ np.linalg.inv(to_pixels)
    return Camera(Lens(size), to_floor, below_xy, height_m, head_m), is_derived
