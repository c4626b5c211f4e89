"""Frames with their times, from video files and from folders of photos."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NoReturn

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from crowdgauge.arrays import Grey, Rgb
from crowdgauge.errors import PhotoError, VideoError
from crowdgauge.media.decoder import Decoded, Decoder, stamp_of
from crowdgauge.media.finding import photos_in
from crowdgauge.media.framing import AS_SENT, Framing
from crowdgauge.media.photos import read_rgb
from crowdgauge.media.reel import BEAT_S, Glimpse, Reel
from crowdgauge.media.upright import shrunk_grey

MAX_FRAME_PIXELS = 8192 * 8192
# Containers round their times, often to a millisecond.
_CLOCK_SLACK_S = 0.0011
_REORDERING_S = 0.5
_DAMAGED = "damaged or cut short"
_DAMAGED_FRAME = "the picture is damaged: it, or the key frame that it builds on, was cut or lost"


@dataclass(frozen=True)
class Frame:
    time_s: float
    load: Callable[[], Rgb] | None
    """Gives the upright picture, on whichever thread counts it. None when there is no signal."""
    utc: datetime | None = None
    fault: str | None = None
    clock_s: float | None = None
    """When a camera's frame came, by `time.monotonic`."""
    load_grey: Callable[[], Grey] | None = None
    stream_s: float | None = None
    """A camera's frame by the stream's own clock."""
    lead_up: tuple[Glimpse, ...] = ()
    """On each beat while movement is followed: from the last beat's frame to this one."""
    is_extra: bool = False
    """It is wanted only to follow movement, and gives no row."""

    @property
    def is_damaged(self) -> bool:
        """Then `load` raises a PhotoError."""
        return self.load is not None and self.fault is not None


def frame_of(
    decoded: Decoded, time_s: float, utc: datetime | None = None, clock_s: float | None = None
) -> Frame:
    if decoded.load:
        return Frame(time_s, decoded.load, utc, None, clock_s, decoded.load_grey)
    return Frame(time_s, _refuse_damaged, utc, _DAMAGED_FRAME, clock_s)


def _refuse_damaged() -> NoReturn:
    raise PhotoError(_DAMAGED_FRAME)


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


def _sampled(frames: Iterable[Frame], sampler: _Sampler, reel: Reel) -> Iterator[Frame]:
    beats, unshown, fault = _Sampler(BEAT_S), None, None
    try:
        for frame in frames:
            is_wanted = sampler.takes(frame.time_s)
            lead_up = _wind(reel, frame, beats.takes(frame.time_s)) if reel.is_on else ()
            if is_wanted or lead_up:
                yield replace(frame, lead_up=lead_up, is_extra=not is_wanted)
            if frame.load_grey or is_wanted:
                unshown = None if is_wanted else frame
    except VideoError as error:
        fault = error
    if unshown and reel.is_on and reel.runs_to_the_end:
        yield replace(unshown, lead_up=_wind(reel, unshown, unshown.time_s > reel.cut_at_s))
    if fault:
        raise fault


def _wind(reel: Reel, frame: Frame, is_beat: bool) -> tuple[Glimpse, ...]:
    with suppress(PhotoError):  # it leaves a gap, which is reported as blind time
        if frame.load_grey and is_beat:
            return reel.cut(frame.time_s, frame.load_grey)
        if frame.load_grey:
            reel.offer(frame.time_s, frame.load_grey)
    return ()


def folder_frames(
    folder: Path, every_s: float, fps: float, framing: Framing = AS_SENT, reel: Reel | None = None
) -> Iterator[Frame]:
    photos = list(photos_in(folder))
    if not photos:
        raise VideoError(f"{folder}: the folder holds no photos")
    loads = (partial(_framed_photo, photo, framing) for photo in photos)
    frames = (Frame(n / fps, load, load_grey=partial(_grey, load)) for n, load in enumerate(loads))
    yield from _sampled(frames, _Sampler(every_s), reel or Reel())


