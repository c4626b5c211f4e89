import json
import signal
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import pytest

from crowdgauge import WatchOptions, watch
from helpers import running, whole_frame_scene, write_json, write_video
from streams import PASSWORD, serving_folder


def rows_until(process, seen, wanted):
    for line in islice(process.stdout, 300):
        seen.append(json.loads(line))
        if wanted(seen[-1]):
            return seen[-1]
    pytest.fail(f"the camera never gave the wanted row; the last was {seen[-1:]}")


def test_a_lost_stream_is_no_signal_until_it_returns_even_at_another_size(
    rtsp, crowd, milling, tmp_path, webhook
):
    scene = whole_frame_scene((640, 360), limit_count=20)
    scene["alerts"] = {"hold_s": 0, "early_warning": False}
    options = "--every", 0.2, "--stall-after", 1, "--name", "gate", "--out", tmp_path / "out"
    options += "--scene", write_json(tmp_path / "scene.json", scene), "--webhook", webhook.url
    webhook.delay_s, seen = 1.5, []
    rtsp.show(crowd)
    with running("watch", rtsp.url, *options, "--format", "jsonl") as process:
        first = rows_until(process, seen, lambda row: row["status"] == "ok")
        assert (first["camera"], first["alerts"][0]["event"]) == ("gate", "raised")
        assert abs((datetime.now(UTC) - datetime.fromisoformat(first["utc"])).total_seconds()) < 30

        rtsp.publisher.send_signal(signal.SIGSTOP)
        stalled = rows_until(process, seen, lambda row: row["status"] == "no_signal")
        assert "count" not in stalled
        assert stalled["standing_alerts"] == {"all": "limit"}

        rtsp.show(milling[1].repeat(2, axis=0).repeat(2, axis=1))
        again = rows_until(process, seen, lambda row: row.get("width") == 1280)
        assert again["status"] == "ok"
        assert again["count"] == pytest.approx(first["count"], rel=0.2)

        rtsp.stop()
        rows_until(process, seen, lambda row: row["status"] == "no_signal")
        webhook.delay_s = 0
        process.terminate()
        assert process.wait() == 130
        everything = json.dumps([seen, webhook.messages]) + process.stderr.read()
    assert [alert["event"] for row in seen for alert in row["alerts"]] == ["raised"]
    assert [m["event"] for m in webhook.messages if m["type"] == "alert"] == ["raised"]
    assert PASSWORD not in everything
    assert not [
        path for path in (tmp_path / "out").iterdir() if PASSWORD.encode() in path.read_bytes()
    ]


def test_an_hls_camera_is_ok_between_its_segments(tmp_path, crowd):
    write_video(tmp_path / "0.ts", [crowd] * 40)
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:4,\n0.ts\n"
    (tmp_path / "live.m3u8").write_text(playlist)
    with serving_folder(tmp_path) as url:
        options = WatchOptions(every_s=0.5, stall_after_s=1.5)
        with closing(watch(f"{url}/live.m3u8", options)) as observations:
            assert [seen.status for seen in islice(observations, 6)] == ["ok"] * 6


def test_a_wrong_password_is_explained_and_never_shown(rtsp, crowd):
    rtsp.show(crowd)
    seen = []
    with running(
        "watch", rtsp.url.replace(PASSWORD, "wr0ng"), "--stall-after", 0.5, "--format", "jsonl"
    ) as process:
        rows_until(process, seen, lambda row: "401" in row["error"])
        process.terminate()
        assert "wr0ng" not in json.dumps(seen) + process.stderr.read()
    assert {row["status"] for row in seen} == {"no_signal"}
