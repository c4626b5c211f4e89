"""Frames with their times, from video files and from folders of photos."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from crowdgauge.arrays import Rgb
from crowdgauge.errors import VideoError
from crowdgauge.media.finding import photos_in
from crowdgauge.media.photos import read_rgb

MAX_FRAME_PIXELS = 8192 * 8192
# Containers round their times, often to a millisecond.
_CLOCK_SLACK_S = 0.0011


@dataclass(frozen=True)
class Frame:
    time_s: float
    load: Callable[[], Rgb] | None
    """Gives the upright picture, on whichever thread counts it. None when there is no signal."""
    utc: datetime | None = None
    fault: str | None = None


def upright_rgb(frame: av.VideoFrame) -> Rgb:
    rgb = np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))


def video_stream(container: InputContainer, name: str) -> VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None:
        raise VideoError(f"{name}: holds no video that can be decoded")
    stream.codec_context.options["max_pixels"] = str(MAX_FRAME_PIXELS)
    return stream


def describe_failure(error: av.FFmpegError | OSError) -> str:
    # The error's own text would repeat the address, with its password.
    return str(error.strerror or type(error).__name__)


class _Sampler:
    """Takes the first frame at or after each multiple of `every_s`, and no frame twice."""

    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._last_slot = -1

    def takes(self, time_s: float) -> bool:
        if not self._every_s:
            return True
        slot, earlier = self._slot(time_s), self._last_slot
        self._last_slot = max(slot, earlier)
        return slot > earlier

    def could_take(self, time_s: float, frame_s: float) -> bool:
        return not self._every_s or self._slot(time_s) != self._slot(time_s - frame_s)

    def _slot(self, time_s: float) -> int:
        return math.floor((time_s + _CLOCK_SLACK_S) / self._every_s)


def folder_frames(folder: Path, every_s: float, fps: float) -> Iterator[Frame]:
    photos, sampler = list(photos_in(folder)), _Sampler(every_s)
    if not photos:
        raise VideoError(f"{folder}: the folder holds no photos")
    for index, photo in enumerate(photos):
        if sampler.takes(index / fps):
            yield Frame(index / fps, partial(read_rgb, photo))


def recorded_frames(container: InputContainer, name: str, every_s: float) -> Iterator[Frame]:
    """Times count from the first frame. A damaged file gives what it holds, then an error."""
    with container:
        stream = video_stream(container, name)
        stream.thread_type = "AUTO"
        sampler, time_s, damaged = _Sampler(every_s), None, 0
        frame_s = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        start_s: float | None = None
        try:
            for packet in container.demux(stream):
                if start_s is not None and packet.pts is not None:
                    # Frames that are not wanted, and that no other is built from, stay undecoded.
                    shown_s = float(packet.pts * packet.time_base) - start_s
                    wanted = sampler.could_take(shown_s, 1.5 * frame_s) or not _is_steady(stream)
                    stream.codec_context.skip_frame = "DEFAULT" if wanted else "NONREF"
                damaged += packet.is_corrupt
                try:
                    frames = stream.codec_context.decode(packet)
                except av.InvalidDataError:
                    damaged += 1
                    continue
                for frame in frames:
                    if frame.pts is None:  # a bare stream has only its frame rate
                        time_s = 0.0 if time_s is None else time_s + frame_s
                    else:
                        start_s = frame.time if start_s is None else start_s
                        time_s = frame.time - start_s
                    if sampler.takes(time_s):
                        yield Frame(time_s, partial(upright_rgb, frame))
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                f"{name}: unreadable after {time_s or 0:.1f} s ({describe_failure(error)})"
            ) from None
        if time_s is None:
            raise VideoError(f"{name}: holds no frame that can be decoded")
        if damaged:
            raise VideoError(f"{name}: damaged or cut short; frames were read up to {time_s:.1f} s")


def _is_steady(stream: VideoStream) -> bool:
    return stream.average_rate is not None and stream.average_rate == stream.base_rate
