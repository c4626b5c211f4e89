import pytest

from helpers import serving, whole_frame_scene, write_json


@pytest.fixture(scope="package")
def server():
    with serving() as process:
        yield process


@pytest.fixture
def cameras_file(tmp_path, rtsp):
    """One camera with awkward names, whose zone is over its limit when it shows `crowd`."""
    scene = whole_frame_scene((640, 360), name="=<b>all</b>", limit_count=40)
    write_json(tmp_path / "gate.json", scene | {"alerts": {"hold_s": 0.3, "smoothing_s": 0}})
    camera = {"name": "<i>Gate</i> 1", "source": rtsp.url, "scene": "gate.json"}
    return write_json(
        tmp_path / "cameras.json", {"cameras": [camera | {"every_s": 0.3, "stall_after_s": 1}]}
    )
