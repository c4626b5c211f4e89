"""The files in `0.2.0/` were written by that release, and must never be written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import pytest

import crowdgauge
from crowdgauge.reporting.row_log import RowLog
from helpers import free_port, run_json, serving, write_json, write_video
from reports import report_of


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "0.2.0", tmp_path / "stored")


def keys_of(record):
    """Every key with its path, so that a later release may add keys but lose none."""
    if isinstance(record, list):
        return set().union(*map(keys_of, record))
    if not isinstance(record, dict):
        return set()
    return {(key, *rest) for key, value in record.items() for rest in {(), *keys_of(value)}}


def test_the_cameras_file_and_history_open_whole_and_the_alerts_still_stand(stored):
    with closing(sqlite3.connect(stored / "cameras.sqlite")) as database:
        database.row_factory = sqlite3.Row
        tables = {
            table: list(map(dict, database.execute(f"SELECT * FROM {table}")))
            for table in ("readings", "alerts")
        }
    assert [len(records) for records in tables.values()] == [29, 12]
    cameras = json.loads((stored / "cameras.json").read_text())
    cameras["cameras"][0]["source"] = f"rtsp://127.0.0.1:{free_port()}/gate"
    with (
        serving("--cameras", write_json(stored / "cameras.json", cameras)) as server,
        httpx.Client(base_url=f"{server.url}/v1", timeout=60, trust_env=False) as client,
    ):
        assert client.get("cameras").json()[0]["standing_alerts"] == {"Süd": "limit"}
        scene = client.get("cameras/North gate/scene.json").json()
        assert (
            scene["view"].split()
            == json.loads((stored / "gate.scene.json").read_bytes())["view"].split()
        )
        for table, records in tables.items():
            served = client.get(f"cameras/North gate/{table}").json()
            assert all(any(old.items() <= new.items() for new in served) for old in records)


def test_the_scene_keeps_its_meaning_and_the_hash_that_result_logs_know_it_by(stored):
    with RowLog(stored / "counted.jsonl") as log:
        ((_, row),) = log.earlier_rows()
    scene = crowdgauge.load_scene(stored / "gate.scene.json")
    assert scene.sha256 == row["settings"]["scene_sha256"]
    nobody = crowdgauge.Estimate(640, 360, np.zeros((90, 160), np.float32), "truth")
    for zone, then in zip(scene.measure(nobody).zones, row["zones"], strict=True):
        assert zone.name == then["name"]
        assert (zone.area_m2, zone.seen_m2) == pytest.approx(
            (then["area_m2"], then["seen_m2"]), 1e-3
        )


def test_an_old_record_is_left_alone_and_a_new_one_has_all_its_keys(stored, crowd, few):
    record = stored / "record"
    before = {path: path.read_bytes() for path in record.iterdir()}
    video = write_video(stored / "v.mp4", [few, crowd, crowd, crowd * 0, few, few], rate=1)
    rows = run_json("watch", video, "--scene", stored / "gate.scene.json", "--out", record)
    assert before == {path: path.read_bytes() for path in before}
    with RowLog(record / "rows.jsonl") as log:
        old_rows = [row for _, row in log.earlier_rows()]
    assert [row["status"] for row in old_rows] == [row["status"] for row in rows]
    assert keys_of(old_rows) <= keys_of(rows)
    old, new = (json.loads((record / f"summary{end}.json").read_text()) for end in ("", "-2"))
    assert keys_of(old) <= keys_of(new)


def test_a_report_is_made_of_an_old_history_and_an_old_record_and_changes_neither(stored):
    before = {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()}
    with closing(sqlite3.connect(f"file:{stored}/cameras.sqlite?immutable=1", uri=True)) as old:
        (in_history,) = old.execute("SELECT max(count) FROM readings WHERE zone = 'Süd'").fetchone()
    in_record = json.loads((stored / "record/summary.json").read_text())["zones"][0]["max_count"]
    for name, peak in (("cameras.sqlite", in_history), ("record", in_record)):
        words = report_of(stored / name)
        assert f"Süd {peak:.0f} people (" in words
        assert "against a limit of" in words
    assert before == {path: path.read_bytes() for path in before}


def test_a_users_model_counts_as_it_did(stored):
    ramp = np.indices((64, 96, 3)).sum(axis=0).astype(np.uint8)
    assert crowdgauge.load(stored / "run").count(ramp).count == pytest.approx(6.9639, rel=1e-3)


@pytest.mark.parametrize("name", ["checkpoint", "model"])
def test_a_checkpoint_and_float_weights_fit_the_network_of_their_recipe(stored, name):
    from accelerate import Accelerator

    from crowdgauge.training.checkpoint import load_tensors
    from crowdgauge.training.networks import build_network
    from crowdgauge.training.recipe import load_recipe
    from crowdgauge.training.trainer import Trainer

    tensors, state = load_tensors(stored / f"run/{name}.safetensors")
    assert (state.release, state.step) == ("0.2.0", 2)
    assert state.recipe.network == load_recipe(stored / "tiny.toml").network
    network = build_network(state.recipe.network, False)
    if name == "model":
        network.load_state_dict(tensors)
        loaded = network.state_dict()
    else:
        trainer = Trainer(network, state.recipe, Accelerator(cpu=True))
        trainer.restore(tensors)
        loaded = trainer.state()
    assert all(loaded[key].equal(tensor.to(loaded[key].dtype)) for key, tensor in tensors.items())
