import json
import re
import time

import numpy as np
from playwright.sync_api import expect

from helpers import serving, write_video
from pages import click_pixels
from services import Chats
from streams import PASSWORD

NAME, ZONE = "<i>Gate</i> 1", "=<b>all</b>"
# The browser under test has neither loudspeaker nor desktop, so what it is asked for is noted.
NOTE_ALARMS = """
window.notes = 0;
window.notified = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) { notes += 1; start.call(this, when); };
window.Notification = class {
  static permission = "granted";
  constructor(title) { notified.push(Object.assign(this, { title })); }
  close() { this.isClosed = true; }
};
"""


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def add_camera(page, rtsp, link):
    dialog = page.get_by_role("dialog")
    press(page, "Add a camera")
    dialog.get_by_label("Token").fill("wrong")
    press(dialog, "Continue")
    expect(dialog.get_by_role("alert")).to_contain_text("not this server's token")
    expect(dialog.get_by_label("Token")).to_have_value("")
    dialog.get_by_label("Token").fill(link)
    press(dialog, "Continue")
    dialog.get_by_label("Name").fill(NAME)
    dialog.get_by_label("Address").fill(re.sub("//.*@", "//", rtsp.url))
    dialog.get_by_label("User").fill("admin")
    dialog.get_by_label("Password").fill("wr/ng")
    press(dialog, "Test")
    expect(dialog.get_by_role("alert")).to_contain_text("401")
    page.keyboard.press("Escape")
    press(page, "Add a camera")
    expect(dialog.get_by_label("Name")).to_have_value(NAME)
    dialog.get_by_label("Password").fill(PASSWORD)
    press(dialog, "Test")
    expect(dialog.get_by_role("status")).to_contain_text("640 × 360")
    press(dialog, "Save")


def set_a_limit(page):
    scene = page.locator("#scene")
    press(page, "Edit scene")
    press(scene, "Draw zone")
    click_pixels(page, np.array([(20, 20), (560, 60), (620, 340), (20, 340)]))
    press(scene, "Done")
    scene.get_by_label("Name", exact=True).fill(ZONE)
    scene.get_by_text("Area and alerts").click()
    scene.get_by_label("Limit, people", exact=True).fill("40")
    press(scene, "Save")
    expect(scene).to_contain_text("in force")


def reset_an_occupancy_and_remove_its_camera(page, link, rtsp):
    url, _, token = link.partition("/#token=")
    line = {"name": "Door", "points": [[9, 0], [9, 9]], "inside": [0, 5], "occupancy": "Hall"}
    for path, body in (
        ("Side", {"source": rtsp.url}),
        ("Side/scene.json", {"image_size": [16, 9], "lines": [line]}),
    ):
        headers = {"Authorization": f"Bearer {token}"}
        assert page.request.put(f"{url}/v1/cameras/{path}", data=body, headers=headers).ok
    dialog, hall = page.get_by_role("dialog"), page.get_by_role("article", name="Hall")
    side = page.get_by_role("article", name="Side")
    expect(side).to_contain_text("? in ? out")
    press(hall, "Reset")
    dialog.get_by_label("People inside now").fill("550")
    press(dialog, "Reset")
    expect(hall.locator(".figure")).to_have_text("550 inside")
    page.once("dialog", lambda question: question.accept())
    press(side, "Settings")
    press(dialog, "Remove")
    expect(side).to_be_hidden()


def test_from_a_bare_start_to_an_alert_that_is_heard_acknowledged_and_outlasts_blindness(
    page, rtsp, milling, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(settings := tmp_path / "settings"))
    rtsp.play(write_video(tmp_path / "v.mp4", milling * 3, rate=4, g="2"))
    page.add_init_script(NOTE_ALARMS)
    card, dialog, banner = (
        page.locator(".camera"),
        page.get_by_role("dialog"),
        page.locator("#notices"),
    )
    with Chats() as chats, serving("--notify", chats.ntfy) as server:
        link = re.search(r"http://\S+", server.stderr.readline())[0]
        page.goto(f"{server.url}/#live")
        expect(page.get_by_text("No cameras yet")).to_be_visible()
        assert not settings.exists()
        add_camera(page, rtsp, link)
        expect(card.locator("h2")).to_have_text(NAME)
        expect(card.locator("img")).to_be_visible()
        expect(card).to_contain_text("No limit is set")

        set_a_limit(page)
        page.get_by_role("link", name="Count").click()
        expect(banner).to_contain_text(f"LIMIT{NAME}: {ZONE}")
        page.wait_for_function("() => notes > 0")
        assert f"LIMIT {NAME}: {ZONE}" in page.evaluate("notified.map((one) => one.title)")
        expect(page).to_have_title(re.compile("LIMIT"))
        page.context.set_offline(True)
        banner.get_by_role("button", name="Acknowledge").last.click()
        expect(banner).to_be_hidden()
        expect(page.locator("#toast")).to_contain_text("will be recorded")
        page.context.set_offline(False)
        expect(card.get_by_role("alert", include_hidden=True)).to_contain_text("acknowledged")
        assert page.evaluate("notified.every((one) => one.isClosed)")
        page.evaluate("sessionStorage.clear(), localStorage.clear()")
        page.goto("about:blank")
        page.goto(link)
        expect(page).to_have_url(f"{server.url}/#live")
        expect(card.get_by_role("alert")).to_contain_text(f"LIMIT {ZONE} acknowledged at")
        expect(banner).to_be_hidden()
        expect(card).to_contain_text("limit 40 people")
        expect(card).to_contain_text(re.compile(r"Peak of the last 5 minutes: \d+, at \d"))

        press(page, "Test alerts")
        press(dialog, "Send a test")
        expect(dialog).to_contain_text("ntfy: Sent.")
        assert any("This is a test" in text for text in chats.shown["ntfy"])
        press(dialog, "Close")
        press(page, "Add group")
        dialog.get_by_label("Name").fill("Site")
        dialog.get_by_label(f"{NAME}: {ZONE}").check()
        dialog.get_by_label("Limit, people", exact=True).fill("900")
        press(dialog, "Save")
        expect(page.locator(".group")).to_contain_text("limit 900 people")
        press(card, "Settings")
        expect(dialog.get_by_label("Address")).to_have_value("")
        assert PASSWORD not in page.content()
        dialog.get_by_text("More settings").click()
        dialog.get_by_label("Seconds until").fill("0.5")
        press(dialog, "Save")
        expect(dialog).to_be_hidden()
        (saved,) = json.loads(next(settings.rglob("cameras.json")).read_text())["cameras"]
        assert (saved["source"], saved["stall_after_s"]) == (rtsp.url, 0.5)

        rtsp.stop()
        expect(card.get_by_role("status")).to_contain_text("No signal")
        expect(card.locator("img")).to_be_hidden()
        expect(card.locator(".figure")).to_have_text("? people")
        reset_an_occupancy_and_remove_its_camera(page, link, rtsp)
    page.clock.set_system_time(time.time() + 60)
    expect(page.locator("#server-lost")).to_be_visible()
    expect(banner).to_contain_text("The server")
    expect(card.get_by_role("status")).to_contain_text("No data")
    expect(card.get_by_role("alert")).to_contain_text("LIMIT")
