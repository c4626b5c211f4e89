import csv
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from helpers import serving, wait_for, write_video
from pages import downloaded
from reports import words_of

NAME, ZONE = "<i>Gate</i> 1", "=<b>all</b>"


def test_an_event_is_looked_back_on_zoomed_into_downloaded_and_reported(
    page, rtsp, cameras_file, milling, tmp_path
):
    rtsp.play(write_video(tmp_path / "v.mp4", milling * 3, rate=4, g="2"))
    zone = {"timezoneId": "Asia/Kolkata"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    history, token = page.locator("#history"), {"Authorization": "Bearer t"}
    with serving("--cameras", cameras_file, "--token", "t") as server:

        def get(ending, **query):
            return page.request.get(f"{server.url}/v1/{ending}", params=query, headers=token)

        def causes():
            series = get(f"cameras/{NAME}/series", zone="").json()["places"][0]
            return [gap["cause"] for gap in series["gaps"]]

        page.goto(f"{server.url}/#token=t")
        expect(page.locator("#notices")).to_contain_text("LIMIT")
        page.locator("#notices").get_by_role("button", name="Acknowledge").last.click()
        before = len(causes())
        rtsp.stop()
        wait_for(lambda: causes()[before:][-1:] == ["no_signal"])
        readings = get(f"cameras/{NAME}/readings", zone=ZONE).json()
        peak = max(readings, key=lambda reading: reading["count"] or 0)
        local = datetime.fromisoformat(peak["utc"]).astimezone(ZoneInfo(zone["timezoneId"]))
        figure = "{count:.0f} people ({low:.0f} to {high:.0f})".format(**peak)

        page.locator(".camera").get_by_role("button", name="History").click()
        chart = history.locator("figure", has_text=f"{ZONE}: count")
        expect(chart).to_contain_text(f"Peak {figure} at ")
        expect(chart).to_contain_text(f"{local:%H:%M:%S}")
        alert = history.get_by_role("listitem").filter(has_text="against a limit")
        expect(alert).to_contain_text(re.compile(r"limit of 40 people.*Not cleared. Acknowledged"))

        history.get_by_label("To", exact=True).fill(f"{local + timedelta(days=1):%Y-%m-%dT%H:%M}")
        history.get_by_label("From").fill(f"{local - timedelta(hours=1):%Y-%m-%dT%H:%M}")
        expect(history).to_contain_text("every 10 s")
        history.get_by_label("with a line every").select_option("1min")
        text = downloaded(page, "Figures (CSV)", tmp_path).read_text("utf-8-sig")
        lines = {line["local time"]: line for line in csv.DictReader(text.splitlines())}
        cell = lines[f"{local:%Y-%m-%d %H:%M}:00"][f"'{ZONE}: highest count"]
        assert float(cell) == peak["count"]
        assert len(lines) > 60
        alerts = downloaded(page, "Alerts (CSV)", tmp_path).read_text("utf-8-sig")
        assert f",UTC+05:30,'{ZONE},limit," in alerts
        report = downloaded(page, "Report", tmp_path).read_text()
        assert f"{ZONE} {figure} " in words_of(report)
        assert f"{local:%H:%M:%S}" in report
        assert "no signal" in report
        assert "Acknowledged" in report
        assert "At the peak" not in report

        box = chart.locator(".u-over").bounding_box()
        page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 50)
        expect(chart).to_contain_text("not being watched")
        page.mouse.down()
        page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 50)
        page.mouse.up()
        expect(history).to_contain_text("0 alerts in this period")
        expect(history).to_contain_text("every 2 s")
        page.reload()
        expect(history).to_contain_text("No readings")

        assert page.request.delete(f"{server.url}/v1/cameras/{NAME}", headers=token).ok
        wait_for(lambda: get(f"cameras/{NAME}/alerts").json()[-1]["reason"] == "removed")
        history.get_by_role("button", name="All", exact=True).click()
        expect(chart).to_contain_text(f"Peak {figure}")
        expect(alert).to_contain_text("Withdrawn after")

        refusals = {
            "no such time zone": get("report.html", time_zone="Mars/Olympus"),
            "Choose a longer step": get(
                f"cameras/{NAME}/figures.csv", since="2020-01-01", step="1s"
            ),
            "before it ends": get(f"cameras/{NAME}/series", since="2025-01-02", until="2025-01-01"),
            "measure: use one of": get(f"cameras/{NAME}/series", measure="mood"),
            "no camera of that name": get("cameras/other/series"),
        }
        assert all(cause in answer.json()["error"] for cause, answer in refusals.items())
        types = page.request.get(f"{server.url}/openapi.json").json()["components"]["schemas"]
        assert types["StoredReading"]["properties"].keys() == peak.keys()
        alert_keys = get(f"cameras/{NAME}/alerts").json()[0].keys()
        assert types["StoredAlert"]["properties"].keys() == alert_keys
