"""Trying a camera before it is added."""

import time
from contextlib import closing

from crowdgauge.arrays import Rgb
from crowdgauge.errors import VideoError
from crowdgauge.media.connection import NEXT_TRY
from crowdgauge.watching.cameras_file import CameraEntry
from crowdgauge.watching.equipment import Equipment

# To connect, and then for a key frame, which some cameras send only every few seconds.
_PATIENCE_S = 20.0
_LOOK_AGAIN_S = 0.3


def first_picture(equipment: Equipment, entry: CameraEntry) -> Rgb:
    """A VideoError gives the cause alone, with no address."""
    feed = equipment.open_feed(entry.model_copy(update={"stall_after_s": _LOOK_AGAIN_S}))
    deadline_s, fault = time.monotonic() + _PATIENCE_S, "no frame came"
    with closing(feed):
        for frame in feed.frames(_LOOK_AGAIN_S):
            if frame.load and not frame.is_damaged:
                return frame.load()
            fault = feed.fault or frame.fault or fault
            if feed.fault or time.monotonic() > deadline_s:
                break
    raise VideoError(f"The camera gives no picture: {fault.partition(NEXT_TRY)[0]}.")
