import csv
import hashlib
import io
import json
import re
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from crowdgauge.datasets.recognise import read_dataset
from helpers import run

TO_SCREEN = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
LEFT_HALF = [[1, 1], [320, 1], [320, 359], [1, 359]]


def button(page, name):
    return page.locator("#count").get_by_role("button", name=name, exact=True)


def saved(page, name, folder):
    with page.expect_download() as download:
        button(page, name).click()
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def on_screen(page, pixel, viewer="count"):
    page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    place = page.locator(f"#{viewer}-viewer > svg").evaluate(TO_SCREEN, list(pixel))
    return place["x"], place["y"]


def dots(page):
    path = page.locator("#count .dots").get_attribute("d")
    return [(float(x), float(y)) for x, y in re.findall(r"M(\S+) (\S+?)h0", path)]


def shows(page, count):
    expect(page.locator("#count-result .figure")).to_have_text(f"{round(count):,} people")


def network_runs(page):
    runs = []
    page.on("request", lambda request: "/v1/preview" in request.url and runs.append(request))
    return runs


def test_photos_outlive_reloads_renames_and_a_lost_server(server, page, counter, photo, tmp_path):
    count, folder = counter.count(photo).count, tmp_path / "rally"
    (folder / "day 2").mkdir(parents=True)
    photo = photo.rename(folder / "day 2/=Süd.png")
    bad = folder / '<img src=x> "b".jpg'
    for other in bad, folder / "notes.txt":
        other.write_text("not a photo")
    runs = network_runs(page)
    page.goto(server.url)
    session = page.context.new_cdp_session(page)
    dropped = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 400, "data": dropped})
    expect(page.locator("#count-summary")).to_have_text("1 counted, 1 failed")
    expect(page.locator("#count-result")).to_contain_text(f"{bad.name}: not a photo")

    table = saved(page, "Rows (CSV)", tmp_path)
    failed, counted = csv.DictReader(io.StringIO(table.read_text("utf-8-sig")))
    assert (counted["source"], counted["count"]) == ("rally/day 2/=Süd.png", str(round(count)))
    assert (failed["count"], bad.name in failed["error"]) == ("", True)
    button(page, "Remove").click()
    shows(page, count)
    page.keyboard.press("Control+z")
    expect(page.locator("#count-summary")).to_have_text("1 counted, 1 failed")
    button(page, "Redo").click()

    photo.rename(tmp_path / "renamed.png")
    page.route("**/v1/preview*", lambda route: route.abort())
    page.select_option("#model", "accurate")
    expect(page.locator("#count-result")).to_contain_text("cannot be reached")
    page.unroute("**/v1/preview*")
    button(page, "Try again").click()
    expect(page.locator("#count-result tr")).to_have_text(
        [re.compile("Model"), re.compile("accurate"), re.compile(f"fast.*{round(count)}")]
    )

    runs.clear()
    page.route(re.compile("/v1/(survey|work)"), lambda route: route.abort())
    page.reload()
    expect(page.locator("#model")).to_have_value("accurate")
    page.select_option("#model", "fast")
    shows(page, count)
    page.locator("#count").get_by_text("Head dots").click()
    expect(page.locator("#count .dots")).to_have_attribute("d", re.compile("M"))
    assert (len(dots(page)), runs) == (round(count), [])
    rows = json.loads(saved(page, "Rows (JSON)", tmp_path).read_text())
    assert {row["model"]: row["count"] for row in rows}["fast"] == pytest.approx(count, abs=1e-3)

    page.once("dialog", lambda question: question.accept())
    button(page, "Clear all").click()
    expect(page.locator("#count-empty")).to_be_visible()
    kept = "import('./count/album.js').then(({ store }) => store.keys())"
    assert page.evaluate(kept) == []


def test_regions_and_corrections_belong_to_one_photo_and_reach_every_file(
    server, page, counter, photo, milling, tmp_path
):
    Image.fromarray(milling[1]).save(other := tmp_path / "other.png")
    page.goto(server.url)
    page.set_input_files("#count-files", [photo, other])
    expect(page.locator("#count-summary")).to_have_text("2 counted")
    runs = network_runs(page)
    button(page, "Draw zones on this one").click()
    page.locator("#scene [data-tool=ignore]").click()
    for corner in LEFT_HALF:
        page.mouse.click(*on_screen(page, corner, "scene"))
    page.get_by_role("link", name="Count").click()  # without Done
    expect(page.locator("#count .shape.ignore")).to_have_count(1)
    density = counter.count(photo).density_map
    row, other_row = json.loads(saved(page, "Rows (JSON)", tmp_path).read_text())
    assert row["count"] == pytest.approx(density[:, density.shape[1] // 2 :].sum(), abs=2)
    assert other_row["count"] == pytest.approx(counter.count(other).count, abs=1e-3)
    shows(page, kept := round(row["count"]))

    button(page, "Correct dots").click()
    first, second, *_ = dots(page)
    for place in (600, 10), (560, 10), first:
        page.mouse.click(*on_screen(page, place))
    page.mouse.move(*on_screen(page, second))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (500, 10)), steps=3)
    page.mouse.up()
    expect(page.locator("#count-result")).to_contain_text("3 added, 2 removed")
    shows(page, kept + 1)
    page.reload()
    button(page, "Undo").click()
    expect(page.locator("#count-result")).to_contain_text("2 added, 1 removed")
    points = read_dataset(saved(page, "Points (CSV)", tmp_path)).samples[0].points_xy
    assert np.allclose(sorted(points.tolist()), sorted(dots(page)), atol=0.01)
    assert (len(points), first in dots(page), second in dots(page)) == (kept + 1, False, True)

    picture = np.asarray(Image.open(saved(page, "Picture", tmp_path)), float)
    assert picture[10, 600, 1] > picture[10, 600, 2] + 80, "a yellow dot"
    as_taken = np.asarray(Image.open(photo))[200:360, 330:]
    assert np.median(np.abs(picture[200:360, 330:] - as_taken)) < 5, "and no heat"
    page.get_by_role("link", name="Scene").click()
    expect(page.locator("#scene")).to_contain_text(f"{kept + 1} people")
    assert not runs


