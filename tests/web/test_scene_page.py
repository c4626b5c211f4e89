import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from helpers import run_json, serving, wait_for, write_json
from pages import click_pixels, downloaded
from rendered_crowd import box, scene_for

FLOOR = box(-3.5, 7, 3.5, 17)


def press(page, name):
    page.locator("#scene").get_by_role("button", name=name, exact=True).click()


def field(page, label):
    return page.locator("#scene").get_by_label(label, exact=True)


def fault(page, name):
    return page.locator(f'[id="fault-{name}"]')


def on_screen(page, pixel):
    page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    to_screen = "(it, [x, y]) => new DOMPoint(x, y).matrixTransform(it.getScreenCTM()).toJSON()"
    place = page.locator("#scene-viewer > svg").evaluate(to_screen, list(pixel))
    return place["x"], place["y"]


def saved(page, folder):
    return json.loads(downloaded(page, "Save scene", folder).read_bytes())


def open_photo(page, url, photo):
    page.goto(f"{url}/#scene")
    page.set_input_files("#scene-photo", photo)
    expect(page.locator("#scene-status")).to_contain_text("people in the picture")


def test_a_scene_is_drawn_by_mouse_survives_slips_and_reloads_and_matches_the_command(
    server, page, camera, photo, tmp_path
):
    open_photo(page, server.url, photo)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    press(page, "Draw zone")
    click_pixels(page, camera.pixels(box(-3, 10, 3, 16)))
    press(page, "Done")
    expect(field(page, "Name")).to_be_focused()
    field(page, "Name").fill("<b>stage</b>")
    press(page, "Mark floor points")
    click_pixels(page, camera.pixels(FLOOR))
    press(page, "Save scene")
    expect(fault(page, "ground")).to_contain_text("each with its metres")
    for number, metres in enumerate(FLOOR, start=1):
        for axis, value in zip("xy", metres, strict=True):
            field(page, f"Floor point {number} {axis}").fill(str(value).replace(".", ","))
    notes, figures = page.locator("#floor-note"), page.locator(".zone-figures")
    expect(notes).to_contain_text(re.compile(r"camera is (5\.9|6|6\.1) m high"))
    assert page.locator("#scene .grid").get_attribute("d").count("M") > 20

    # A figure is as tall as a person who stands there.
    click_pixels(page, camera.pixels([(1, 9)]))
    expect(page.locator(".person")).to_have_count(7)
    tall = page.locator(".person").last.evaluate("(it) => it.getBBox().height")
    feet, head = (camera.pixels([(1, 9)], above_m)[0, 1] for above_m in (0, 1.7))
    assert tall == pytest.approx(feet - head, rel=0.08)

    field(page, "Camera height, metres").fill("6")
    field(page, "Floor point 3 y").fill("170")
    expect(fault(page, "ground.pixels[2]")).to_contain_text(re.compile(r"Point 3 .* y 1[67]\.\d"))
    expect(field(page, "Floor point 3 y")).to_have_attribute("aria-invalid", "true")
    page.reload()
    expect(fault(page, "ground.pixels[2]")).to_contain_text("Point 3")
    press(page, "Undo")
    expect(field(page, "Floor point 3 y")).to_have_value("17")

    press(page, "Draw line")
    click_pixels(page, camera.pixels([(-2, 9), (2, 9)]))
    page.get_by_text("Alerts and occupancy").click()
    field(page, "Limit, in/min").fill("30")
    assert saved(page, tmp_path)["lines"][0]["inside"][1] < feet
    press(page, "Swap in and out")
    page.mouse.move(*on_screen(page, camera.pixels([(2, 9)])[0]))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (500, feet)), steps=2)
    page.mouse.up()

    # An unfinished zone is kept by Save.
    press(page, "Draw zone")
    click_pixels(page, camera.pixels(box(-2, 8, 2, 10)))
    scene = saved(page, tmp_path)
    (line,) = scene["lines"]
    assert (scene["version"], line["limit_in_per_min"]) == (2, 30)
    assert (line["points"][1][0], line["inside"][1] > feet) == (pytest.approx(500, abs=2), True)
    zone, _ = run_json("count", photo, "--scene", tmp_path / "crowd.scene.json")[0]["zones"]
    assert (zone["name"], zone["area_m2"]) == ("<b>stage</b>", pytest.approx(36, rel=0.03))
    shown = re.compile(rf"^{round(zone['count'])} people .* {zone['per_m2']:.2f}/m²")
    expect(figures.first).to_contain_text(shown)

    page.get_by_role("button", name="Remove this zone").first.dblclick()
    expect(figures).to_have_count(1)
    press(page, "Undo")
    expect(figures.first).to_contain_text(shown)
    press(page, "Redo")
    expect(figures).to_have_count(1)
    assert not [url for url in asked if "preview" in url], "the network ran again"


