from playwright.sync_api import expect

from helpers import serving, write_video
from pages import downloaded


def test_the_wall_shows_an_alert_and_never_a_calm_scene_when_blind(
    page, cameras_file, rtsp, milling, tmp_path
):
    rtsp.play(write_video(tmp_path / "v.mp4", milling * 3, rate=4, g="2"))
    with serving("--cameras", cameras_file) as server:
        page.goto(f"{server.url}/#live")
        card = page.locator(".camera")
        expect(card.locator("h2")).to_have_text("<i>Gate</i> 1")
        expect(card.get_by_role("alert")).to_have_text("LIMIT =<b>all</b>")
        expect(card.locator("img")).to_be_visible()
        assert (
            downloaded(page, "History (CSV)", tmp_path).read_bytes().startswith(b"\xef\xbb\xbfutc,")
        )
        card.get_by_role("button", name="Edit scene").click()
        expect(page.get_by_label("Name")).to_have_value("=<b>all</b>")
        page.get_by_role("link", name="Live").click()
        rtsp.stop()
        expect(card.get_by_role("status")).to_contain_text("No signal")
        expect(card.locator("img")).to_be_hidden()
        expect(card.locator(".figure")).to_have_text("? people")
    expect(page.locator("#server-lost")).to_be_visible()
    expect(card.get_by_role("status")).to_contain_text("No data")
    expect(card.get_by_role("alert")).to_contain_text("LIMIT")
