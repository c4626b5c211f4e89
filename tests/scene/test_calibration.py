import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdgauge import CrowdgaugeError, load_scene
from crowdgauge.scene.lens import Lens
from crowdgauge.scene.polygons import area
from helpers import estimate_of, whole_frame_scene
from rendered_crowd import PinholeCamera, box
from simulated_cameras import (
    SLIPS,
    RealCamera,
    any_camera,
    density_error,
    measured_scene,
    quarters,
    straight_marks,
    with_slip,
)

PIXELS = [(316.6, 526.2), (963.4, 526.2), (828.6, 220.8), (451.4, 220.8)]
WIDE = RealCamera(PinholeCamera(8, 50, (1920, 1080), 95), barrel=0.15)


def example(metres, pixels=PIXELS, height_m=6):
    ground = {"pixels": pixels, "metres": metres, "camera_height_m": height_m}
    return {"version": 1, "image_size": [1280, 720], "ground": ground}


def exact_scene(camera, spots):
    scene = example(spots.tolist(), camera.pixels(spots).tolist(), camera.pinhole.height_m)
    return scene | {"image_size": camera.size}


@pytest.mark.parametrize("typed", [(8, 6), (6, 80), (6, 0.8), (60, 8)])
def test_a_mistyped_corner_is_named_with_where_it_should_be(typed):
    with pytest.raises(CrowdgaugeError, match=r"^scene: ground.pixels\[2\]: .* x 6.0, y 8.0"):
        load_scene(example([(0, 0), (6, 0), typed, (0, 8)]) | {"view": ""})


@pytest.mark.parametrize("slip", SLIPS)
def test_the_faulty_one_of_six_points_is_named(slip):
    rng = np.random.default_rng(SLIPS.index(slip))
    scene, index = with_slip(rng, measured_scene(rng, any_camera(rng), 6)[0], slip)
    with pytest.raises(CrowdgaugeError, match=re.escape(f"scene: ground.pixels[{index}]: ")):
        load_scene(scene)


def test_two_points_that_have_changed_places_are_named():
    scene, _ = measured_scene(rng := np.random.default_rng(0), any_camera(rng), 6)
    metres = scene["ground"]["metres"]
    metres[1], metres[4] = metres[4], metres[1]
    with pytest.raises(CrowdgaugeError, match=r"\[1\] and \[4\] seem to have changed places"):
        load_scene(scene)


def test_honest_errors_of_4_cm_pass():
    rng = np.random.default_rng(0)
    for count in [4] * 8 + [5, 6, 8]:
        scene, spots = measured_scene(rng, camera := any_camera(rng), count)
        assert density_error(camera, load_scene(scene).camera, [spots[:4]]) < 0.1


@pytest.mark.parametrize(
    ("oddity", "count"),
    [
        ({"crop": (0.3, 0.25, 1, 1)}, 4),
        ({"crop": (0, 0.3, 0.7, 1)}, 4),
        ({"crop": (0, 0.3, 0.7, 1)}, 6),
        ({"squeeze": 0.75}, 4),
        ({"squeeze": 0.5}, 6),
        ({"roll_deg": 25}, 4),
        ({"roll_deg": 180}, 4),
    ],
)
def test_cropped_squeezed_and_turned_pictures_keep_their_figures(oddity, count):
    camera = RealCamera(PinholeCamera(8, 35, (1920, 1080)), **oddity)
    spots = camera.spots([*box(0.2, 0.85, 0.8, 0.3), (0.4, 0.6), (0.7, 0.5)][:count])
    found = load_scene(exact_scene(camera, spots)).camera
    assert density_error(camera, found, quarters(spots[:4])) < 0.001


