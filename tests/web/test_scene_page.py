import re

import pytest
from playwright.sync_api import expect

from helpers import run_json, serving
from pages import click_pixels, downloaded
from rendered_crowd import box


def test_a_drawn_and_calibrated_scene_gives_the_same_figures_on_the_command_line(
    server, page, camera, photo, tmp_path
):
    page.goto(f"{server.url}/#scene")
    page.set_input_files("#scene-photo", photo)
    page.get_by_role("button", name="Draw zone").click()
    click_pixels(page, camera.pixels(box(-3, 10, 3, 16)))
    page.get_by_role("button", name="Done").click()
    page.get_by_label("Name").fill("<b>stage</b>")
    figures = page.locator(".zone-figures")
    expect(figures).to_contain_text("people")

    floor = box(-3.5, 7, 3.5, 17)
    page.get_by_role("button", name="Mark floor points").click()
    click_pixels(page, camera.pixels(floor))
    expect(page.get_by_role("button", name="Save scene")).to_be_disabled()
    for number, metres in enumerate(floor, start=1):
        for axis, value in zip("xy", metres, strict=True):
            page.get_by_label(f"Floor point {number} {axis}").fill(str(value).replace(".", ","))
    expect(page.locator("#floor-note")).to_contain_text(
        re.compile(r"camera is (5\.9|6|6\.1) m high")
    )
    assert page.locator(".grid").get_attribute("d").count("M") > 20

    scene = downloaded(page, "Save scene", tmp_path)
    (zone,) = run_json("count", photo, "--scene", scene)[0]["zones"]
    assert (zone["name"], zone["area_m2"]) == ("<b>stage</b>", pytest.approx(36, rel=0.03))
    shown = re.compile(rf"^{round(zone['count'])} people .* {zone['per_m2']:.2f}/m²")
    expect(figures).to_contain_text(shown)

    page.get_by_role("button", name="Remove this zone").click()
    page.set_input_files("#scene-file", scene)
    expect(figures).to_contain_text(shown)


def test_a_zone_can_be_drawn_by_keyboard_behind_a_token(page, photo):
    with serving("--token", "sésame") as server:
        page.goto(f"{server.url}/#scene")
        page.get_by_label("Token").fill("sésame")
        page.keyboard.press("Enter")
        page.set_input_files("#scene-photo", photo)
        page.get_by_role("button", name="Draw zone").press("Enter")
        for key in (
            "Enter",
            "ArrowUp",
            "ArrowUp",
            "Enter",
            "ArrowLeft",
            "ArrowLeft",
            "Enter",
            "Enter",
        ):
            page.keyboard.press(key)
        expect(page.locator(".zone-figures")).to_contain_text("people")
