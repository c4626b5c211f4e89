"""Setting a site up over HTTP. The service runs in this process, which spares its start."""

import json
import shutil
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fastapi.testclient import TestClient

from crowdgauge.watching import groups
from crowdgauge.watching.site import Site
from crowdgauge.web.app import create_app
from crowdgauge.web.counters import Counters
from crowdgauge.web.guard import Access
from crowdgauge.web.wall_rows import CameraRow, GroupRow, Wall
from helpers import unavailable, wait_for, whole_frame_scene, write_json, write_video
from streams import PASSWORD, serving_folder

AT_ONCE = {"alerts": {"hold_s": 0, "smoothing_s": 0, "early_warning": False}}


@pytest.fixture(scope="module")
def counters():
    with closing(Counters("fast")) as counters:
        yield counters


@pytest.fixture
def service(tmp_path, counters, monkeypatch):
    monkeypatch.setattr(groups, "EVERY_S", 0.1)

    @contextmanager
    def start():
        access = Access()
        with Site(tmp_path / "site/cameras.json", None, counters.get(None, 1), []) as site:
            token = {"Authorization": f"Bearer {access.made_token}"}
            yield TestClient(
                create_app(counters, site, access), "http://127.0.0.1/v1", headers=token
            )

    return start


def refusal(answer):
    assert answer.status_code == 422, answer.text
    return answer.json()["error"]


def test_changes_need_the_token_and_leave_no_file_until_a_camera_is_added(service, tmp_path):
    changes = [("PUT", "cameras/a"), ("DELETE", "cameras/a"), ("PUT", "cameras/a/scene.json")]
    changes += [("POST", "cameras/a/test"), ("PUT", "groups/a"), ("POST", "groups/a/reset")]
    changes += [("GET", "setup"), ("POST", "setup/test-message")]
    with service() as client:
        for token in ("", "Bearer wrong"):
            headers = {"Authorization": token}
            statuses = {client.request(*one, headers=headers).status_code for one in changes}
            assert statuses == {401}
            assert client.get("wall", headers=headers).json()["cameras"] == []
        assert client.put("cameras/a", content=b" " * 5_000_000).status_code == 413
        assert "add one first" in refusal(client.put("groups/g", json={"occupancy": "Hall"}))
    assert not (tmp_path / "site").exists()


def test_a_request_can_name_no_file_nor_lead_to_one(service, tmp_path, few):
    video = write_video(tmp_path / "private.ts", [few] * 5)
    scene = write_json(tmp_path / "private.json", whole_frame_scene((640, 360)))
    (public := tmp_path / "public").mkdir()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{video}\n#EXT-X-ENDLIST\n"
    (public / "list.m3u8").write_text(playlist)
    (public / "list.ffconcat").write_text(f"ffconcat version 1.0\nfile 'file:{video}'\n")

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", video.as_uri())
            self.end_headers()

    with (
        service() as client,
        serving_folder(public) as url,
        ThreadingHTTPServer(("127.0.0.1", 0), Redirecting) as redirecting,
    ):
        for source in (str(video), "../private.ts", video.as_uri(), f"concat:{video}"):
            for send, path in ((client.put, "cameras/a"), (client.post, "cameras/a/test")):
                assert refusal(send(path, json={"source": source})).startswith("source: ")
        assert "source: " in refusal(client.put("cameras/a", json={"source": f"webcam:{video}"}))
        for key in ("scene", "model", "certificate", "certificate_pem"):
            entry = {"source": f"{url}/none.jpg", key: str(scene)}
            assert refusal(client.put("cameras/a", json=entry)).startswith(f"{key}: ")
        threading.Thread(target=redirecting.serve_forever, args=(0.05,), daemon=True).start()
        redirect = f"http://127.0.0.1:{redirecting.server_port}/"
        for source in (redirect, f"{url}/list.m3u8", f"{url}/list.ffconcat"):
            cause = refusal(client.post("cameras/a/test", json={"source": source}))
            assert ("no picture" in cause, "has ended" in cause) == (True, False)
        redirecting.shutdown()
    assert not (tmp_path / "site").exists()


def test_a_password_is_kept_but_never_shown_and_an_edit_by_hand_is_never_undone(
    service, tmp_path, snapshots, few
):
    source = snapshots.show(few).replace("//", f"//admin:{PASSWORD}@") + f"?key={PASSWORD}"
    file = tmp_path / "site/cameras.json"
    with service() as client:
        answers = [client.put("cameras/a", json={"source": source, "every_s": 5})]
        (shown,) = client.get("setup").json()["cameras"]
        answers += [client.put("cameras/a", json=shown | {"model": "accurate", "rotate": 180})]
        answers += [client.put("cameras/a", json={"source": source, "rotate": 7})]
        answers += [client.get("setup"), client.get("wall")]
        assert [answer.status_code for answer in answers] == [200, 200, 422, 200, 200]
        assert not any(PASSWORD in answer.text for answer in answers)
        assert wait_for(lambda: client.get("cameras").json()[0].get("model")) == "accurate"
        assert json.loads(file.read_text())["cameras"] == [
            {"name": "a", "source": source, "model": "accurate", "every_s": 5, "rotate": 180}
        ]
        assert file.stat().st_mode & 0o777 == 0o600
        file.write_text(by_hand := file.read_text().replace('"a"', '"renamed"'))
        assert "edited" in refusal(client.delete("cameras/a"))
        assert "edited" in refusal(client.put("cameras/a/scene.json", json={"image_size": [16, 9]}))
        assert (file.read_text(), len(client.get("cameras").json())) == (by_hand, 1)
        assert not list(file.parent.glob("*.scene.json"))


