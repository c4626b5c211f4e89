import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from crowdgauge.datasets.recognise import read_dataset
from pages import downloaded


def test_a_real_photo_is_counted_checked_by_eye_and_downloaded(
    server, page, counter, street_photo, tmp_path
):
    count = counter.count(street_photo).count
    (tmp_path / "<img src=x>.jpg").write_text("not a photo")
    page.goto(server.url)
    page.set_input_files("#count-files", [street_photo, tmp_path / "<img src=x>.jpg"])
    expect(page.locator("#count-result .figure")).to_have_text(f"{round(count)} people")
    page.get_by_text("Head dots").click()
    assert page.locator(".dots").get_attribute("d").count("M") == round(count)

    canvas = page.locator("#count-viewer > svg")
    fitted = canvas.get_attribute("viewBox")
    canvas.press("+")
    assert canvas.get_attribute("viewBox") != fitted
    canvas.press("0")
    assert canvas.get_attribute("viewBox") == fitted

    assert Image.open(downloaded(page, "Overlay", tmp_path)).width == 1024
    points = read_dataset(downloaded(page, "Points (CSV)", tmp_path)).samples[0].points_xy
    assert len(points) == round(count)
    counted, failed = json.loads(downloaded(page, "Rows (JSON)", tmp_path).read_text())
    assert (counted["count"], "count" in failed) == (pytest.approx(count, abs=1e-3), False)
    page.get_by_role("button", name="<img src=x>.jpg").click()
    expect(page.locator("#count-result")).to_contain_text("<img src=x>.jpg: not a photo")
