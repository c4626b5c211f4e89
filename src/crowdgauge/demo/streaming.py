"""Rendered views as camera streams on loopback, so that the demo takes a real camera's path."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import IO, TypeAlias, cast

import av
from av.video.stream import VideoStream

from crowdgauge.arrays import Rgb

View: TypeAlias = Callable[[float], Rgb]
"""The picture at so many seconds from the start."""

FRAMES_A_SECOND = 8


@contextmanager
def streaming(views: Mapping[str, View]) -> Iterator[str]:
    """Yields the address under which each view has its name. Only watched views are rendered."""
    started_s, closed = time.monotonic(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if not (view := views.get(self.path.lstrip("/"))):
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            with suppress(OSError, av.FFmpegError):  # the watcher has left
                _stream(view, cast(IO[bytes], self.wfile), started_s, closed)
            return None

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = False  # so that none is inside FFmpeg when Python ends
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            closed.set()
            server.shutdown()


def _stream(view: View, out: IO[bytes], started_s: float, closed: threading.Event) -> None:
    """A slow machine drops frames, and the others keep their true times."""
    with av.open(out, "w", "nut", container_options={"flush_packets": "1"}) as container:
        stream = container.add_stream("mjpeg", FRAMES_A_SECOND, {"qmin": "3", "qmax": "3"})
        assert isinstance(stream, VideoStream)
        stream.height, stream.width = view(0).shape[:2]
        stream.pix_fmt, stream.codec_context.thread_count, number = "yuvj420p", 1, -1
        while not closed.wait(started_s + (number + 1) / FRAMES_A_SECOND - time.monotonic()):
            number = max(number + 1, int((time.monotonic() - started_s) * FRAMES_A_SECOND))
            frame = av.VideoFrame.from_ndarray(view(number / FRAMES_A_SECOND), "rgb24")
            frame.pts, frame.time_base = number, Fraction(1, FRAMES_A_SECOND)
            container.mux(stream.encode(frame))
