"""Which of a live camera's packets to decode, and when."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from typing import Any, TypeAlias

import av

Packets: TypeAlias = "Iterator[av.Packet[Any]]"

_LONGEST_PAUSE_S = 3.0
_REMEMBERED_PACKETS = 4096
_LOAD_WINDOW_S = 0.7
_OVERLOADED = 0.85
_DRAIN_S = 0.1


class ReplayFilter:
    """An HLS playlist that has stopped growing offers its last segment to each new connection."""

    def __init__(self) -> None:
        self._played: deque[tuple[int | None, int]] = deque(maxlen=_REMEMBERED_PACKETS)

    def unplayed(self, packets: Packets) -> Packets:
        earlier, is_replay = set(self._played), False
        for packet in packets:
            mark = packet.dts, zlib.crc32(bytes(packet))
            # What follows a dropped packet cannot be decoded before the next key frame.
            is_replay = mark in earlier or (is_replay and not packet.is_keyframe)
            if not is_replay:
                self._played.append(mark)
                yield packet


def paced(packets: Packets) -> Packets:
    """At their own speed. HLS arrives a segment at a time, and a recording all at once."""
    due_s, previous_s = time.monotonic(), None
    for packet in packets:
        if packet.dts is not None:
            stamp_s = float(packet.dts * packet.time_base)
            due_s += (
                0 if previous_s is None else min(max(stamp_s - previous_s, 0), _LONGEST_PAUSE_S)
            )
            previous_s = stamp_s
        elif previous_s is None and packet.duration:  # a bare stream
            due_s += min(float(packet.duration * packet.time_base), _LONGEST_PAUSE_S)
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield packet


def unless_behind(packets: Packets) -> Packets:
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
