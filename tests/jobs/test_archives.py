import json

import numpy as np
import pytest
from PIL import Image

from crowdgauge import CountOptions, CrowdgaugeError, count_photos
from helpers import (
    dask_scheduler,
    dask_worker,
    run,
    run_json,
    running,
    whole_frame_scene,
    write_json,
)

PHOTOS = 60


@pytest.fixture
def archive(tmp_path, crowd):
    (tmp_path / "archive").mkdir()
    for number in range(PHOTOS):
        Image.fromarray(np.roll(crowd, 9 * number, axis=1)).save(tmp_path / f"archive/{number}.jpg")
    return tmp_path / "archive"


def rows_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_killed_run_resumes_without_counting_anything_twice(archive, tmp_path):
    log = tmp_path / "rows.jsonl"
    with running("count", archive, "--log", log, "--format", "jsonl") as process:
        process.stdout.readline()
    before = log.read_text()
    assert 0 < len(rows_in(before)) < PHOTOS
    log.write_text(before + '{"source": "cut sh')
    rows = rows_in(run("count", archive, "--log", log, "--format", "jsonl").stdout)
    assert rows == list(count_photos(archive))
    assert log.read_text().startswith(before)
    assert len(rows_in(log.read_text())) == PHOTOS


def test_a_changed_photo_or_setting_is_counted_afresh(photo, few, tmp_path):
    log = tmp_path / "rows.jsonl"
    (first,) = count_photos(photo, CountOptions(log=log))
    (scaled,) = count_photos(photo, CountOptions(log=log, scale=0.5))
    Image.fromarray(few).save(photo)
    (changed,) = count_photos(photo, CountOptions(log=log))
    assert len({first["count"], scaled["count"], changed["count"]}) == 3


@pytest.mark.parametrize("text", ["my notes", "my notes\n"])
def test_a_file_that_is_no_log_is_left_alone(photo, tmp_path, text):
    (tmp_path / "notes.txt").write_text(text)
    with pytest.raises(CrowdgaugeError, match=r"notes\.txt, line 1"):
        list(count_photos(photo, CountOptions(log=tmp_path / "notes.txt")))
    assert (tmp_path / "notes.txt").read_text() == text


def test_a_cluster_gives_the_local_rows_though_a_worker_is_killed(archive, tmp_path):
    scene = write_json(tmp_path / "scene.json", whole_frame_scene((640, 360)))
    (archive / "7.jpg").write_bytes((archive / "7.jpg").read_bytes()[:5000])
    arguments = "count", archive, "--scene", scene, "--points", "--format", "jsonl"
    with (
        dask_scheduler() as scheduler,
        dask_worker(scheduler, "--no-nanny") as doomed,
        dask_worker(scheduler, "--no-nanny"),
        running(*arguments, "--cluster", scheduler.address) as counting,
    ):
        first = counting.stdout.readline()
        doomed.kill()
        rows = rows_in(first + counting.stdout.read())
        assert counting.wait() == 1
    assert rows == rows_in(run(*arguments, status=1).stdout)
    assert len(rows) == PHOTOS


DYING_ON_ONE_PHOTO = """
import os
from crowdgauge.jobs.photo_task import PhotoTask
def die_or_count(task, source, content, count=PhotoTask.__call__):
    return os._exit(1) if source.endswith("/5.jpg") else count(task, source, content)
PhotoTask.__call__ = die_or_count
"""


def test_only_the_photo_that_kills_workers_is_blamed(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    (tmp_path / "dying.py").write_text(DYING_ON_ONE_PHOTO)
    with dask_scheduler() as scheduler, dask_worker(scheduler, "--preload", tmp_path / "dying.py"):
        rows = run_json("count", archive, "--cluster", scheduler.address, status=1)
    assert len(rows) == PHOTOS
    assert [row["source"] for row in rows if "error" in row] == [str(archive / "5.jpg")]


def test_a_lost_scheduler_or_half_an_address_is_a_plain_error(archive):
    assert "tcp://HOST:8786" in run("count", archive, "--cluster", "127.0.0.1", status=1).stderr
    with (
        dask_scheduler() as scheduler,
        dask_worker(scheduler, "--no-nanny"),
        running("count", archive, "--scale", 2, "--cluster", scheduler.address) as counting,
    ):
        counting.stdout.readline()
        scheduler.kill()
        errors = counting.communicate(timeout=60)[1]
    assert errors == f"error: {scheduler.address}: the scheduler was lost\n"
