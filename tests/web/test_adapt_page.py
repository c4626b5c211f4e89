import json
import os
import sys
import threading
import zipfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.media.photos import read_rgb
from helpers import serving, wait_for, whole_frame_scene, write_json
from pages import downloaded

NAME, ZONE = "<i>Gate</i> 1", "=<b>all</b>"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; import crowdgauge.__main__"
# Cheap to train, and so far out that any step helps.
TINY_MODEL = str(Path(__file__).parents[1] / "stored/0.2.0/run/model.onnx")
CORNER = [[0, 0], [60, 0], [60, 30], [0, 30]]


class Gate:
    """A camera whose crowd keeps moving, and the service that watches it."""

    def __init__(self, folder, snapshots, milling):
        self._snapshots, self._turns = snapshots, count()
        self._pictures = [rgb[100:292, 160:480] for rgb in milling]
        scene = whole_frame_scene((320, 192), name=ZONE) | {"ignore": [CORNER]}
        write_json(folder / "gate.json", scene)
        camera = {"name": NAME, "source": self.move(), "scene": "gate.json", "every_s": 0.2}
        self.file = write_json(folder / "cameras.json", {"cameras": [camera]})
        self.folder = folder / "cameras.adapting"

    def move(self):
        turn = next(self._turns)
        left, right = self._pictures[:: 1 if turn % 2 else -1]
        edge = 40 + 37 * turn % 240
        return self._snapshots.show(np.hstack([left[:, :edge], right[:, edge:]]))

    @contextmanager
    def served(self, *arguments, **options):
        with (
            serving("--cameras", self.file, "--token", "t", *arguments, **options) as self.server,
            httpx.Client(headers={"Authorization": "Bearer t"}, timeout=60) as self.client,
        ):
            self.client.base_url = f"{self.server.url}/v1"
            wait_for(lambda: "count" in self.row())
            yield

    def ask(self, method, rest, status=200, **body):
        answer = self.client.request(method, f"adapting/{NAME}/{rest}", json=body or None)
        assert answer.status_code == status, answer.text
        return answer.json()

    def row(self):
        return self.client.get("cameras").json()[0]

    def frames(self):
        return self.ask("GET", "state")["frames"]

    def gather(self, frames):
        wait_for(lambda: len(self.frames()) >= frames, 90, 0.2)

    def check(self, frames, heads_from_dots):
        for frame in frames:
            path = f"frames/{frame['id']}/labels"
            heads = heads_from_dots(self.ask("GET", path)["points"])
            self.ask("PUT", path, points=heads, state="checked")

    def open(self, page):
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{self.server.url}/#token=t")
        page.locator("nav").get_by_role("link", name="Adapt").click()


@pytest.fixture
def gate(tmp_path, snapshots, milling):
    gate, is_over = Gate(tmp_path, snapshots, milling), threading.Event()

    def keep_moving():
        while not is_over.wait(0.15):
            gate.move()

    (mover := threading.Thread(target=keep_moving)).start()
    yield gate
    is_over.set()
    mover.join()


def press(page, name):
    page.locator("#adapt").get_by_role("button", name=name, exact=True).click()


def on_screen(page, pixel):
    script = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    canvas = page.locator("#adapt-viewer > svg")
    canvas.scroll_into_view_if_needed()
    place = canvas.evaluate(script, pixel)
    return place["x"], place["y"]


def children(process):
    found = []
    for path in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread has ended
            found += map(int, path.read_text().split())
    return found


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_frames_are_checked_by_touch_and_keys_and_give_a_factor_without_torch(
    browser, gate, tmp_path
):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "locale": "en-GB"}
    with (
        gate.served(command=[sys.executable, "-c", WITHOUT_TORCH]),
        browser.new_page(**phone) as page,
    ):
        page.on("pageerror", (faults := []).append)
        gate.open(page)
        expect(page.locator("#adapt-tune")).to_contain_text("cannot fine-tune")
        assert not gate.folder.exists()
        assert httpx.post(f"{gate.server.url}/v1/adapting/{NAME}/frames").status_code == 401
        page.get_by_role("button", name="Take one now").tap()
        shown, ((first),) = page.locator("#adapt-frame"), wait_for(gate.frames)
        people, labels = first["people"], f"frames/{first['id']}/labels"
        expect(shown).to_contain_text(f"{people} people model-labelled")
        assert np.ptp(read_rgb(next(gate.folder.rglob("*.jpg")))[:16, :48]) < 8
        assert (
            "outside" in gate.ask("PUT", labels, 422, points=[[321, 5]], state="checked")["error"]
        )

        page.route("**/labels", lambda r: r.abort() if r.request.method == "PUT" else r.continue_())
        page.touchscreen.tap(*on_screen(page, [10, 5]))
        expect(page.locator("#adapt-unsent")).to_contain_text("not saved on the server")
        page.reload()
        expect(shown).to_contain_text(f"{people + 1} people")
        assert gate.frames()[0]["people"] == people
        page.unroute("**/labels")
        wait_for(lambda: page.wait_for_timeout(20) or gate.frames()[0]["people"] == people + 1)
        page.keyboard.press("Control+z")
        expect(shown).to_contain_text(f"{people} people")
        page.locator("#adapt-viewer > svg").press("n")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Mark as checked").press("Enter")
        expect(page.get_by_label("Frame 1, checked")).to_be_visible()
        assert gate.frames()[0]["people"] == people - 1
        page.get_by_role("button", name="Delete frame", exact=True).tap()
        expect(shown).to_be_hidden()

        gate.ask("POST", "frames", frames=12)
        gate.gather(12)
        factors = page.locator("#adapt-factors")
        page.get_by_role("button", name="Work out factors").tap()
        expect(factors).to_contain_text("and there are 0")
        gate.check(gate.frames()[:11], lambda dots: dots + dots[::3])
        expect(page.locator("#adapt-tally")).to_contain_text("11 checked, 1 still")
        assert "needs an extra" in gate.ask("POST", "runs", 422, steps=1)["error"]
        page.get_by_role("button", name="Work out factors").tap()
        page.get_by_role("button", name="Use this factor").tap()
        expect(factors.get_by_role("heading")).to_contain_text(f"{ZONE} × 1.3")
        row = wait_for(lambda: (now := gate.row()).get("zones", [{}])[0].get("correction") and now)
        assert row["zones"][0]["count"] / row["count"] == pytest.approx(4 / 3, abs=0.07)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("button", name="Remove factor").tap()
        wait_for(lambda: gate.row().get("zones", [{}])[0].get("correction", 1) is None)

        zipfile.ZipFile(downloaded(page, "Download frames", tmp_path)).extractall(tmp_path / "zip")
        dataset = read_dataset(tmp_path / "zip")
        assert (len(dataset.samples), len(dataset.problems)) == (11, 1)
        assert gate.client.delete(f"cameras/{NAME}").is_success
        expect(page.locator("#adapt-model")).to_contain_text("has been removed")
        page.get_by_role("button", name="Delete all frames").tap()
        expect(page.locator("#adapt-no-camera")).to_be_visible()
        assert not list(gate.folder.rglob("*.jpg"))
        assert not faults


@pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")
def test_a_fine_tune_outlives_a_stop_a_crash_and_a_reload_and_is_put_in_force(
    page, gate, monkeypatch
):
    monkeypatch.setenv("CROWDGAUGE_FINE_TUNE_NICENESS", "1")  # other tests would starve it
    runs = page.locator("#adapt-runs")
    with gate.served("--model", TINY_MODEL):
        gate.open(page)
        page.locator("#adapt-plan input").fill("3")
        press(page, "Start taking")
        expect(page.locator("#adapt-taking")).to_contain_text("2 frames to go")
        press(page, "Stop taking")
        expect(page.locator("#adapt-taking")).to_be_hidden()
        people = gate.frames()[0]["people"]
        expect(page.locator("#adapt-frame")).to_contain_text(f"{people} people")
        page.mouse.click(*on_screen(page, [10, 5]))
        press(page, "Mark as checked")
        expect(page.locator("#adapt-frame")).to_contain_text(f"{people + 1} people checked")
        assert "there are " in gate.ask("POST", "runs", 422, steps=1)["error"]
        wait_for(
            lambda: gate.client.post(f"adapting/{NAME}/frames", json={"frames": 16}).is_success
        )
        gate.gather(17)
        gate.check(gate.frames()[:16], lambda dots: dots[::4])
        plan = {"frames": 5, "over_s": 86400}
        wait_for(lambda: gate.client.post(f"adapting/{NAME}/frames", json=plan).is_success)
        page.locator("#adapt").get_by_label("steps").fill("6")
        press(page, "Fine-tune")
        press(page, "Stop")
        expect(runs).to_contain_text("Stopped before it finished")
        assert not children(gate.server)
        press(page, "Go on")
        (worker,) = wait_for(lambda: children(gate.server))
        wait_for(lambda: os.getpriority(os.PRIO_PROCESS, worker) > os.nice(0))
        os.kill(worker, 9)
        expect(runs).to_contain_text("It failed: The system ended it")
        press(page, "Go on")
        (worker,) = wait_for(lambda: children(gate.server))
    wait_for(lambda: has_ended(worker))

    with gate.served("--model", TINY_MODEL):
        page.goto(f"{gate.server.url}/#token=t")
        page.locator("nav").get_by_role("link", name="Adapt").click()
        expect(page.locator("#adapt-taking")).to_have_text(
            "4 frames to go. The next is in 6 hours."
        )
        page.get_by_role("button", name="Go on").press("Enter")
        expect(runs.get_by_role("progressbar")).to_be_visible()
        page.reload()
        expect(runs.get_by_role("progressbar")).to_be_visible()
        assert "Stop it first" in gate.ask("DELETE", "frames", 422)["error"]
        expect(runs).to_contain_text("learnt 12 frames and was tested on 4", timeout=240_000)
        expect(runs.get_by_role("rowheader")).to_have_text(["Whole picture", ZONE])
        assert "libtorch" not in Path(f"/proc/{gate.server.pid}/maps").read_text()
        (run,) = gate.ask("GET", "state")["runs"]
        heads = sum(frame["people"] for frame in gate.frames()[12:16])
        assert run["result"]["after"]["heads"] == heads

        press(page, "Put in force")
        expect(page.locator("#adapt-model")).to_contain_text("Model in force: the fine-tune of")
        model = json.loads(gate.file.read_text())["cameras"][0]["model"]
        assert (gate.file.parent / model).is_file()
        wait_for(lambda: "cameras.adapting" in gate.row().get("model", ""))
        assert "in force" in gate.ask("DELETE", f"runs/{run['id']}", 422)["error"]
        assert "there are 4" in gate.ask("GET", "corrections")[0]["why_not"]
        gate.ask("PUT", "model", 404, run=1)
        gate.ask("PUT", "model", 422, run=model)
        page.get_by_role("button", name="Go back to").click()
        wait_for(lambda: gate.row().get("model") == TINY_MODEL)
        press(page, "Delete fine-tune")
        expect(runs).to_be_empty()
        assert not list(gate.folder.rglob("*.onnx"))
