"""Opening whatever a user asks to watch."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av

from crowdgauge.errors import VideoError
from crowdgauge.media.addresses import STREAM_SCHEMES, url_scheme, webcam_input, without_secrets
from crowdgauge.media.frames import Frame, describe_failure, folder_frames, recorded_frames
from crowdgauge.media.live import STALL_AFTER_S, LiveFeed, open_stream


@dataclass(frozen=True)
class Source:
    name: str
    """Free of passwords."""
    frames: Iterator[Frame]
    is_live: bool = False
    close: Callable[[], None] = lambda: None


def open_source(
    source: str | os.PathLike[str],
    every_s: float,
    fps: float = 1.0,
    stall_after_s: float = STALL_AFTER_S,
) -> Source:
    """`fps` gives times to a folder of frames, which has none of its own."""
    address = os.fspath(source)
    if os.path.isdir(address):
        return Source(address, folder_frames(Path(address), every_s, fps))
    if os.path.isfile(address):
        try:
            # The prefix keeps FFmpeg from reading "12:30.mp4" as a protocol.
            container = av.open(f"file:{address}")
        except (av.FFmpegError, OSError) as error:
            cause = describe_failure(error)
            raise VideoError(f"{address}: not a video that can be read ({cause})") from None
        return Source(address, recorded_frames(container, address, every_s))

    check_camera_address(address)
    name = without_secrets(address)
    if url_scheme(address) in ("http", "https"):
        with suppress(av.FFmpegError, OSError):
            container = open_stream(address)
            # A recording on a web server has a length. A camera, or its snapshot, has none.
            if (container.duration or 0) > av.time_base // 2:
                return Source(name, recorded_frames(container, name, every_s))
            container.close()
    feed = LiveFeed(address, stall_after_s)
    return Source(name, feed.frames(every_s), True, feed.close)


def check_camera_address(address: str) -> None:
    if url_scheme(address) not in STREAM_SCHEMES and not webcam_input(address):
        shown = without_secrets(address) if ":" in address else address
        raise VideoError(
            f"{shown}: no such file or folder, and not a webcam's number or "
            f"an address that starts with {', '.join(f'{s}://' for s in STREAM_SCHEMES)}"
        )