def test_a_region_held_up_by_a_fault_on_the_scene_page_is_missing_from_no_file(server, page, photo):
    page.goto(server.url)
    page.set_input_files("#count-files", photo)
    button(page, "Draw zones on this one").click()
    page.get_by_text("A drone looking straight down").click()
    height = page.get_by_label("Height, metres", exact=True)
    height.fill("1,200")
    page.locator("#scene [data-tool=ignore]").click()
    for corner in [*LEFT_HALF, LEFT_HALF[0]]:
        page.mouse.click(*on_screen(page, corner, "scene"))
    expect(page.locator("#scene-saved")).to_contain_text("does not have your latest changes")
    page.get_by_role("link", name="Count").click()
    for name in "Picture", "Rows (CSV)":
        page.reload()
        button(page, name).click()
        expect(page.locator("#toast")).to_contain_text("crowd.png: its latest changes")
    expect(page.locator("#count-unapplied")).to_contain_text("Not up to date")

    button(page, "Draw zones on this one").click()
    height.fill("")
    page.get_by_role("link", name="Count").click()
    expect(page.locator("#count .shape.ignore")).to_have_count(1)
    expect(page.locator("#count-unapplied")).to_be_hidden()
    with page.expect_download():
        button(page, "Rows (CSV)").click()


def test_tiles_checked_by_keyboard_give_a_total_that_the_command_repeats(
    server, page, street_photo, tmp_path
):
    page.goto(server.url)
    page.set_input_files("#count-files", street_photo)
    button(page, "Start checking").click()
    button(page, "Stop").click()
    button(page, "Correct dots").click()  # before any tile is checked, so the draw goes by it
    page.mouse.click(*on_screen(page, (5, 300)))
    expect(page.locator("#count-result")).to_contain_text("1 added")
    button(page, "Start checking").press("Enter")
    name = page.locator("#count-tile-name")
    for number in range(1, 13):
        expect(name).to_contain_text(f"Tile {number}:")
        if number == 6:
            page.reload()
            button(page, "Go on checking").press("Enter")
            expect(name).to_contain_text("Tile 6:")
        for key in ["n", "Delete"] * len(dots(page)) + ["0", "Enter"]:
            page.keyboard.press(key)
        placed = dots(page)
        for key in "m", "ArrowRight", "m":
            page.keyboard.press(key)
        assert (len(dots(page)), dots(page)[0][0] > placed[0][0]) == (1, True)
        page.keyboard.press("Space")
    expect(page.locator("#count-check-text")).to_contain_text("12 of 64 tiles checked")

    page.fill("#count-credit", "Photo: <b>Ada</b>")
    record, work = (saved(page, name, tmp_path) for name in ("Record of method", "Work file"))
    (row,) = json.loads(saved(page, "Rows (JSON)", tmp_path).read_text())
    shows(page, row["checked_count"] + 1e-6)
    assert len(json.loads(work.read_text())["sample"]["corrections"]["added"]) == 1
    assert row["checked_heads"] == 12
    assert row["checked_low"] < row["checked_count"] < row["checked_high"]
    button(page, "Discard the check").click()
    shows(page, row["count"])
    page.set_input_files("#count-work-file", work)
    shows(page, row["checked_count"] + 1e-6)

    headline = run("print", street_photo, "--work", work, "--out", tmp_path).stdout.strip()
    page.goto("about:blank")
    page.set_content(record.read_text())
    expect(page.locator("h1")).to_have_text(headline)
    hashes = (hashlib.sha256(path.read_bytes()).hexdigest() for path in (street_photo, work))
    for text in "Photo: <b>Ada</b>", "checked 12 of 64 tiles", *hashes:
        expect(page.locator("body")).to_contain_text(text)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_a_tile_is_corrected_by_touch_on_a_narrow_phone(server, browser, photo):
    screen = {"width": 320, "height": 640}
    with browser.new_context(viewport=screen, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        page.goto(server.url)
        page.set_input_files("#count-files", photo.rename(photo.with_stem("a_long_name" * 9)))
        button(page, "Start checking").tap()
        expect(page.locator("#count-tile-name")).to_contain_text("Tile 1:")
        for dot in dots(page):
            page.touchscreen.tap(*on_screen(page, dot))
        assert dots(page) == []
        box = page.locator("#count-viewer > svg").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.touchscreen.tap(x, y)
        (placed,) = dots(page)
        session = phone.new_cdp_session(page)
        # Slowly: after a flick, the next tap only stops the scrolling.
        began = time.time() - 1
        for step, at, after_s in ("Start", [x], 0), ("Move", [x + 20], 0.5), ("End", [], 1):
            touch = {"type": f"touch{step}", "timestamp": began + after_s}
            fingers = [{"x": across, "y": y} for across in at]
            session.send("Input.dispatchTouchEvent", touch | {"touchPoints": fingers})
        expect(page.locator("#count .dots")).not_to_have_attribute(
            "d", re.compile(f"M{placed[0]:g} ")
        )
        assert on_screen(page, *dots(page)) == pytest.approx((x + 20, y), abs=2)
        button(page, "Accept tile").tap()
        expect(page.locator("#count-check-text")).to_contain_text("1 of 64 tiles checked")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
