"""The demo's venue: a gate and a stage, with their scenes and a group, in a passing folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2

from crowdgauge.arrays import Rgb
from crowdgauge.demo.pinhole import PinholeCamera, box, scene_for
from crowdgauge.demo.renderer import Renderer
from crowdgauge.demo.show import GATE_Y_M, Crowd, at_the_gate, at_the_stage
from crowdgauge.demo.streaming import View, streaming

CAMERA = PinholeCamera(height_m=7, tilt_deg=31, size=(800, 450), field_of_view_deg=56)
_CAPTION = "Rendered demo, not a camera"


def views() -> dict[str, View]:
    return {"Stage": _view(at_the_stage()), "Entrance": _view(at_the_gate())}


def scenes() -> dict[str, dict[str, Any]]:
    front = {"name": "Front", "polygon": box(-3, 8, 3.2, 12.2), "limit_per_m2": 2.2}
    forecourt = {"name": "Forecourt", "polygon": box(-4, 8, 4, 15), "warning_count": 50}
    *ends, inside = CAMERA.pixels([(-4.5, GATE_Y_M), (4.5, GATE_Y_M), (0, 13)]).round(1).tolist()
    gate = {"name": "Gate", "points": ends, "inside": inside, "occupancy": "Through the gate"}
    return {
        "Stage": scene_for(CAMERA, [front]),
        "Entrance": scene_for(CAMERA, [forecourt]) | {"lines": [gate]},
    }


@contextmanager
def demo_cameras() -> Iterator[Path]:
    """Yields a cameras file. It is deleted afterwards, with all that was kept beside it."""
    with TemporaryDirectory(prefix="crowdgauge-demo-") as folder, streaming(views()) as address:
        cameras = []
        for name, scene in scenes().items():
            Path(folder, scene_file := f"{name}.scene.json").write_text(json.dumps(scene))
            cameras.append({"name": name, "source": f"{address}/{name}", "scene": scene_file})
        zones = [{"camera": name} for name in scenes()]
        group = {"name": "Whole site", "zones": zones, "warning_count": 160}
        file = Path(folder, "demo.json")
        file.write_text(json.dumps({"version": 2, "cameras": cameras, "groups": [group]}))
        yield file


def _view(crowd: Crowd) -> View:
    renderer = Renderer(CAMERA)

    def view(time_s: float) -> Rgb:
        rgb = renderer.frame(*crowd.at(time_s))
        corner = 8, CAMERA.size[1] - 9
        cv2.putText(
            rgb, _CAPTION, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
        return rgb

    return view
