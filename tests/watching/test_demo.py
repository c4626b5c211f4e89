import httpx
from PIL import Image

from crowdgauge import WatchOptions, watch
from crowdgauge.demo.show import PERIOD_S
from crowdgauge.demo.venue import scenes, views
from helpers import serving, wait_for


def test_in_each_round_of_the_demo_a_limit_is_reached_and_cleared(tmp_path):
    stage, step_s = views()["Stage"], 6
    for time_s in range(0, int(PERIOD_S), step_s):
        Image.fromarray(stage(time_s)).save(tmp_path / f"{time_s}.jpg", quality=92)
    rows = list(watch(tmp_path, WatchOptions(scene=scenes()["Stage"], fps=1 / step_s)))
    alerts = [(alert.level, alert.event) for seen in rows for alert in seen.alerts]
    assert [event for level, event in alerts if level == "limit"] == ["raised", "cleared"]
    assert {seen.status for seen in rows} == {"ok"}


def test_the_demo_has_a_gate_and_groups_and_leaves_nothing(tmp_path, monkeypatch, webhook):
    monkeypatch.setenv("CROWDGAUGE_WEBHOOK", webhook.url)
    for variable in ("TMPDIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    with (
        serving("--demo", "--token", "t") as server,
        httpx.Client(
            base_url=server.url, headers={"Authorization": "Bearer t"}, timeout=60, trust_env=False
        ) as client,
    ):
        client.delete("v1/cameras/Stage").raise_for_status()
        for path, wanted in (
            ("metrics", 'crowdgauge_line_in_total{camera="Entrance",line="Gate"}'),
            ("metrics", 'crowdgauge_group_people{group="Through the gate"}'),
            ("v1/groups", "there is no “Stage” any more"),
        ):
            wait_for(lambda: wanted in client.get(path).text, pause_s=0.3)  # noqa: B023
        server.terminate()
        assert server.wait(30) == 130
    assert not list(tmp_path.glob("crowdgauge*"))
    assert not webhook.messages
