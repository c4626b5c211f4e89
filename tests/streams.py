"""Real servers on loopback: an RTSP camera, a folder over HTTP, and a webhook."""

import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from helpers import free_port, wait_for, write_video

PASSWORD = "hunter2secret"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
CONFIGURATION = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: admin, pass: {password}, permissions: [{{action: read}}, {{action: publish}}]}}
paths:
  all_others:
"""


class RtspCamera:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self._port}/gate"
        self.publisher = None

    def __enter__(self):
        configuration = self._folder / "mediamtx.yml"
        configuration.write_text(CONFIGURATION.format(port=self._port, password=PASSWORD))
        self._server = subprocess.Popen(["mediamtx", configuration], cwd=self._folder, **QUIET)
        wait_for(self._is_listening)
        return self

    def __exit__(self, *_):
        self.stop()
        self._server.kill()
        self._server.wait()

    def show(self, rgb):
        self.stop()
        self.play(write_video(self._folder / "loop.mp4", [rgb] * 10, g="5"))

    def play(self, video):
        source = ["-re", "-stream_loop", "-1", "-i", video, "-c", "copy", "-an"]
        target = ["-f", "rtsp", "-rtsp_transport", "tcp", self.url]
        self.publisher = subprocess.Popen(["ffmpeg", *source, *target], **QUIET)

    def stop(self):
        if self.publisher:
            self.publisher.kill()
            self.publisher.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving_folder(folder, tls=None):
    handler = partial(_QuietFiles, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


class SnapshotCamera(ExitStack):
    """Any number of cameras that each give one JPEG a request."""

    def __init__(self, folder):
        super().__init__()
        folder.mkdir()
        self._folder, self._url = folder, self.enter_context(serving_folder(folder))

    def show(self, rgb, name="gate"):
        """Returns the address. None takes the camera down."""
        path = self._folder / f"{name}.jpg"
        if rgb is None:
            path.unlink(missing_ok=True)
        else:
            Image.fromarray(rgb).save(self._folder / "next.jpg", quality=90)
            (self._folder / "next.jpg").replace(path)
        return f"{self._url}/{name}.jpg"


def held_by(messages):
    """The alerts that a receiver of these messages holds as raised, dropping repeats by id."""
    once = {message["id"]: message for message in messages}.values()
    latest = {(m["source"], m["zone"], m["level"]): m["event"] for m in once if "event" in m}
    return {key for key, event in latest.items() if event == "raised"}


class WebhookReceiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.user_agent, self.refuses = None, lambda message: False
        self.messages, self.failures_left, self.delay_s = [], 0, 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.user_agent = self.headers["User-Agent"]
        if self.server.refuses(message):
            return self.send_error(400)
        time.sleep(self.server.delay_s)
        self.server.failures_left -= 1
        if self.server.failures_left < 0:
            self.server.messages.append(message)
        self.send_response(204 if self.server.failures_left < 0 else 503)
        return self.end_headers()

    def log_message(self, *_):
        pass
