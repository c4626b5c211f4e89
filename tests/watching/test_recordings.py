import json
import os
import re
import resource
import signal
from datetime import UTC, datetime
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from crowdgauge import CrowdgaugeError, WatchOptions, watch
from crowdgauge.web.preview import photo_layers
from helpers import run, run_json, running, whole_frame_scene, write_json, write_video
from reports import words_of
from streams import serving_folder

TIMING = {"hold_s": 1, "smoothing_s": 0, "early_warning": False}
SCENE = whole_frame_scene((640, 360), limit_count=40) | {"alerts": TIMING}


def watched(source, **options):
    return list(watch(source, WatchOptions(**options)))


def frames_in(video):
    with av.open(str(video)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return sum(1 for _ in container.decode(video=0))


@pytest.mark.parametrize(
    ("clock", "frames", "every_s", "expected"),
    [
        ({"rate": Fraction(24000, 1001)}, 50, 1, [0, 1.001, 2.002]),
        ({"rate": 25}, 5, 0.04, [0, 0.04, 0.08, 0.12, 0.16]),
        ({"rate": 10}, 3, 0.01, [0, 0.1, 0.2]),
        ({"rate": Fraction(1, 30)}, 3, 1, [0, 30, 60]),
        ({"times_ms": [500, 540, 1400, 1600, 1700, 5000]}, 6, 1, [0, 1.1, 4.5]),
        ({"rate": 25, "preset": "medium"}, 60, 0.5, [0, 0.52, 1, 1.52, 2]),
    ],
)
def test_times_are_the_containers_own_and_no_frame_repeats(
    tmp_path, crowd, clock, frames, every_s, expected
):
    pictures = [np.roll(crowd[40:136, 200:360], index, axis=1) for index in range(frames)]
    video = write_video(tmp_path / "12:30.mp4", pictures, **clock)
    assert [seen.time_s for seen in watched(video, every_s=every_s)] == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_phone_rotation_is_honoured(tmp_path, crowd, degrees):
    video = write_video(tmp_path / "v.mp4", [np.rot90(crowd, -degrees // 90)], rotation=degrees)
    assert np.abs(watched(video)[0].rgb.astype(int) - crowd).mean() < 5


def test_a_real_video_gives_steady_counts(data):
    seen = watched(data / "video/street.avi")
    assert [(one.time_s, one.status) for one in seen] == [(second, "ok") for second in range(5)]
    counts = [one.row["count"] for one in seen]
    assert 10 < min(counts) < max(counts) < 2 * min(counts)


def test_a_recording_on_a_web_server_is_read_once_by_its_own_times(tmp_path, crowd):
    write_video(tmp_path / "v.mkv", [crowd] * 3, rate=1)
    with serving_folder(tmp_path) as url:
        seen = watched(f"{url}/v.mkv")
    assert [one.time_s for one in seen] == [0, 1, 2]


def test_a_watch_leaves_rows_video_chart_and_summary_and_posts_each_alert_once(
    tmp_path, crowd, few, webhook
):
    black = crowd * 0
    video = write_video(
        tmp_path / "v.mp4", [few, crowd, crowd, crowd, black, black, few, few], rate=1
    )
    scene, out = write_json(tmp_path / "scene.json", SCENE), tmp_path / "out"
    webhook.failures_left = 1
    options = "--scene", scene, "--out", out, "--webhook", webhook.url
    in_berlin = os.environ | {"TZ": "Europe/Berlin"}
    rows = run_json("watch", video, *options, "--start", "2025-06-21 19:30", env=in_berlin)
    assert rows[3]["utc"] == "2025-06-21T17:30:03.000Z"
    assert [(row["time_s"], a["event"]) for row in rows for a in row["alerts"]] == [
        (2, "raised"),
        (7, "cleared"),
    ]
    assert [row["status"] for row in rows if "count" not in row] == ["no_picture"] * 2
    assert rows[5]["standing_alerts"] == {"all": "limit"}
    assert [m.get("event", m["status"]) for m in webhook.messages] == [
        "raised",
        "no_picture",
        "ok",
        "cleared",
    ]
    assert webhook.user_agent.startswith("crowdgauge/")
    assert [json.loads(line) for line in (out / "rows.jsonl").read_text().splitlines()] == rows
    summary = json.loads((out / "summary.json").read_text())
    assert summary["seconds_by_status"] == {"ok": 6, "no_picture": 2}
    assert summary["zones"][0]["seconds_over_limit"] == 3
    assert summary["zones"][0]["seconds_unseen"] == 2
    assert summary["max_count"] == max(row.get("count", 0) for row in rows)
    assert (summary["source"], summary["model"]) == (str(video), "fast")
    assert summary["scene"]["image_size"] == [640, 360]
    assert [(one["level"], one["value"]) for one in summary["thresholds"]] == [("limit", 40)]
    assert frames_in(out / "annotated.mp4") == 8
    assert Image.open(out / "chart.png").width > 500
    run("watch", video, "--out", out, "--no-video", "--every", 5)
    assert {path.name for path in out.glob("*-2.*")} == {
        "rows-2.jsonl",
        "chart-2.png",
        "summary-2.json",
        "context-2.json",
    }

    run("report", out, "--out", tmp_path / "report.html", "--time-zone", "asia/kolkata")
    page = (tmp_path / "report.html").read_text()
    first, second = words_of(page).split(f"{video} (2)")[-2:]
    peak = max(rows, key=lambda row: row.get("count", 0))
    figure = "{count:.0f} people ({low:.0f} to {high:.0f})".format(**peak)
    assert f"Whole view {figure} 23:00:0{peak['time_s']:.0f}" in first
    assert re.search(r"23:00:02 all \d+ people, against a limit of 40 people 5 s", first)
    assert "23:00:04 2 s Everywhere the picture could not be read" in first
    assert f"Model: fast, SHA-256 {summary['model_sha256'][:16]}" in first
    assert "Where the crowd stood" in first
    assert "At the peak" in first
    assert "At the peak" not in second
    assert "times are counted from its first frame" in second
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="(.*?)"', page))


@pytest.mark.parametrize(
    ("created", "expected"),
    [("2025-06-21T17:30:00Z", "2025-06-21T17:30:01.000Z"), ("2000-01-01T00:00:07Z", None)],
)
def test_a_recording_has_its_own_clock_times_unless_that_clock_was_never_set(
    tmp_path, crowd, created, expected
):
    with (
        av.open(str(write_video(tmp_path / "v.mp4", [crowd[:96, :160]] * 2, rate=1))) as plain,
        av.open(str(tmp_path / "dated.mp4"), "w") as dated,
    ):
        dated.metadata["creation_time"] = created
        stream = dated.add_stream_from_template(plain.streams.video[0])
        for packet in filter(lambda packet: packet.size, plain.demux()):
            packet.stream = stream
            dated.mux(packet)
    assert watched(tmp_path / "dated.mp4")[1].row.get("utc") == expected
    start = datetime(2024, 1, 1, tzinfo=UTC)
    assert watched(tmp_path / "dated.mp4", start=start)[0].utc == start


def test_ctrl_c_leaves_whole_rows_and_a_playable_video(tmp_path, crowd):
    video = write_video(tmp_path / "v.mp4", [crowd] * 300, rate=1)
    with running("watch", video, "--out", tmp_path, "--format", "json") as process:
        start = "".join(process.stdout.readline() for _ in range(5))
        process.send_signal(signal.SIGINT)
        rows = json.loads(start + process.stdout.read())
        assert process.wait() == 130
        assert process.stderr.read() == ""
    assert len(rows) - 1 <= frames_in(tmp_path / "annotated.mp4") <= len(rows) < 300
    assert (tmp_path / "summary.json").exists()


@pytest.mark.parametrize(("option", "most_bytes"), [("--video", 90_000), ("--no-video", 2_000)])
def test_a_full_disk_leaves_whole_rows_and_a_playable_video(tmp_path, crowd, option, most_bytes):
    video = write_video(
        tmp_path / "v.mp4", [np.roll(crowd, 50 * n, axis=1) for n in range(30)], rate=1
    )
    fill_up = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    result = run("watch", video, "--out", tmp_path / "out", option, status=1, preexec_fn=fill_up)
    assert "too large" in result.stderr
    lines = (tmp_path / "out/rows.jsonl").read_text().splitlines()
    assert 1 < len([json.loads(line) for line in lines]) < 30
    assert option == "--no-video" or frames_in(tmp_path / "out/annotated.mp4") >= 1


def test_joined_recordings_whose_times_restart_are_read_to_the_end(tmp_path, crowd):
    part = write_video(tmp_path / "part.mpg", [crowd[:96, :160]] * 30).read_bytes()
    (tmp_path / "joined.mpg").write_bytes(part * 2)
    assert [seen.time_s for seen in watched(tmp_path / "joined.mpg")] == pytest.approx(range(6))


@pytest.mark.parametrize("name", ["v.avi", "v.mkv"])
def test_a_cut_video_gives_what_it_holds_and_then_fails(tmp_path, crowd, name):
    video = write_video(
        tmp_path / name, [np.roll(crowd, 50 * n, axis=1) for n in range(10)], rate=1
    )
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    result = run("watch", video, "--format", "json", status=1)
    assert 1 < len(json.loads(result.stdout)) < 10
    assert f"{name}: damaged or cut short" in result.stderr


def test_bad_sources_and_a_scene_of_another_shape_are_refused(tmp_path, crowd):
    (tmp_path / "notes.mp4").write_text("not a video")
    (tmp_path / "empty").mkdir()
    write_video(tmp_path / "v.mp4", [crowd])
    causes = {
        "notes.mp4": "not a video",
        "gone.mp4": "no such file",
        "empty": "no photos",
        "v.mp4": "aspect ratio",
    }
    for name, cause in causes.items():
        with pytest.raises(CrowdgaugeError, match=cause):
            watched(tmp_path / name, scene={"image_size": [640, 480]})


def test_a_title_in_an_old_encoding_does_not_stop_a_recording(tmp_path, crowd):
    video = write_video(tmp_path / "gate.mkv", [crowd] * 2)
    content = video.read_bytes()
    assert b"Lavf" in content
    video.write_bytes(content.replace(b"Lavf", "Süd!".encode("latin-1")))
    assert [seen.status for seen in watched(video)] == ["ok"]


def test_frames_past_the_size_limit_are_refused(tmp_path, crowd, monkeypatch):
    monkeypatch.setattr("crowdgauge.media.frames.MAX_FRAME_PIXELS", 320 * 180)
    with pytest.raises(CrowdgaugeError, match=r"gate\.mp4"):
        watched(write_video(tmp_path / "gate.mp4", [crowd] * 2))


def test_a_camera_on_its_side_or_squeezed_is_put_right(tmp_path, crowd, counter):
    sideways = write_video(tmp_path / "sideways.mp4", [np.rot90(crowd)])
    squeezed = write_video(tmp_path / "squeezed.mp4", [cv2.resize(crowd, (320, 360))])
    scene = whole_frame_scene((640, 360)) | {"view": photo_layers(crowd)["view"]}
    rows = [
        *run_json("watch", sideways, "--rotate", 90),
        *run_json("watch", squeezed, "--aspect", "16:9"),
        watched(squeezed, scene=scene)[0].row,
    ]
    for row in rows:
        assert (row["status"], row["width"], row["height"]) == ("ok", 640, 360)
        assert row["count"] == pytest.approx(counter.count(crowd).count, rel=0.25)
    with pytest.raises(CrowdgaugeError, match="aspect ratio"):
        watched(sideways, scene=scene)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("watch", "v.mp4", "--rotate", 45), "90, 180 or 270"),
        (("watch", "v.mp4", "--aspect", "wide"), "such as 16:9"),
        (("watch", "v.mp4", "--start", "21/06/2025"), "is not a time such as"),
        (("report", "h.sqlite", "--out", "h.sqlite"), "must end in .html"),
        (("count", ".", "--model", "fast", "--model=accurate"), "only once"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(arguments, cause):
    assert cause in run(*arguments, status=2, env=os.environ | {"COLUMNS": "200"}).stderr
