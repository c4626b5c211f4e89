"""An H.264 file that plays up to wherever its writing was cut off."""

from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from crowdgauge.errors import VideoError
from crowdgauge.files import append_whole

_TIME_BASE = Fraction(1, 1000)
# Self-contained fragments, each flushed, need no index at the end of the file.
_MUXER = {"movflags": "empty_moov+default_base_moof+frag_every_frame", "flush_packets": "1"}
_ENCODER = {"preset": "ultrafast", "tune": "zerolatency", "crf": "25", "g": "50"}


class VideoWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("xb")
        # Fragments pass through memory, so that each reaches the disk whole or not at all.
        self._fragments: list[bytes] = []
        sink = SimpleNamespace(write=self._fragments.append)
        self._container = av.open(sink, "w", "mp4", container_options=_MUXER)
        self._stream: VideoStream | None = None
        self._last_tick = -1

    def add(self, picture: Image.Image, time_s: float) -> None:
        """The first picture sets the size. Later ones of another size are fitted into it."""
        if self._stream is None:
            self._stream = self._container.add_stream("h264", 25, _ENCODER, time_base=_TIME_BASE)
            encoder = self._stream.codec_context
            encoder.width, encoder.height = (n + n % 2 for n in picture.size)
            encoder.pix_fmt = "yuv420p"
        size = self._stream.codec_context.width, self._stream.codec_context.height
        is_near = all(0 <= full - n <= 1 for full, n in zip(size, picture.size, strict=True))
        picture = picture.crop((0, 0, *size)) if is_near else ImageOps.pad(picture, size)
        frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
        self._last_tick = max(self._last_tick + 1, round(time_s / _TIME_BASE))
        frame.pts, frame.time_base = self._last_tick, _TIME_BASE
        self._container.mux(self._stream.encode(frame))
        self._store()

    def close(self) -> None:
        with self._file:
            with self._container:
                if self._stream is not None:
                    self._container.mux(self._stream.encode())
            self._store()

    def _store(self) -> None:
        try:
            append_whole(self._file.fileno(), b"".join(self._fragments))
        except OSError as error:
            raise VideoError(f"{self._path}: {error.strerror}") from None
        self._fragments.clear()
