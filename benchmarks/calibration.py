"""Slips in floor points, honest errors and wide lenses, on simulated cameras."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from harness import Bench, Figure, main

from crowdgauge import load_scene
from crowdgauge.scene.calibration import calibrate
from crowdgauge.scene.camera import Camera
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.polygons import area
from crowdgauge.scene.scene_file import SceneFile
from rendered_crowd import box
from simulated_cameras import (
    SLIPS,
    any_camera,
    density_error,
    measured_scene,
    quarters,
    straight_marks,
    with_slip,
)

PETS_ZONE_M2 = 146.9


def calibrated(scene: dict) -> Camera | FieldError:
    try:
        return calibrate(SceneFile(**scene)).camera
    except FieldError as error:
        return error


def slips(_: Bench) -> Iterator[Figure]:
    for count, each in ((4, 75), (5, 40), (6, 30)):
        rng, harmful, named = np.random.default_rng(400 + count), dict.fromkeys(SLIPS, 0), 0
        for slip in SLIPS * each:
            camera = any_camera(rng)
            scene, spots = measured_scene(rng, camera, count)
            scene, index = with_slip(rng, scene, slip)
            found = calibrated(scene)
            if isinstance(found, FieldError):
                named += found.fault.fields[0] == f"ground.pixels[{index}]"
            else:
                harmful[slip] += density_error(camera, found, quarters(spots[:4])) >= 0.25
        for slip, times in harmful.items():
            name = f"{count} points, one {slip}: accepted and 25% wrong"
            yield Figure(name, times, f"of {each}", at_most=0)
        share, target = 100 * named / (each * len(SLIPS)), 90 if count == 6 else None
        yield Figure(f"{count} points: the faulty one is named first", share, "%", at_least=target)


def honest(_: Bench) -> Iterator[Figure]:
    cases = [("ordinary", 4, 200), ("ordinary", 6, 100), ("squeezed", 4, 50), ("cropped", 4, 100)]
    for kind, count, cameras in [*cases, ("cropped", 5, 50)]:
        rng = np.random.default_rng(500 + count)
        scenes = [measured_scene(rng, any_camera(rng, kind), count)[0] for _ in range(cameras)]
        variants = {"": {}, ", saved by the page of 0.2.0": {"view": ""}}
        for label, keys in list(variants.items())[: 2 if (kind, count) == ("cropped", 4) else 1]:
            refused = sum(isinstance(calibrated(scene | keys), FieldError) for scene in scenes)
            name = f"{count} honest points, {kind} picture{label}: refused"
            yield Figure(name, refused, f"of {cameras}", at_most=0 if kind == "ordinary" else None)


def wide_lenses(_: Bench) -> Iterator[Figure]:
    ways = {
        "15% barrel, 4 points, so uncorrected": (0.15, 4, False, None),
        "15% barrel, 8 points": (0.15, 8, False, 5),
        "15% barrel, 4 points and 4 lines": (0.15, 4, True, 5),
        "15% barrel, 8 points and 4 lines": (0.15, 8, True, 5),
        "no barrel, 8 points": (0, 8, False, None),
    }
    for way, (*setup, target) in ways.items():
        exact, measured = (_wide_errors(*setup, errors) for errors in (0, 1))
        yield Figure(f"{way}, exact marks: worst error", exact.max(), "%", at_most=target)
        yield Figure(
            f"{way}, honest errors: median error", np.median(measured), "%", at_most=target
        )
        yield Figure(
            f"{way}, honest errors: within 5%", (measured <= 5).sum(), f"of {len(measured)}"
        )


def _wide_errors(barrel: float, count: int, has_lines: bool, errors: float) -> np.ndarray:
    """For each camera, the worst of four zones that fill its picture. The height is exact."""
    rng, worst = np.random.default_rng(300), []
    for _ in range(40):
        camera = replace(any_camera(rng, "wide"), barrel=barrel)
        scene, _ = measured_scene(rng, camera, count, rectangles=0, errors=errors)
        scene["ground"]["camera_height_m"] = camera.pinhole.height_m
        straight = straight_marks(rng, camera, errors)
        found = calibrated(scene | {"lens": {"straight": straight} if has_lines else None})
        zones = quarters(camera.spots(np.array(box(0.05, 0.95, 0.95, 0.05))))
        worst.append(1 if isinstance(found, FieldError) else density_error(camera, found, zones))
    return 100 * np.array(worst)


def pets(bench: Bench) -> Iterator[Figure]:
    scene = load_scene(json.loads((bench.data / "motion/pets_s2l1.scene.json").read_bytes()))
    error = abs(area(scene.zones_m[0]) / PETS_ZONE_M2 - 1)
    yield Figure("PETS: error in the zone's area", 100 * error, "%", at_most=2)


if __name__ == "__main__":
    main(__doc__, [slips, honest, wide_lenses, pets])
