"""The service runs in this process, so that a test can hold up or fail its counting."""

import io
import mimetypes
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
import uvicorn
from PIL import Image

from crowdgauge import CrowdCounter
from crowdgauge.watching.site import Site
from crowdgauge.web.app import create_app
from crowdgauge.web.counters import Counters
from crowdgauge.web.guard import MAX_UPLOADS_AT_ONCE, Access
from helpers import estimate_of, wait_for


class HeldCounting:
    def __init__(self):
        self.started, self.may_finish, self.error = [], threading.Event(), None

    def __call__(self, picture, scale, name):
        self.started.append(name)
        self.may_finish.wait(60)
        if self.error:
            raise self.error
        return estimate_of([], picture.size)


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr(CrowdCounter, "count", held := HeldCounting())
    return held


@pytest.fixture
def client(counting, tmp_path):
    mimetypes.add_type("text/plain", ".js")  # as some programs leave the Windows registry
    with closing(Counters("fast")) as counters, socket.create_server(("127.0.0.1", 0)) as listener:
        site = Site(tmp_path / "cameras.json", None, counters.get(None, 1), [])
        config = uvicorn.Config(create_app(counters, site, Access()), log_level="critical")
        server, url = uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield client
        counting.may_finish.set()
        server.should_exit = True
        thread.join()


def post(client, name="a.png", timeout=60, **fields):
    Image.new("RGB", (640, 360)).save(content := io.BytesIO(), "PNG")
    files = {"image": (name, content.getvalue())}
    return client.post("/v1/count", files=files, data=fields, timeout=timeout)


def test_enlarged_photos_are_counted_one_at_a_time_and_abandoned_ones_never(client, counting):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post, client, "first", scale=8)
        wait_for(lambda: counting.started)
        with pytest.raises(httpx.ReadTimeout):
            post(client, "abandoned", timeout=httpx.Timeout(60, read=0.3), scale=8)
        last = pool.submit(post, client, "last", scale=8)
        time.sleep(0.5)
        assert counting.started == ["first"]
        counting.may_finish.set()
        assert (first.result().status_code, last.result().status_code) == (200, 200)
    assert counting.started == ["first", "last"]


def test_uploads_past_the_queue_get_429(client, counting):
    with ThreadPoolExecutor(MAX_UPLOADS_AT_ONCE + 1) as pool:
        answers = [pool.submit(post, client) for _ in range(MAX_UPLOADS_AT_ONCE + 1)]
        wait_for(lambda: any(answer.done() for answer in answers))
        assert client.get("/health").status_code == 200
        counting.may_finish.set()
        statuses = sorted(answer.result().status_code for answer in answers)
    assert statuses == [200] * MAX_UPLOADS_AT_ONCE + [429]


@pytest.mark.parametrize(
    ("error", "status"),
    [(MemoryError(), 503), (RuntimeError("Failed to allocate memory"), 503), (KeyError(), 500)],
)
def test_a_failure_is_a_json_refusal(client, counting, error, status):
    counting.error = error
    counting.may_finish.set()
    answer = post(client)
    assert (answer.status_code, "memory" in answer.json()["error"]) == (status, status == 503)


def test_scripts_are_scripts_whatever_the_system_calls_them(client):
    for script in ("/main.js", "/measures.js"):
        assert client.get(script).headers["content-type"].startswith("text/javascript")