def test_a_cameras_own_certificate_is_sent_as_text_and_its_key_is_not_kept(service, photo):
    folder, tls = photo.parent, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
    openssl = shutil.which("openssl") or unavailable("needs openssl on PATH")
    arguments = [openssl, *command.split(), "-keyout", "key.pem", "-out", "own.pem"]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    tls.load_cert_chain(folder / "own.pem", folder / "key.pem")
    exported = (folder / "key.pem").read_text() + (folder / "own.pem").read_text()
    with service() as client, serving_folder(folder, tls) as url:
        entry = {"source": f"{url}/{photo.name}", "every_s": 60}
        assert "not trusted" in refusal(client.post("cameras/a/test", json=entry))
        entry["certificate_pem"] = exported
        assert client.post("cameras/a/test", json=entry).json()["width"] == 640
        kept = client.put("cameras/a", json=entry).json()["certificate"]
        assert "PRIVATE" not in (folder / "site" / kept).read_text()
        assert client.post("cameras/a/test", json={}).json()["count"] > 0
        plain = {"source": entry["source"].replace("https", "http")}
        assert client.put("cameras/a", json=plain).json()["certificate"] is None


def test_a_recording_loops_and_saving_a_shared_scene_leaves_the_other_camera_alone(
    service, tmp_path, thinned
):
    (folder := tmp_path / "site").mkdir()
    write_video(folder / "rehearsal.mp4", thinned * 2, rate=8)
    shared = write_json(folder / "shared.json", whole_frame_scene((640, 360))).read_text()
    camera = {"source": "rehearsal.mp4", "scene": "shared.json", "every_s": 0.5}
    write_json(folder / "cameras.json", {"cameras": [camera | {"name": n} for n in "ab"]})
    changed = whole_frame_scene((640, 360), name="new")
    with service() as client:
        wait_for(
            lambda: all(r["time_s"] > 1.4 and "count" in r for r in client.get("cameras").json())
        )
        square = client.put("cameras/a/scene.json", json=whole_frame_scene((50, 50)))
        assert "aspect ratio" in refusal(square)
        assert client.put("cameras/a/scene.json", json=changed).status_code == 204
        assert client.put("cameras/a", json={"every_s": 9}).json()["scene"] == "a.scene.json"
    with service() as client:
        assert client.get("setup").json()["zones"] == {"a": ["new"], "b": ["all"]}
    assert (folder / "shared.json").read_text() == shared


def test_a_group_alerts_like_a_camera_and_clears_nothing_while_a_member_is_blind(
    service, snapshots, crowd, few
):
    def stand(wanted=lambda row: True):
        def matching():
            (row,) = client.get("groups").json()
            return row.get("zones") and wanted(row) and row

        return wait_for(matching)

    def notices():
        return [one for one in client.get("wall").json()["notices"] if one["source"] == "Stand"]

    group = {"zones": [{"camera": "a", "zone": "all"}, {"camera": "b"}], "limit_count": 45}
    with service() as client:
        for name, picture in (("a", few), ("b", crowd)):
            entry = {"source": snapshots.show(picture, name), "every_s": 1, "stall_after_s": 1}
            client.put(f"cameras/{name}", json=entry)
        assert "no “a: all”" in refusal(client.put("groups/Stand", json=group))
        client.put("cameras/a/scene.json", json=whole_frame_scene((640, 360)) | AT_ONCE)
        assert "area" in refusal(client.put("groups/Stand", json=group | {"limit_per_m2": 2}))
        assert "name" in refusal(client.put("groups/a", json=group))
        assert client.put("groups/Stand", json=group).status_code == 200
        assert "name" in refusal(client.put("cameras/Stand", json=entry))
        whole = stand(
            lambda row: row["standing_alerts"] == {"total": "limit"} and not row.get("error")
        )
        wall = client.get("wall").json()
        counts = [row["count"] for row in wall["cameras"]]
        assert whole["zones"][0]["count"] == pytest.approx(sum(counts), abs=0.01)
        Wall.model_validate(wall)
        for rows, model in ((wall["cameras"], CameraRow), (wall["groups"], GroupRow)):
            assert not any(model.model_validate(row).model_extra for row in rows)
        assert 'group_alert{group="Stand",level="limit"} 1' in client.get("../metrics").text

        (notice,) = (one for one in notices() if one["level"] == "limit")
        given = client.put(f"notices/{notice['id']}/acknowledgement").json()
        assert given["acknowledged_utc"] >= given["raised_utc"]
        client.delete("cameras/b")
        partial = stand(lambda row: row["status"] != "ok")
        assert (partial["zones"][0]["high"], "“b”" in partial["error"]) == (None, True)
        assert partial["zones"][0]["count"] == pytest.approx(counts[0], abs=0.01)
        later = stand(lambda row: row["time_s"] > partial["time_s"] + 3)
        assert later["standing_alerts"] == {"total": "limit"}
    with service() as client:
        assert given in notices()
        assert client.get("cameras/Stand/alerts").json()[-1]["event"] == "raised"
        episodes = client.get("cameras/Stand/series?last_s=600").json()["episodes"]
        assert [bool(one["acknowledged"]) for one in episodes if one["level"] == "limit"] == [True]
        client.delete("groups/Stand")
        assert notices() == []
        wait_for(lambda: client.get("cameras/Stand/alerts").json()[-1]["event"] == "cleared")
