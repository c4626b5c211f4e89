"""A live camera, of which only the newest frame is ever kept."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import av
from av.container import InputContainer

from crowdgauge.errors import VideoError
from crowdgauge.media.connection import Connection, is_recording
from crowdgauge.media.decoder import Decoder
from crowdgauge.media.frames import Frame, describe_failure, frame_of, video_stream
from crowdgauge.media.framing import AS_SENT, Framing
from crowdgauge.media.packet_flow import ReplayFilter, paced, unless_behind
from crowdgauge.media.reel import BEAT_S, Reel, StreamClock

STALL_AFTER_S = 3.0
_RETRY_S = (0.25, 5.0)
_NO_SIGNAL_EVERY_S = 1.0
_SHORTEST_BEAT_S = 0.7 * BEAT_S


class LiveFeed:
    """Decodes on its own thread, and reconnects for as long as it is open."""

    def __init__(
        self,
        connection: Connection,
        stall_after_s: float = STALL_AFTER_S,
        framing: Framing = AS_SENT,
    ) -> None:
        self._connection = connection
        self._stall_after_s, self._framing = stall_after_s, framing
        self._replays = ReplayFilter()
        self.reel, self._clock = Reel(), StreamClock()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: Frame | None = None
        self._fault: str | None = None
        self._started_s = self._heard_s = self._wanted_s = time.monotonic()
        self._is_wanted, self._is_snapshot = True, False
        threading.Thread(target=self._keep_reading, name="camera", daemon=True).start()

    @property
    def fault(self) -> str | None:
        """Why the last connection failed or ended, unless a frame has come since."""
        return self._fault

    def frames(self, every_s: float) -> Iterator[Frame]:
        """The newest frame, at most once in `every_s`; or word, each second, that there is none."""
        due_s, has_signal, extras_due = 0.0, True, 0
        while True:
            with self._changed:
                if has_signal:
                    self._wait_until_due_or_silent(due_s)
                frame = self._next_frame(due_s if not has_signal else 0.0)
            if self._closed.is_set():
                return
            had_signal, has_signal = has_signal, frame.load is not None
            beats = max(1, round(every_s / BEAT_S)) if self.reel.is_on else 1
            is_extra = has_signal and had_signal and extras_due > 0 and beats > 1
            extras_due = extras_due - 1 if is_extra else beats - 1
            interval_s = every_s / beats if has_signal else _NO_SIGNAL_EVERY_S
            # Keeps to the beat, without a burst to catch up after a delay.
            now_s = time.monotonic()
            is_on_beat = had_signal == has_signal and now_s - due_s < interval_s / 2
            due_s = (due_s if is_on_beat else now_s) + interval_s
            yield replace(frame, is_extra=is_extra)

    def freshest(self, frame: Frame) -> Frame:
        """For a frame that has had to wait its turn: a newer one, if there is one."""
        with self._changed:
            frame = replace(self._take() or frame, is_extra=frame.is_extra)
        time_s, load = frame.stream_s or 0.0, frame.load_grey
        if self.reel.is_on and load and time_s - self.reel.cut_at_s >= _SHORTEST_BEAT_S:
            return replace(frame, lead_up=self.reel.cut(time_s, load))
        return frame

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()

    def _wait_until_due_or_silent(self, due_s: float) -> None:
        while not self._closed.is_set():
            # A snapshot camera is silent because it is not being asked.
            end_s = due_s if self._is_snapshot else min(due_s, self._heard_s + self._stall_after_s)
            if (left_s := end_s - time.monotonic()) <= 0:
                return
            self._changed.wait(left_s)

    def _next_frame(self, not_blind_before_s: float) -> Frame:
        while not (frame := self._take()):
            now_s = time.monotonic()
            if not self._is_wanted:
                self._is_wanted, self._wanted_s = True, now_s
                self._changed.notify_all()
            since_s = max(self._heard_s, self._wanted_s) if self._is_snapshot else self._heard_s
            left_s = max(since_s + self._stall_after_s, not_blind_before_s) - now_s
            if left_s <= 0 or self._closed.is_set():
                fault = self._fault or f"no frame for {now_s - self._heard_s:.0f} s"
                return Frame(now_s - self._started_s, None, datetime.now(UTC), fault, now_s)
            self._changed.wait(left_s)
        return frame

    def _take(self) -> Frame | None:
        newest, self._newest = self._newest, None
        return newest if time.monotonic() - self._heard_s <= self._stall_after_s else None

    def _keep_reading(self) -> None:
        wait_s = _RETRY_S[0]
        while not self._closed.is_set():
            heard_s = self._heard_s
            try:
                with self._connection.open() as container:
                    self._read(container)
            except VideoError as error:
                self._fault = str(error)
            except (av.FFmpegError, OSError) as error:
                self._fault = describe_failure(error)
            except ValueError:
                self._fault = "the address gives no video that can be decoded"
            wait_s = _RETRY_S[0] if self._heard_s > heard_s else min(2 * wait_s, _RETRY_S[1])
            self._closed.wait(wait_s)
            with self._changed:
                self._changed.wait_for(
                    lambda: self._is_wanted or not self._is_snapshot or self._closed.is_set()
                )

    def _read(self, container: InputContainer) -> None:
        stream = video_stream(container, "the address")
        if stream.codec_context.name == "h264":
            stream.codec_context.thread_count = 1  # with more, it overlooks missing slices
        decoder, packets = Decoder(stream, self._framing), container.demux(stream)
        if container.format.name == "hls":
            if is_recording(container):
                raise VideoError("the playlist has ended")
            packets = paced(self._replays.unplayed(packets))
        elif self._connection.gives_recording(container):
            packets = paced(packets)  # at its end it is opened again, so it plays in a loop
        is_still, frame_count = _is_still_format(container), 0
        # FFmpeg makes up the times of JPEGs that are sent one after another.
        has_times = not (is_still or container.format.name == "mpjpeg")
        self.reel.clear()
        for packet in unless_behind(packets):
            if self._closed.is_set():
                return
            for decoded in decoder.decode(packet):
                frame_count += 1
                stamp_s = decoded.stamp_s if has_times else None
                stream_s = self._clock.advance(stamp_s, time.monotonic())
                if decoded.load_grey:
                    self.reel.offer(stream_s, decoded.load_grey)
                with self._changed:
                    self._heard_s, self._fault = time.monotonic(), None
                    self._is_snapshot = is_still and frame_count == 1
                    time_s = self._heard_s - self._started_s
                    frame = frame_of(decoded, time_s, datetime.now(UTC), self._heard_s)
                    self._newest = replace(frame, stream_s=stream_s)
                    # Waking a reader for each frame that it will not take would only cost time.
                    if self._is_wanted:
                        self._is_wanted = False
                        self._changed.notify_all()
        if not (is_still and frame_count == 1):
            self._fault = "the stream ended"


def _is_still_format(container: InputContainer) -> bool:
    name = container.format.name
    return name in ("image2", "mjpeg") or name.endswith("_pipe")
