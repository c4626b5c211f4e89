import json
import re

import pytest

from crowdgauge import CrowdgaugeError, load_scene
from helpers import estimate_of, write_json
from rendered_crowd import PinholeCamera, box, scene_for

PIXELS = [[277, 915], [1643, 915], [1292, 307], [628, 307]]
METRES = [[0, 0], [8, 0], [8, 10], [0, 10]]
GROUND = {"pixels": PIXELS, "metres": METRES}
GATE = {"name": "gate", "polygon": [[277, 915], [960, 915], [960, 307], [628, 307]]}
# A version 1 file as released. It must open in every later release.
VERSION_1 = {
    "version": 1,
    "image_size": [1920, 1080],
    "zones": [GATE | {"limit_per_m2": 4}],
    "ignore": [[[1500, 0], [1920, 0], [1920, 300]]],
    "ground": GROUND | {"camera_height_m": 6, "head_height_m": 1.7},
    "alerts": {"hold_s": 2, "clear_below": 0.9, "smoothing_s": 1},
}
STRAIGHT_DOWN = scene_for(PinholeCamera(20, 90, (1920, 1080)), [], box(-5, -3, 5, 3))["ground"]


def test_a_version_1_file_opens_also_with_a_byte_order_mark(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps(VERSION_1), encoding="utf-8-sig")
    (gate,) = load_scene(tmp_path / "scene.json").measure(estimate_of([], (1280, 720))).zones
    assert gate.area_m2 == pytest.approx(40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colour": "red"}, "colour: unknown key"),
        ({"version": 3}, "version: "),
        ({"zones": [GATE | {"limit": 4}]}, "zones[0].limit: unknown key"),
        ({"zones": [GATE, GATE]}, "zones[1].name: "),
        ({"zones": [GATE | {"area_m2": 40}]}, "zones[0].area_m2: "),
        ({"zones": [GATE | {"warning_count": 9, "limit_count": 5}]}, "warning_count is above"),
        (
            {"zones": [GATE | {"polygon": [[0, 0], [9, 9], [9, 0], [0, 8]]}]},
            "zones[0].polygon: its edges cross",
        ),
        (
            {"zones": [GATE | {"polygon": box(0, -400, 900, 900)}]},
            "zones[0].polygon: reaches past the horizon",
        ),
        ({"ignore": [[[0, 0], [5, 5], [9, 9]]]}, "ignore[0]: it has no area"),
        ({"ground": None}, "zones[0].limit_per_m2: needs"),
        (
            {"ground": GROUND | {"pixels": [*PIXELS[:3], [960, 915]]}},
            "ground.pixels: needs four points",
        ),
        (
            {"ground": GROUND | {"metres": [[0, 0], [8, 0], [0, 10], [8, 10]]}},
            "ground.metres: the points are not in",
        ),
        (
            {"ground": {"pixels": [*PIXELS, [960, 800]], "metres": [*METRES, [4, 5]]}},
            "ground.pixels[4]: lies",
        ),
        ({"ground": GROUND | {"camera_height_m": 1.5}}, "camera_height_m must be"),
        ({"ground": GROUND | {"camera_height_m": 20}}, "Are both in metres?"),
        ({"ground": STRAIGHT_DOWN}, "ground.camera_height_m: cannot be derived"),
        ({"drone": {"height_m": 50, "horizontal_fov_deg": 80}}, "either ground or drone"),
    ],
)
def test_a_bad_scene_names_its_file_and_field(tmp_path, change, message):
    with pytest.raises(CrowdgaugeError, match=f"bad.json: .*{re.escape(message)}"):
        load_scene(write_json(tmp_path / "bad.json", VERSION_1 | change))


@pytest.mark.parametrize("text", ['{"image_size": [1,', "[" * 100_000, ""])
def test_broken_json_names_its_line(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(CrowdgaugeError, match=r"bad\.json: Invalid JSON.* line 1"):
        load_scene(tmp_path / "bad.json")
