"""How soon a new camera alerts, and what a wall of few and of many cameras costs the service."""

import time
from collections.abc import Iterator

import httpx
import psutil
from harness import Bench, Figure, main

from crowdgauge.watching.cameras_file import MAX_CAMERAS
from helpers import serving, wait_for, whole_frame_scene, write_json
from rendered_crowd import PinholeCamera, render, stand_crowd
from streams import RtspCamera, SnapshotCamera

SIZE = 640, 360
POLLS = 50
SELDOM = {"every_s": 3600, "stall_after_s": 600}


def client_of(server) -> httpx.Client:
    token = {"Authorization": "Bearer t"}
    return httpx.Client(base_url=f"{server.url}/v1", headers=token, timeout=60, trust_env=False)


def first_alert(bench: Bench) -> Iterator[Figure]:
    """With the default settings, of which two seconds are the alert's own wait."""
    with RtspCamera(bench.scratch) as rtsp, serving("--token", "t") as server:
        rtsp.show(render(PinholeCamera(size=SIZE), stand_crowd(90)))
        client = client_of(server)
        wait_for(lambda: client.post("cameras/a/test", json={"source": rtsp.url}).is_success)
        started = time.perf_counter()
        client.put("cameras/a", json={"source": rtsp.url})
        wait_for(lambda: "count" in client.get("cameras").json()[0])
        yield Figure("From adding a camera to its first count", time.perf_counter() - started, "s")
        started = time.perf_counter()
        client.put("cameras/a/scene.json", json=whole_frame_scene(SIZE, limit_count=40))
        wait_for(lambda: client.get("wall").json()["notices"])
        seconds = time.perf_counter() - started
        yield Figure("From saving a limit to its alert", seconds, "s", at_most=5)


def wall(bench: Bench) -> Iterator[Figure]:
    """Each camera has four zones, all in one group. It is counted once, so that only polls cost."""
    scene = whole_frame_scene(SIZE, limit_count=400)
    scene["zones"] = [scene["zones"][0] | {"name": name} for name in "abcd"]
    write_json(bench.scratch / "scene.json", scene)
    with SnapshotCamera(bench.scratch / "snapshots") as snapshots:
        source = snapshots.show(render(PinholeCamera(size=SIZE), stand_crowd(20)))
        camera = {"source": source, "scene": "scene.json"} | SELDOM
        for count in (8, MAX_CAMERAS):
            names = [str(number) for number in range(count)]
            zones = [{"camera": name, "zone": zone} for name in names for zone in "abcd"]
            site = {"cameras": [camera | {"name": name} for name in names]}
            site["groups"] = [{"name": "all", "zones": zones}]
            file = write_json(bench.scratch / f"{count}.json", site | {"version": 2})
            with serving("--token", "t", "--cameras", file) as server:
                yield from _polled(server, count)


def _polled(server, count: int) -> Iterator[Figure]:
    client, process = client_of(server), psutil.Process(server.pid)
    wait_for(lambda: client.get("groups").json()[0]["status"] == "ok", 300, 1)
    requests = {
        "One screen's poll of": lambda: client.get("wall"),
        "Saving a camera among": lambda: client.put("cameras/0", json=SELDOM),
    }
    for name, send in requests.items():
        used = sum(process.cpu_times()[:2])
        for _ in range(POLLS):
            send().raise_for_status()
        each_ms = 1000 * (sum(process.cpu_times()[:2]) - used) / POLLS
        yield Figure(f"{name} {count} cameras, CPU time", each_ms, "ms", at_most=100)


if __name__ == "__main__":
    main(__doc__, [first_alert, wall])
