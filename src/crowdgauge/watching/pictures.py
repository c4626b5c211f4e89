"""An observation as a picture."""

from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.reporting.overlay import draw_overlay
from crowdgauge.watching.observation import Observation


def draw_observation(
    seen: Observation, rgb: Rgb, note: str = "", with_alerts: bool = False
) -> Image.Image:
    """`with_alerts` adds banners for the standing alerts, and for a status that is not ok."""
    levels = seen.standing.levels if with_alerts else {}
    alarms = [seen.status.replace("_", " ")] * (with_alerts and seen.status != "ok")
    alarms += [f"{zone}: limit" for zone, level in levels.items() if level == "limit"]
    alarms += [f"{zone}: unseen" for zone in seen.unseen_zones if seen.survey]
    warnings = [f"{zone}: warning" for zone, level in levels.items() if level == "warning"]
    alarm, warning = ("; ".join(texts).upper() for texts in (alarms, warnings))
    return draw_overlay(
        rgb, seen.survey, seen.scene, seen.has_points, note, alarm, warning, seen.lines, seen.arrows
    )
