from PIL import Image

from crowdgauge import WatchOptions, watch
from crowdgauge.demo.show import PERIOD_S
from crowdgauge.demo.venue import scenes, views


def test_in_each_round_of_the_demo_a_limit_is_reached_and_cleared(tmp_path):
    stage, step_s = views()["Stage"], 6
    for time_s in range(0, int(PERIOD_S), step_s):
        Image.fromarray(stage(time_s)).save(tmp_path / f"{time_s}.jpg", quality=92)
    rows = list(watch(tmp_path, WatchOptions(scene=scenes()["Stage"], fps=1 / step_s)))
    alerts = [(alert.level, alert.event) for seen in rows for alert in seen.alerts]
    assert [event for level, event in alerts if level == "limit"] == ["raised", "cleared"]
    assert {seen.status for seen in rows} == {"ok"}
