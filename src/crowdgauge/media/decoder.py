"""Packets into frames, each marked if it is damaged or is built on a frame that was."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import av
from av.codec.codec import Properties
from av.video.frame import PictureType
from av.video.stream import VideoStream

from crowdgauge.arrays import Grey, Rgb
from crowdgauge.media.framing import Framing
from crowdgauge.media.packet_checks import checksum, packet_check
from crowdgauge.media.upright import upright_grey, upright_rgb

# Reordering and threads hold back fewer packets than this.
_LONGEST_DELAY_PACKETS = 48
# This many in a row can give no frame in a sound stream: second fields, or reordered frames.
_LONGEST_SILENCE_PACKETS = 3


@dataclass(frozen=True)
class Decoded:
    stamp_s: float | None
    load: Callable[[], Rgb] | None = None
    """None if the frame is damaged or lost."""
    load_grey: Callable[[], Grey] | None = None


@dataclass(frozen=True)
class _Sent:
    stamp_s: float | None
    is_damaged: bool = False
    checksum: int | None = None


def stamp_of(packet: "av.Packet[Any]") -> float | None:
    return None if packet.pts is None else float(packet.pts * packet.time_base)


class Decoder:
    """Damage lasts until the next good key frame, since each frame is drawn over those before."""

    def __init__(self, stream: VideoStream, framing: Framing) -> None:
        self._context, self._framing = stream.codec_context, framing
        self._check = packet_check(self._context)
        self._is_intra_only = bool(self._context.codec.properties & Properties.INTRA_ONLY.value)
        # The container's word wins. The codec's may change in mid-stream, with the frame size.
        flagged = stream.sample_aspect_ratio
        self._pixel_aspect = None if flagged == self._context.sample_aspect_ratio else flagged
        self._awaited: dict[int, _Sent] = {}
        self._sent_count, self._newest_out, self._shown_s = 0, -1, -math.inf
        self._is_input_damaged = self._is_output_damaged = False
        self._was_damaged = self._has_started = self._sends_headers_alone = False

    def decode(self, packet: "av.Packet[Any]") -> list[Decoded]:
        """Each frame that is ready or known to be lost, in order. An empty packet drains them."""
        if packet.size:
            self._note(packet)
        results = []
        try:
            for frame in self._context.decode(packet):
                results += self._received(frame)
        except av.FFmpegError as error:
            # Damage can pass for a feature that FFmpeg lacks. From the start, it is that feature.
            if self._newest_out < 0 and not isinstance(error, av.InvalidDataError):
                raise
            # FFmpeg calls a packet with no picture invalid, and with threads it says so late.
            self._is_output_damaged |= not self._sends_headers_alone
            if self._is_intra_only:
                return results + self._lost_before(self._sent_count, fewest=1)
        if not packet.size:
            return results + self._lost_before(self._sent_count)
        return results + self._lost_before(self._sent_count - _LONGEST_DELAY_PACKETS)

    def _note(self, packet: "av.Packet[Any]") -> None:
        finding = self._check.inspect(packet)
        if finding.has_picture:
            starts_afresh = packet.is_keyframe or self._is_intra_only
            self._has_started |= starts_afresh
            self._is_input_damaged &= not starts_afresh
            self._is_input_damaged |= finding.is_damaged
            # A stream that is joined between key frames has lost nothing, nor has a trimmed one.
            if self._has_started and not packet.is_discard:
                sent = _Sent(stamp_of(packet), self._is_input_damaged, finding.checksum)
                self._awaited[self._sent_count] = sent
        else:
            self._sends_headers_alone = True
        # The time is the one thing that a decoder carries from a packet to its frame.
        packet.pts = self._sent_count
        self._sent_count += 1

    def _received(self, frame: av.VideoFrame) -> list[Decoded]:
        number = self._newest_out if frame.pts is None else frame.pts
        is_awaited = number in self._awaited
        sent = self._awaited.pop(number, _Sent(None, self._is_input_damaged))
        is_key = frame.key_frame or frame.pict_type == PictureType.I
        # Damage can upset the order in which frames come out. These have had their moment.
        is_late = not is_awaited or (sent.stamp_s is not None and sent.stamp_s < self._shown_s)
        if is_late and self._was_damaged and not is_key:
            return []
        self._has_started = True
        self._is_output_damaged &= not is_key
        self._is_output_damaged |= (
            frame.is_corrupt
            or bool(frame.decode_error_flags)
            or (sent.checksum is not None and sent.checksum != checksum(frame))
        )
        self._was_damaged = is_damaged = sent.is_damaged or self._is_output_damaged
        lost = self._lost_before(number) if is_key or is_damaged else []
        self._newest_out = max(self._newest_out, number)
        self._shown_s = self._shown_s if sent.stamp_s is None else sent.stamp_s
        if is_damaged:
            return [*lost, Decoded(sent.stamp_s)]
        pixel_aspect = float(self._pixel_aspect or self._context.sample_aspect_ratio or 1)
        load = partial(upright_rgb, frame, pixel_aspect, self._framing)
        return [*lost, Decoded(sent.stamp_s, load, partial(upright_grey, frame, self._framing))]

    def _lost_before(self, end: int, fewest: int = _LONGEST_SILENCE_PACKETS + 1) -> list[Decoded]:
        """The packets since the newest frame, if so many gave nothing that they must be lost."""
        stale = self._newest_out - _LONGEST_DELAY_PACKETS
        while self._awaited and (oldest := next(iter(self._awaited))) < stale:
            del self._awaited[oldest]
        if end - self._newest_out <= fewest:
            return []
        silent = [number for number in self._awaited if self._newest_out < number < end]
        if len(silent) < fewest:
            return []
        stamps = [self._awaited.pop(number).stamp_s for number in silent]
        ahead = [stamp_s for stamp_s in stamps if stamp_s is None or stamp_s >= self._shown_s]
        return [Decoded(stamp_s) for stamp_s in sorted(ahead, key=lambda stamp_s: stamp_s or 0)]
