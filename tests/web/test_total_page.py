import csv
import json

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from crowdgauge.media.photos import read_rgb
from helpers import write_video
from pages import downloaded
from sweeps import pan, shot

DROP = """async (url) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(url)], "pan.mp4"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def files(data, tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("total"), data / "ShanghaiTech/part_A_final/train_data"
    rgb, other = (read_rgb(images / f"images/IMG_{number}.jpg")[:240, :480] for number in (10, 60))
    shots = {
        "=<b>left": shot(rgb, (0, 0, 0.6, 1)),
        "right": shot(rgb, (0.4, 0, 1, 1)),
        '"far"': other,
    }
    for name, pixels in shots.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    video = write_video(folder / "pan.mp4", pan(rgb, 0.6, [n / 7 for n in range(8)]))
    return [*(folder / f"{name}.png" for name in shots), video]


def test_a_total_is_made_mended_kept_and_cleared(page, server, files, tmp_path):
    asked = []
    page.on("request", lambda request: "total/preview" in request.url and asked.append(request))
    page.goto(f"{server.url}/#total")
    section, figure = page.locator("#total"), page.locator("#total-result .figure")
    page.set_input_files("#total-files", files[:3])
    expect(section.get_by_role("alert")).to_contain_text('"far".png does not join =<b>left.png')
    expect(section.locator("li", has_text="does not join")).to_contain_text('"far".png')
    expect(figure).to_be_hidden()

    section.get_by_role("button", name="Total without it").click()
    expect(figure).to_be_visible()
    row = json.loads(downloaded(page, "Total (JSON)", tmp_path).read_text())
    expect(figure).to_have_text(f"{row['count']:,.0f} people in all")
    table = downloaded(page, "Total (CSV)", tmp_path)
    assert (table.name, table.read_text("utf-8")[0]) == ("total.fast.csv", "\ufeff")
    (line,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (line["source"], int(line["count"])) == ("'=<b>left.png and 1 more", round(row["count"]))
    assert Image.open(downloaded(page, "Joined picture", tmp_path)).width >= 480
    dots = "".join(path.get_attribute("d") for path in section.locator(".dots").all())
    assert dots.count("M") == pytest.approx(row["count"], abs=1.5)
    section.get_by_role("button", name="#2 right.png").press("Enter")
    expect(section.locator(".total-faded")).to_contain_text("#1")

    page.get_by_role("link", name="Count").click()
    for model in "accurate", "fast":
        page.select_option("#model", model)
    page.get_by_role("link", name="Total").click()
    page.reload()
    expect(figure).to_have_text(f"{row['count']:,.0f} people in all")
    assert len(asked) == 2
    page.keyboard.press("Control+z")
    expect(section.get_by_role("alert")).to_contain_text('"far".png does not join')

    page.once("dialog", lambda dialog: dialog.accept())
    section.get_by_role("button", name="Clear").click()
    expect(page.locator("#total-empty")).to_be_visible()
    kept = "import('./store.js').then(({ Store }) => new Store('total').keys())"
    assert set(page.evaluate(kept)) <= {"files"}

    page.route("**/total/preview", lambda route: route.abort(), times=1)
    page.evaluate(DROP, list(files[3].read_bytes()))
    section.get_by_role("button", name="Try again").click()
    expect(page.locator("#total-parts")).to_contain_text("pan.mp4 at 0.7 s")


def test_the_route_gives_the_row_or_names_what_does_not_join(server, files):
    def post(paths, **fields):
        uploads = [("image", (path.name, path.read_bytes())) for path in paths]
        url = f"{server.url}/v1/total"
        return httpx.post(url, files=uploads, data=fields, trust_env=False, timeout=120)

    row = post(files[:2]).json()
    assert row["count"] == pytest.approx(sum(part["count"] for part in row["pictures"]), abs=0.01)
    refused = post(files[:3])
    assert (refused.status_code, refused.json()["not_joined"]) == (422, ['"far".png'])
    assert "count" not in refused.json()
    assert "scene: unknown field" in post(files[:2], scene="{}").json()["error"]
