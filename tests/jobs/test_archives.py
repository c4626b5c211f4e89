import json
import sys

import numpy as np
import pytest
from PIL import Image

from crowdgauge import CountOptions, CrowdgaugeError, count_photos
from helpers import free_port, run, running, wait_for, whole_frame_scene, write_json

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
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker = "worker", address, *loopback, "--nthreads", 1, "--no-nanny"
    scene = write_json(tmp_path / "scene.json", whole_frame_scene((640, 360)))
    (archive / "7.jpg").write_bytes((archive / "7.jpg").read_bytes()[:5000])
    arguments = "count", archive, "--scene", scene, "--points", "--format", "jsonl"
    with (
        running("scheduler", *loopback, "--port", address.rpartition(":")[2], command=dask),
        running(*worker, command=dask) as doomed,
        running(*worker, command=dask) as survivor,
    ):
        for process in (doomed, survivor):
            wait_for(lambda process=process: "Registered to" in process.stderr.readline())
        with running(*arguments, "--cluster", address) as counting:
            first = counting.stdout.readline()
            doomed.kill()
            rows = rows_in(first + counting.stdout.read())
            assert counting.wait() == 1
    assert rows == rows_in(run(*arguments, status=1).stdout)
    assert len(rows) == PHOTOS