@pytest.mark.parametrize("way", ["points", "lines", "given"])
def test_a_wide_lens_gives_densities_within_5_percent(way):
    rng = np.random.default_rng(0)
    scene, _ = measured_scene(rng, WIDE, 8 if way == "points" else 4, rectangles=0)
    scene["ground"]["camera_height_m"] = 8
    lens = {"lines": {"straight": straight_marks(rng, WIDE)}, "given": {"barrel": 0.15}}.get(way)
    corner = box(100, 700, 700, 1000)
    scene = load_scene(scene | {"lens": lens, "zones": [{"name": "corner", "polygon": corner}]})
    assert scene.file.version == (2 if lens else 1)
    assert scene.camera.lens.bend == pytest.approx(0.15, abs=0.03)
    low, high = WIDE.floor(corner).min(axis=0) - 3, WIDE.floor(corner).max(axis=0) + 3
    spots = np.stack(np.meshgrid(*np.linspace(low, high, 150).T), axis=-1).reshape(-1, 2)
    heads = WIDE.pixels(spots, 1.7)
    seen = heads[((heads >= 0) & (heads < WIDE.size)).all(axis=1)]
    (zone,) = scene.measure(estimate_of(seen, WIDE.size)).zones
    assert (zone.per_m2, zone.peak_per_m2) == pytest.approx(
        [149**2 / (high - low).prod()] * 2, 0.05
    )


@pytest.mark.parametrize(
    ("straight", "message"),
    [
        ([[(100, 540), (900, 540), (1800, 540)]], "lens.straight: .* near an edge"),
        ([[(99, 99), (600, 200), (1200, 60), (1800, 160)]], r"lens.straight\[0\]: no lens"),
        ([[(99, 99)] * 3], "lens.straight: "),
    ],
)
def test_marks_that_do_not_measure_the_lens_are_refused(straight, message):
    drone = {"height_m": 30, "focal_length_mm": 24}
    with pytest.raises(CrowdgaugeError, match=message):
        load_scene({"image_size": [1920, 1080], "drone": drone, "lens": {"straight": straight}})


@given(st.floats(-0.15, 0.6), st.floats(-0.3, 0.8), st.integers(0, 99))
def test_a_lens_can_be_undone_inside_and_outside_the_picture(bend, flare, seed):
    lens, pixels = (
        Lens((640, 360), bend, flare),
        np.random.default_rng(seed).normal(300, 500, (9, 2)),
    )
    assert lens.bent(lens.straighten(pixels)) == pytest.approx(pixels, abs=1e-3)


@pytest.mark.parametrize(
    "lens", [{"focal_length_mm": 24}, {"diagonal_fov_deg": 84.06}, {"horizontal_fov_deg": 73.74}]
)
def test_a_drones_lens_can_be_given_in_three_ways(lens):
    scene = load_scene(whole_frame_scene((3000, 2000)) | {"drone": {"height_m": 100} | lens})
    assert area(scene.zones_m[0]) == pytest.approx(150 * 100, rel=1e-3)


_NUMBERS = st.sampled_from([0, 1, 6, 8, -3, 0.001, 500, 1e8])


@settings(max_examples=5)
@given(st.lists(st.tuples(_NUMBERS, _NUMBERS), min_size=4, max_size=4), st.sampled_from([2, 1e9]))
@pytest.mark.filterwarnings("error")
def test_wild_metres_are_refused_by_their_field(metres, height_m):
    with pytest.raises(CrowdgaugeError, match=r"^scene: ground"):
        load_scene(example(metres, height_m=height_m))


def test_the_pets_zone_has_its_surveyed_area(data):
    scene = load_scene(data / "motion/pets_s2l1.scene.json")
    assert area(scene.zones_m[0]) == pytest.approx(148.06, rel=1e-4)  # as in 0.2.0; truly 146.9


def test_a_scene_without_a_floor_needs_neither_scipy_nor_shapely():
    code = (
        "import sys, crowdgauge; crowdgauge.load_scene({'image_size': [9, 9]});"
        "sys.exit('scipy' in sys.modules or 'shapely' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
