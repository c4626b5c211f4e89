"""Taking frames from a watched camera, only ever because its user asked."""

import time

import numpy as np

from crowdgauge.adapting.records import AdaptingError, Plan
from crowdgauge.arrays import Points, Rgb
from crowdgauge.watching.health.picture import inspect
from crowdgauge.watching.observation import Observation

_GREY = 128


def frame_to_store(seen: Observation) -> tuple[Rgb, Points]:
    """The picture as the model saw it, and the heads that it found.

    Ignored regions are painted grey. People left there without dots would be learnt as nobody.
    """
    if seen.status != "ok" or seen.rgb is None or seen.survey is None:
        raise AdaptingError(f"The camera has no clear picture now: {seen.error or seen.status}.")
    rgb = inspect(seen.rgb).with_full_contrast(seen.rgb)
    if seen.scene and seen.scene.file.ignore:
        kept = seen.scene.kept_cells(*rgb.shape[:2])[..., None] > 0
        rgb = np.where(kept, rgb, np.uint8(_GREY))
    return rgb, seen.survey.estimate.points_xy


def plan_for(frames: int, over_s: float) -> Plan:
    return Plan(frames_left=frames, every_s=over_s / max(frames - 1, 1), next_at_s=time.time())


def after_a_frame(plan: Plan) -> Plan | None:
    """Counted from now, so that an outage is never made up for by a burst of near copies."""
    if plan.frames_left == 1:
        return None
    changes = {"frames_left": plan.frames_left - 1, "next_at_s": time.time() + plan.every_s}
    return plan.model_copy(update=changes)
