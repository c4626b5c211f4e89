"""Opening whatever a user asks to watch."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import av
from av.container import InputContainer

from crowdgauge.errors import VideoError
from crowdgauge.media.addresses import (
    STREAM_SCHEMES,
    is_camera_address,
    url_scheme,
    without_secrets,
)
from crowdgauge.media.connection import Connection, is_recording
from crowdgauge.media.frames import Frame, describe_failure, folder_frames, recorded_frames
from crowdgauge.media.framing import AS_SENT, Framing
from crowdgauge.media.live import STALL_AFTER_S, LiveFeed
from crowdgauge.media.reel import Reel
from crowdgauge.media.tls import TLS_PORTS, check_certificate_file


@dataclass(frozen=True)
class Source:
    name: str
    """Free of passwords."""
    frames: Iterator[Frame]
    is_live: bool = False
    close: Callable[[], None] = lambda: None
    freshest: Callable[[Frame], Frame] = lambda frame: frame
    """A live source's newest frame, in place of one that has had to wait."""
    recorded_at: str | None = None
    """A recording's creation time, as its file words it."""
    reel: Reel = field(default_factory=Reel)
    """While it is on, frames come with the glimpses between them."""


def open_source(
    source: str | os.PathLike[str],
    every_s: float,
    fps: float | None = None,
    stall_after_s: float = STALL_AFTER_S,
    framing: Framing = AS_SENT,
    certificate: Path | None = None,
) -> Source:
    """`fps` gives times to what has none of its own: a folder of frames, or a bare stream."""
    address = os.fspath(source)
    if os.path.exists(address):
        _check_certificate(address, certificate)
    if os.path.isdir(address):
        reel = Reel()
        frames = folder_frames(Path(address), every_s, fps or 1.0, framing, reel)
        return Source(address, frames, reel=reel)
    if os.path.isfile(address):
        try:
            # The prefix keeps FFmpeg from reading "12:30.mp4" as a protocol.
            container = av.open(f"file:{address}")
        except (av.FFmpegError, OSError) as error:
            cause = describe_failure(error)
            raise VideoError(f"{address}: not a video that can be read ({cause})") from None
        return _recording(container, address, every_s, fps, framing)

    check_camera_address(address, certificate)
    name, connection = without_secrets(address), Connection(address, certificate)
    if url_scheme(address) in ("http", "https"):
        with suppress(VideoError):
            container = connection.open()
            if is_recording(container):
                return _recording(container, name, every_s, fps, framing)
            container.close()
    return live_source(name, LiveFeed(connection, stall_after_s, framing), every_s)


def live_source(name: str, feed: LiveFeed, every_s: float) -> Source:
    return Source(name, feed.frames(every_s), True, feed.close, feed.freshest, reel=feed.reel)


def _recording(
    container: InputContainer, name: str, every_s: float, fps: float | None, framing: Framing
) -> Source:
    tags = container.metadata
    created = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time")
    reel = Reel()
    frames = recorded_frames(container, name, every_s, fps, framing, reel)
    return Source(name, frames, recorded_at=created, reel=reel)


def check_camera_address(address: str, certificate: Path | None = None) -> None:
    if not is_camera_address(address):
        shown = without_secrets(address) if ":" in address else address
        raise VideoError(
            f"{shown}: no such file or folder, and not a webcam's number or "
            f"an address that starts with {', '.join(f'{s}://' for s in STREAM_SCHEMES)}"
        )
    _check_certificate(address, certificate)


def _check_certificate(address: str, certificate: Path | None) -> None:
    if certificate is None:
        return
    if url_scheme(address) not in TLS_PORTS:
        raise VideoError(
            f"{certificate}: a certificate is only for an address that starts with "
            f"{', '.join(f'{scheme}://' for scheme in TLS_PORTS)}"
        )
    check_certificate_file(certificate)
