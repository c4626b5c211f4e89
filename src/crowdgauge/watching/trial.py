"""Trying a camera before it is added."""

import time
from contextlib import closing

from crowdgauge.arrays import Rgb
from crowdgauge.errors import VideoError
from crowdgauge.media.live import LiveFeed

# To connect, and then for a key frame, which some cameras send only every few seconds.
_PATIENCE_S = 20.0


def first_picture(feed: LiveFeed) -> Rgb:
    """Closes the feed. A VideoError gives the cause alone, with no address."""
    deadline_s, fault = time.monotonic() + _PATIENCE_S, None
    with closing(feed):
        for frame in feed.frames(0.2):
            if frame.load and not frame.is_damaged:
                return frame.load()
            fault = feed.fault or frame.fault
            if feed.fault or time.monotonic() > deadline_s:
                break
    raise VideoError(f"The camera gives no picture: {fault}.")