def _grey(load: Callable[[], Rgb]) -> Grey:
    return shrunk_grey(np.asarray(cv2.cvtColor(load(), cv2.COLOR_RGB2GRAY), np.uint8))


def _framed_photo(photo: Path, framing: Framing) -> Rgb:
    return framing.apply(read_rgb(photo))


class _Clock:
    """Seconds from the first frame. Where joined files restart their times, it carries on."""

    def __init__(self, frame_s: float) -> None:
        self.frame_s = frame_s
        self.now_s: float | None = None
        self.start_s = 0.0

    def advance(self, stamp_s: float | None) -> float:
        next_s = 0.0 if self.now_s is None else self.now_s + self.frame_s
        if stamp_s is None:  # a bare stream has only its frame rate
            self.now_s = next_s
            return next_s
        if self.now_s is None or stamp_s - self.start_s < self.now_s - _REORDERING_S:
            self.start_s = stamp_s - next_s
        self.now_s = max(self.now_s or 0.0, stamp_s - self.start_s)
        return self.now_s


def recorded_frames(
    container: InputContainer,
    name: str,
    every_s: float,
    fps: float | None = None,
    framing: Framing = AS_SENT,
    reel: Reel | None = None,
) -> Iterator[Frame]:
    """A cut file gives the frames that it holds, and then an error."""
    sampler, reel = _Sampler(every_s), reel or Reel()
    return _sampled(_decoded(container, name, sampler, fps, framing, reel), sampler, reel)


def _decoded(
    container: InputContainer,
    name: str,
    sampler: _Sampler,
    fps: float | None,
    framing: Framing,
    reel: Reel,
) -> Iterator[Frame]:
    with container:
        stream = video_stream(container, name)
        stream.codec_context.thread_type = "AUTO"
        fault, reached_s = None, 0.0
        decoder, is_bare = Decoder(stream, framing), _is_bare(container)
        # The average rate of a bare stream is only FFmpeg's default.
        rate = fps if is_bare else stream.average_rate
        clock = _Clock(1 / float(rate or stream.guessed_rate or 25))
        try:
            for packet in container.demux():
                stamp_s = None if is_bare else stamp_of(packet)
                if stamp_s is not None:
                    reached_s = max(
                        reached_s, stamp_s + float((packet.duration or 0) * packet.time_base)
                    )
                if packet.stream_index != stream.index:
                    continue
                if clock.now_s is not None and stamp_s is not None and _is_steady(stream):
                    # Frames that are not wanted, and that no other is built from, stay undecoded.
                    wanted = sampler.could_take(stamp_s - clock.start_s, 1.5 * clock.frame_s)
                    stream.codec_context.skip_frame = (
                        "DEFAULT" if wanted or reel.is_on else "NONREF"
                    )
                fault = _DAMAGED if packet.is_corrupt else fault
                for decoded in decoder.decode(packet):
                    yield frame_of(decoded, clock.advance(None if is_bare else decoded.stamp_s))
        except (av.FFmpegError, OSError) as error:
            fault = describe_failure(error)
        # Matroska's reader ends quietly at a cut, but its header knows the full length.
        if "matroska" in container.format.name:
            missing_s = (container.duration or 0) / av.time_base - reached_s
            fault = _DAMAGED if missing_s > 1 + clock.frame_s else fault
        if clock.now_s is None:
            raise VideoError(f"{name}: holds no frame that can be decoded")
        if fault:
            raise VideoError(f"{name}: {fault}; frames were read up to {clock.now_s:.1f} s")


def _is_bare(container: InputContainer) -> bool:
    """Frames with no container around them, and so with no times."""
    has_no_times = container.format.flags & av.format.Flags.no_timestamps.value
    return bool(has_no_times) or container.format.name.endswith("_pipe")


def _is_steady(stream: VideoStream) -> bool:
    return stream.average_rate is not None and stream.average_rate == stream.base_rate
