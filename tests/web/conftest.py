import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import serving, unavailable, whole_frame_scene, write_json

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=40_000)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or unavailable("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-GB"), []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda r: re.match(r"(blob:)?http://127\.0\.0\.1:|data:", r.url) or faults.append(r.url),
    )
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="package")
def server():
    with serving() as process:
        yield process


@pytest.fixture
def cameras_file(tmp_path, rtsp):
    """One camera with awkward names, whose zone is over its limit when it shows `crowd`."""
    scene = whole_frame_scene((640, 360), name="=<b>all</b>", limit_count=40)
    write_json(tmp_path / "gate.json", scene | {"alerts": {"hold_s": 0.3, "smoothing_s": 0}})
    camera = {"name": "<i>Gate</i> 1", "source": rtsp.url, "scene": "gate.json"}
    return write_json(
        tmp_path / "cameras.json", {"cameras": [camera | {"every_s": 0.3, "stall_after_s": 1}]}
    )
