"""A live camera, of which only the newest frame is ever kept."""

import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from crowdgauge.errors import VideoError
from crowdgauge.media.addresses import url_scheme, webcam_input, without_secrets
from crowdgauge.media.frames import Frame, decoded, describe_failure, upright_rgb, video_stream

STALL_AFTER_S = 3.0
_CONNECT_TIMEOUT_S = 10.0
_READ_TIMEOUT_S = 10.0
_RETRY_S = (0.25, 5.0)
_NO_SIGNAL_EVERY_S = 1.0
_LOAD_WINDOW_S = 0.7
_OVERLOADED = 0.85
_DRAIN_S = 0.1

# An address does not tell which demuxer will read it, so each is given the others' options too.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__name__)


def open_stream(address: str) -> InputContainer:
    timeouts = (_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S)
    if webcam := webcam_input(address):
        device, device_format = webcam
        return av.open(device, "r", device_format, timeout=timeouts)
    # UDP loses packets and smears pictures. A long probe only delays the first frame.
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    options["live_start_index"] = "-1"  # HLS: the newest segment
    scheme = url_scheme(address) or ""
    url = scheme + address.strip()[len(scheme) :]
    return av.open(url, "r", container_options=options, timeout=timeouts)


@dataclass(frozen=True)
class _Arrival:
    frame: av.VideoFrame
    clock_s: float
    utc: datetime


class LiveFeed:
    """Decodes on its own thread, and reconnects for as long as it is open."""

    def __init__(self, address: str, stall_after_s: float = STALL_AFTER_S) -> None:
        self._address, self._stall_after_s = address, stall_after_s
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: _Arrival | None = None
        self._fault: str | None = None
        self._started_s = self._heard_s = time.monotonic()
        threading.Thread(target=self._keep_reading, name="camera", daemon=True).start()

    def frames(self, every_s: float) -> Iterator[Frame]:
        """The newest frame, at most once in `every_s`; or word, each second, that there is none."""
        due_s = 0.0
        while not self._closed.wait(max(0.0, due_s - time.monotonic())):
            frame = self._next_frame()
            if self._closed.is_set():
                return
            interval_s = every_s if frame.load else max(every_s, _NO_SIGNAL_EVERY_S)
            # Keeps to the beat, without a burst to catch up after a delay.
            now_s = time.monotonic()
            due_s = (due_s if now_s - due_s < interval_s / 2 else now_s) + interval_s
            yield frame

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()

    def _next_frame(self) -> Frame:
        with self._changed:
            patience_s = self._heard_s + self._stall_after_s - time.monotonic()
            self._changed.wait_for(
                lambda: self._newest or self._closed.is_set(), max(0, patience_s)
            )
            newest, self._newest = self._newest, None
        now_s = time.monotonic()
        if newest is None or now_s - newest.clock_s > self._stall_after_s:
            fault = self._fault or f"no frame for {now_s - self._heard_s:.0f} s"
            return Frame(now_s - self._started_s, None, datetime.now(UTC), fault)
        return Frame(
            newest.clock_s - self._started_s, partial(upright_rgb, newest.frame), newest.utc
        )

    def _keep_reading(self) -> None:
        wait_s = _RETRY_S[0]
        while not self._closed.is_set():
            heard_s = self._heard_s
            try:
                self._read()
                self._fault = "the stream ended"
            except (av.FFmpegError, OSError) as error:
                self._fault = describe_failure(error)
            except (VideoError, ValueError):
                self._fault = "the address gives no video that can be decoded"
            wait_s = _RETRY_S[0] if self._heard_s > heard_s else min(2 * wait_s, _RETRY_S[1])
            self._closed.wait(wait_s)

    def _read(self) -> None:
        with open_stream(self._address) as container:
            stream = video_stream(container, without_secrets(self._address))
            packets = container.demux(stream)
            if container.format.name == "hls":
                packets = _paced(packets)
            for packet in _unless_behind(packets):
                if self._closed.is_set():
                    return
                for frame in decoded(stream, packet) or ():
                    with self._changed:
                        self._heard_s, self._fault = time.monotonic(), None
                        self._newest = _Arrival(frame, self._heard_s, datetime.now(UTC))
                        self._changed.notify_all()


def _paced(packets: "Iterator[av.Packet[Any]]") -> "Iterator[av.Packet[Any]]":
    """HLS arrives a whole segment at a time, with silence in between."""
    due_s, previous_s = time.monotonic(), None
    for packet in packets:
        if packet.dts is not None:
            stamp_s = float(packet.dts * packet.time_base)
            due_s += 0 if previous_s is None else min(max(stamp_s - previous_s, 0), STALL_AFTER_S)
            previous_s = stamp_s
            time.sleep(max(0.0, due_s - time.monotonic()))
        yield packet


def _unless_behind(packets: "Iterator[av.Packet[Any]]") -> "Iterator[av.Packet[Any]]":
    """A decoder that never has to wait is falling behind, so it skips to a later key frame.

    The stream's own times cannot tell: many cameras get them wrong.
    """
    window_from_s, busy_s, skip_until_s = time.monotonic(), 0.0, None
    for packet in packets:
        arrived_s = time.monotonic()
        if skip_until_s is not None and (arrived_s < skip_until_s or not packet.is_keyframe):
            continue
        skip_until_s = None
        yield packet
        now_s = time.monotonic()
        busy_s += now_s - arrived_s
        if now_s - window_from_s > _LOAD_WINDOW_S:
            if busy_s > _OVERLOADED * (now_s - window_from_s):
                skip_until_s = now_s + _DRAIN_S
            window_from_s, busy_s = now_s, 0.0