def test_a_loaded_scene_changes_only_where_it_is_edited(server, page, camera, photo, tmp_path):
    open_photo(page, server.url, photo)
    zone = {"name": "gate", "polygon": box(-3, 10, 3, 16), "limit_peak_per_m2": 5}
    scene = scene_for(type(camera)(size=(1280, 720)), [zone]) | {"alerts": {"hold_s": 7}}
    scene["view"] = saved(page, tmp_path)["view"]
    page.set_input_files("#scene-file", write_json(tmp_path / "bad.json", scene | {"zone": []}))
    expect(page.locator("#toast")).to_contain_text("bad.json: zone: unknown key")
    page.set_input_files("#scene-file", write_json(tmp_path / "tall.json", {"image_size": [9, 16]}))
    expect(page.locator("#toast")).to_contain_text("9×16, another shape")
    page.set_input_files("#scene-file", write_json(tmp_path / "north.json", scene))
    expect(page.locator(".zone-figures")).to_contain_text("/m²")
    expect(page.locator("#scene-moved")).to_be_hidden()
    Image.fromarray(np.roll(Image.open(photo), (40, 90), (0, 1))).save(tmp_path / "today.png")
    page.set_input_files("#scene-photo", tmp_path / "today.png")
    expect(page.locator("#scene-moved")).to_be_visible()

    page.get_by_text("Area and alerts").click()
    page.context.set_offline(True)
    field(page, "Limit, people").fill("1,200")
    expect(fault(page, "zones[0].limit_count")).to_contain_text("Is that 1200 or 1.2?")
    press(page, "1200")
    expect(page.locator("#scene-status")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.locator("#scene-status")).to_contain_text("people in the picture")
    scene["zones"][0]["limit_count"] = 1200
    file = downloaded(page, "Save scene", tmp_path)
    assert (file.name, json.loads(file.read_bytes())) == ("north.json", scene)
    press(page, "They are in the right places")
    expect(page.locator("#scene-moved")).to_be_hidden()

    field(page, "Warn at, people").fill("2 000")
    expect(fault(page, "zones[0].warning_count")).to_contain_text("must come before the limit")
    field(page, "Warn at, people").fill("")
    for number in (4, 3, 2, 1):
        press(page, f"Remove floor point {number}")
    expect(fault(page, "zones[0].limit_peak_per_m2")).to_contain_text("needs floor points")
    page.get_by_text("A drone looking straight down").click()
    field(page, "Height, metres").fill("100")
    field(page, "Focal length, mm (35 mm equivalent)").fill("24")
    expect(page.locator("#floor-note")).to_contain_text("157 m of ground")

    Image.open(photo).crop((0, 0, 300, 300)).save(tmp_path / "square.png")
    page.set_input_files("#scene-photo", tmp_path / "square.png")
    expect(page.locator("#scene-notice")).to_contain_text("Undo brings")
    press(page, "Undo")
    expect(page.locator("#scene-title")).to_have_text("today.png")
    expect(field(page, "Name")).to_have_value("gate")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Clear this page")
    expect(page.locator("#scene-empty")).to_be_visible()
    kept = "import('./store.js').then(({ Store }) => new Store('scene').keys())"
    wait_for(lambda: page.evaluate(kept) == [])


