"""The files in `0.4.0/` are in that release's formats, and must never be written again."""

import json
import shutil
from pathlib import Path

import httpx
import numpy as np
import pytest

import crowdgauge
from crowdgauge.datasets.recognise import read_dataset
from helpers import free_port, serving, write_json

STORED = Path(__file__).parent / "0.4.0"


@pytest.mark.parametrize(
    ("name", "sha256", "figures"),
    [
        ("gate", "9577375910df8144", (12.40, 35.97, 0.3447, 1.25)),
        ("drone", "b4ee41380ced17cb", (39.21, 570.6, 0.0687, 1)),
    ],
)
def test_a_version_2_scene_keeps_every_key_its_figures_and_its_hash(name, sha256, figures):
    path = STORED / f"{name}-v2.scene.json"
    scene = crowdgauge.load_scene(path)
    assert scene.file.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_bytes())
    assert scene.sha256.startswith(sha256)
    even = np.full((90, 160), 0.01, np.float32)
    (zone,) = scene.measure(crowdgauge.Estimate(1280, 720, even, "m", model_sha256="ab" * 32)).zones
    found = zone.count, zone.area_m2, zone.per_m2, zone.correction or 1
    assert found == pytest.approx(figures, rel=0.005)


def test_frames_a_plan_and_a_fine_tune_in_force_open_whole(tmp_path):
    (folder,) = shutil.copytree(
        STORED / "cameras.adapting", tmp_path / "cameras.adapting"
    ).iterdir()
    (run,) = (folder / "runs").iterdir()
    model = Path(shutil.copy(STORED.with_name("0.2.0") / "run/model.onnx", run))
    camera = {
        "name": "North gate",
        "source": f"rtsp://127.0.0.1:{free_port()}/gate",
        "model": model.relative_to(tmp_path).as_posix(),
    }
    with (
        serving(
            "--cameras", write_json(tmp_path / "cameras.json", {"cameras": [camera]})
        ) as server,
        httpx.Client(base_url=f"{server.url}/v1/adapting/North gate", trust_env=False) as client,
    ):
        client.timeout = 60
        state = client.get("state").json()
        assert [one["state"] for one in state["frames"]] == ["checked", "checked", "model-labelled"]
        for frame in state["frames"]:
            path, route = folder / f"frames/{frame['id']}.json", f"frames/{frame['id']}"
            points = json.loads(path.read_bytes())["points"]
            assert client.get(f"{route}/labels").json()["points"] == points
            assert client.get(f"{route}/photo.jpg").content == path.with_suffix(".jpg").read_bytes()
    assert state["taking"]["frames_left"] == 4
    (served,) = state["runs"]
    assert (served["status"], served["is_in_force"], served["steps"]) == ("done", True, 6)
    assert served["result"] | {"version": 1} == json.loads((run / "result.json").read_bytes())
    labels = read_dataset(run / "labels.csv")
    assert [len(labels.split(split)[0].points_xy) for split in ("train", "test")] == [1, 2]
