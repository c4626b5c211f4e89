import csv
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import pytest
from PIL import Image

from crowdgauge.web.guard import MAX_UPLOADS_AT_ONCE
from crowdgauge.web.schemas import CountRow
from helpers import run, run_json, serving, wait_for, whole_frame_scene, write_json, write_video
from streams import PASSWORD

client = httpx.Client(timeout=60, trust_env=False)


def post(server, content, path="/v1/count", headers=None, files=None, **fields):
    files = {"image": ("crowd.png", content)} | (files or {})
    return client.post(server.url + path, files=files, data=fields, headers=headers)


def announce_upload(server, length):
    """Open a connection that promises a body and never sends it."""
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=20)
    head = f"POST /v1/count HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
    return connection


def test_the_service_gives_the_command_lines_row_to_many_clients(server, photo):
    scene = write_json(photo.with_name("scene.json"), whole_frame_scene((640, 360), area_m2=30))
    (expected,) = run_json("count", photo.name, "--scene", scene, "--points", cwd=photo.parent)
    forms = [{"scene": scene.read_text()}, {"files": {"scene": ("s.json", scene.read_bytes())}}] * 4
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(
            lambda form: post(server, photo.read_bytes(), points=True, **form), forms
        )
    assert [answer.json() for answer in answers] == [expected] * 8
    CountRow.model_validate(expected)


def test_the_overlay_health_metrics_and_openapi_answer(server, photo):
    overlay = post(server, photo.read_bytes(), "/v1/overlay")
    assert Image.open(io.BytesIO(overlay.content)).width == 640
    assert client.get(f"{server.url}/health").json()["status"] == "ok"
    assert 'crowdgauge_uploads_total{status="200"}' in client.get(f"{server.url}/metrics").text
    assert "/v1/count" in client.get(f"{server.url}/openapi.json").json()["paths"]


def test_bad_input_gets_422_and_its_cause(server, photo):
    content = photo.read_bytes()
    answers = {
        "crowd.png: not a photo": post(server, b"text"),
        "crowd.png: damaged": post(server, content[:9000]),
        "scene: image_size": post(server, content, scene="{}"),
        "scene: Invalid JSON": post(server, content, scene=str(photo)),
        "aspect ratio": post(server, content, scene='{"image_size": [9, 9]}'),
        "model: must be one of": post(server, content, model=str(photo)),
        "scale: ": post(server, content, scale="nan"),
        "scen: unknown field": post(server, content, scen="{}"),
        "image: can be given only once": client.post(
            f"{server.url}/v1/count", files=[("image", ("a.png", content))] * 2
        ),
        "scale: must be a form field": post(server, content, "/v1/count?scale=2"),
        "image: must be a file": client.post(f"{server.url}/v1/count", data={"image": str(photo)}),
    }
    for cause, answer in answers.items():
        assert (answer.status_code, cause in answer.json()["error"]) == (422, True), answer.text


def test_an_oversized_upload_is_refused_unread_and_stalled_ones_keep_nobody_out(server, photo):
    with announce_upload(server, 10**10) as connection:
        assert b" 413 " in connection.recv(100)
    with ExitStack() as stack:
        for _ in range(2 * MAX_UPLOADS_AT_ONCE):
            stack.enter_context(announce_upload(server, 1000))
        assert post(server, photo.read_bytes()).status_code == 200


def test_other_sites_and_names_are_refused(server):
    assert post(server, b"", headers={"Origin": "http://other.example"}).status_code == 403
    assert post(server, b"", headers={"Origin": server.url}).status_code == 422
    assert client.get(server.url, headers={"Host": "other.example"}).status_code == 400
    assert "default-src 'self'" in client.get(server.url).headers["content-security-policy"]


def test_another_address_needs_a_token_and_a_token_is_enforced(photo):
    assert "token" in run("serve", "--host", "0.0.0.0", status=2).stderr
    with serving("--token", "sesame") as server:
        for token, status in (("", 401), ("Bearer wrong", 401), ("Bearer sesame", 200)):
            assert (
                post(server, photo.read_bytes(), headers={"Authorization": token}).status_code
                == status
            )
        assert client.get(f"{server.url}/metrics").status_code == 401
        assert client.get(f"{server.url}/v1/cameras").status_code == 401


def test_history_and_standing_alerts_survive_a_restart(
    cameras_file, rtsp, crowd, thinned, tmp_path
):
    def get(ending=""):
        name = quote("/<i>Gate</i> 1/") if ending else ""
        return client.get(f"{server.url}/v1/cameras{name}{ending}")

    def state():
        return get().json()[0]

    def limit_events():
        return [alert["event"] for alert in get("alerts").json() if alert["level"] == "limit"]

    rtsp.show(crowd)
    with serving("--cameras", cameras_file) as server:
        wait_for(lambda: "limit" in state()["standing_alerts"].values())
        assert "crowdgauge_zone_alert{" in client.get(f"{server.url}/metrics").text
        rtsp.stop()
        wait_for(lambda: state()["status"] == "no_signal")
        assert get("heat.jpg").status_code == 409
        assert "crowdgauge_camera_people{" not in client.get(f"{server.url}/metrics").text
    with serving("--cameras", cameras_file) as server:
        assert (state()["status"], state()["standing_alerts"]) == (
            "no_signal",
            {"=<b>all</b>": "limit"},
        )
        rtsp.play(write_video(tmp_path / "thinned.mp4", thinned * 3, rate=4, g="2"))
        wait_for(lambda: not state()["standing_alerts"])
        wait_for(lambda: limit_events() == ["raised", "cleared"])
        table = get("readings?format=csv").text
        assert PASSWORD not in table + json.dumps(state())
        assert {reading["zone"] for reading in get("readings?zone==<b>all</b>").json()} == {
            "=<b>all</b>"
        }
        assert {reading["zone"] for reading in get("readings?zone=").json()} == {None}
        assert "zones: unknown" in get("readings?zones=x").json()["error"]
        metrics = client.get(f"{server.url}/metrics").text
        assert all(f"crowdgauge_{line}" in metrics for line in ("history_ok 1", "undelivered_m"))
        assert get("readings?since=2999-01-01").json() == []
        server.terminate()
        assert server.wait(20) == 130
        assert ["#token=" in line for line in server.stderr] == [True]
    readings = list(csv.DictReader(io.StringIO(table)))
    assert {reading["zone"] for reading in readings} == {"", "'=<b>all</b>"}
    assert {reading["count"] for reading in readings if reading["status"] == "no_signal"} == {""}


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"source": "ftp://u:s3cret@x"}, "cameras[0].source: "),
        ({"source": "0", "aspect": "wide"}, "cameras[0].aspect: "),
        ({"source": "0", "scene": "gone.json"}, "gone.json: "),
    ],
)
def test_a_bad_cameras_file_stops_the_start(tmp_path, camera, message):
    file = write_json(tmp_path / "cameras.json", {"cameras": [{"name": "a"} | camera]})
    errors = run("serve", "--port", 0, "--cameras", file, status=1).stderr
    assert message in errors
    assert "s3cret" not in errors