def test_numbers_are_read_as_people_type_them(server, page):
    meant = {"2,5": 2.5, "0,125": 0.125, "−3": -3, "1 200": 1200, "1.200,5": 1200.5, " ": None}
    meant |= {"1,200,000": 1.2e6, "512345.678": 512345.678}
    queried = ["1,200", "1.200", "1,2,3", "6 m", "1e3", "1 2"]
    page.goto(server.url)
    read = "(texts) => import('./numbers.js').then(({ readNumber }) => texts.map(readNumber))"
    assert page.evaluate(read, list(meant)) == [{"value": value} for value in meant.values()]
    assert all("problem" in answer for answer in page.evaluate(read, queried))


def test_shapes_are_drawn_and_reshaped_by_touch_on_a_phone(server, browser, photo, tmp_path):
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        open_photo(page := context.new_page(), server.url, photo)

        def tap(*targets):
            for target in targets:
                if isinstance(target, str):
                    page.get_by_role("button", name=target, exact=True).tap()
                else:
                    page.touchscreen.tap(*on_screen(page, target))

        # The last tap misses the first corner by a finger's width.
        tap("Draw zone", *box(100, 300, 500, 100), (130, 275))
        expect(page.locator(".zone-figures")).to_contain_text("people")
        tap((500, 100), "Remove corner", (100, 300), "Add corner")
        tap("Mark a straight edge", (30, 340), (300, 340), (600, 340), "Done")
        scene = saved(page, tmp_path)
        corners = [(100, 300), (300, 300), (500, 300), (100, 100)]
        assert np.array(scene["zones"][0]["polygon"]) == pytest.approx(np.array(corners), abs=4)
        assert len(scene["lens"]["straight"][0]) == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_cameras_scene_is_drawn_by_keyboard_and_put_in_force(page, snapshots, crowd, tmp_path):
    source = snapshots.show(crowd)
    cameras = [{"name": name, "source": source, "every_s": 2} for name in ("<i>A</i>", "B")]
    cameras_file = write_json(tmp_path / "cameras.json", {"cameras": cameras})
    with serving("--token", "t", "--cameras", cameras_file) as server:

        def edit(index):
            page.get_by_role("link", name="Live").click()
            card = page.locator(".camera", has_text=re.compile(rf"^\s*{cameras[index]['name']}"))
            expect(card).to_contain_text("people")
            card.get_by_role("button", name="Edit scene").press("Enter")
            expect(page.locator("#scene-title")).to_have_text(f"Camera: {cameras[index]['name']}")
            expect(page.locator("#scene-title")).to_be_visible()

        def keys(*names):
            for name in names:
                page.keyboard.press(name)

        page.goto(f"{server.url}/#token=t")
        edit(0)
        page.get_by_role("button", name="Draw zone").press("Enter")
        keys("Enter", "ArrowUp", "ArrowUp", "Enter", "ArrowLeft", "ArrowLeft", "Enter", "Enter")
        expect(field(page, "Name")).to_be_focused()
        field(page, "Corner 1 of Zone 1").focus()
        keys("ArrowDown", "ArrowDown", "Insert", "Insert", "Tab", "Delete")
        expect(page.locator("#scene .handle")).to_have_count(4)
        keys("Control+z")
        expect(page.locator("#scene .handle")).to_have_count(5)
        expect(page.locator("#scene-saved")).to_contain_text("Not saved")

        edit(1)
        expect(page.locator(".zone-figures")).to_have_count(0)
        edit(0)
        expect(page.locator("#scene .handle")).to_have_count(5)
        page.locator("#scene-save").press("Enter")
        expect(page.locator("#scene-saved")).to_contain_text("in force")
        page.get_by_role("link", name="Live").click()
        expect(page.locator(".camera", has_text="Zone 1")).to_have_count(1)
