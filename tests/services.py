"""A real MQTT broker, and stand-ins for chat services that hold to their documented rules."""

import json
import re
import shutil
import socket
import subprocess
import threading
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from requests.adapters import HTTPAdapter

from helpers import free_port, unavailable, wait_for
from streams import QUIET

SECRET = "S3cretT0ken"
SLACK = f"https://hooks.slack.com/services/T000/B000/{SECRET}"
DISCORD = f"https://ptb.discord.com/api/v10/webhooks/123/{SECRET}?thread_id=7"
TEAMS = (
    "https://default1.2.environment.api.powerplatform.com:443/powerautomate/automations/direct/"
    "workflows/abc/triggers/manual/paths/invoke"
    f"?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig={SECRET}"
)
TELEGRAM = f"tgram://123456789:{SECRET}/42"
_REAL_SEND = HTTPAdapter.send


class Chats(ThreadingHTTPServer):
    """`shown` is what readers would see, by service. Breaking a rule gets a 400, as it would."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ChatHandler)
        self.ntfy = f"ntfy://127.0.0.1:{self.server_port}/{SECRET}"
        self.shown = {name: [] for name in ("slack", "discord", "teams", "telegram", "ntfy")}
        self.pictures, self.answer = [], {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

        def send_here(adapter, request, **options):
            if (address := urlsplit(request.url)).hostname != "127.0.0.1":
                request.headers["Host"] = address.hostname
                request.url = f"http://127.0.0.1:{self.server_port}{request.path_url}"
            return _REAL_SEND(adapter, request, **options | {"proxies": {}})

        # Never undone: a delivery that outlives its test must not reach the real service either.
        HTTPAdapter.send = send_here

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        host, address = self.headers["Host"], urlsplit(self.path)
        service = next((s for s in ("slack", "discord", "telegram") if s in host), "ntfy")
        service = "teams" if "powerplatform" in host else service
        self.query = {key: value for key, (value,) in parse_qs(address.query).items()}
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = self.server.answer.get(service), b""
        try:
            if status is None:
                status, reply, text = getattr(self, service)(address.path)
                self.server.shown[service] += [text] if text else []
        except (AssertionError, KeyError, ValueError):
            status = 400
        self.send_response(status)
        self.send_header("Location", f"{self.server.ntfy.replace('ntfy', 'http')}")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def slack(self, path):
        """Wants text or attachments, and reads <...> as a mention or link."""
        assert path == f"/services/T000/B000/{SECRET}"
        (part,) = json.loads(self.body)["attachments"]
        text = f"{part['title']}\n{part['text']}"
        assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", text)
        return 200, b"ok", text.replace("&amp;", "&")

    def discord(self, path):
        """Wants a file, or an embed within its limits whose links are well formed."""
        assert (path, self.query["thread_id"]) == (f"/api/webhooks/123/{SECRET}", "7")
        if "multipart" in self.headers["Content-Type"]:
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            parts = BytesParser().parsebytes(head + self.body).get_payload()
            self.server.pictures += [p.get_payload(decode=True) for p in parts if p.get_filename()]
            return 204, b"", None
        (embed,) = json.loads(self.body)["embeds"]
        assert (len(embed["title"]) <= 256, len(embed["description"]) <= 4096) == (True, True)
        assert embed["author"].get("url", "https://").startswith("https://")
        return 204, b"", f"{embed['title']}\n{embed['description']}"

    def teams(self, path):
        """Wants a message of at most 28 KB that holds an Adaptive Card."""
        assert path.endswith("/direct/workflows/abc/triggers/manual/paths/invoke")
        message = json.loads(self.body)
        (card,) = message["attachments"]
        assert (self.query["sig"], self.query["api-version"]) == (SECRET, "1")
        assert (message["type"], card["content"]["type"]) == ("message", "AdaptiveCard")
        assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
        assert len(self.body) < 28_000
        return 202, b"", "\n".join(block["text"] for block in card["content"]["body"])

    def telegram(self, path):
        """Wants at most 4,096 characters, and refuses HTML that it does not know."""
        message = json.loads(self.body)
        assert (path, message["chat_id"]) == (f"/bot123456789:{SECRET}/sendMessage", 42)
        text = re.sub(r"</?b>|\r", "", message["text"])
        assert len(text) <= 4096
        assert not re.search(r"[<>]|&(?!amp;|lt;|gt;|quot;|#\d+;)", text)
        return 200, b'{"ok": true}', text.replace("&amp;", "&")

    def ntfy(self, path):
        """Wants JSON at its root, with a message of at most 4,096 bytes."""
        message = json.loads(self.body)
        assert (path, message["topic"]) == ("/", SECRET)
        assert len(message["message"].encode()) <= 4096
        return 200, b"{}", f"{message['title']}\n{message['message']}"

    def log_message(self, *_):
        pass


class Mosquitto:
    """It keeps nothing across a restart."""

    def __init__(self, folder, *settings):
        self._program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        if not self._program:
            unavailable("needs mosquitto")
        self.port, self.open_port, self._readers = free_port(), free_port(), []
        self.url, self._settings = f"mqtt://127.0.0.1:{self.port}", folder / "mosquitto.conf"
        lines = [
            *("user root", "per_listener_settings true"),  # else root cannot read its own files
            *(f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.port} 127.0.0.1", *(settings or ["allow_anonymous true"])),
        ]
        self._settings.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        self._process = subprocess.Popen([self._program, "-c", self._settings], **QUIET)
        wait_for(is_listening)
        return self

    def __exit__(self, *_):
        while self._readers:
            self._readers.pop().disconnect()
        self._process.kill()
        self._process.wait()

    def read(self):
        """A list that grows by each (topic, payload). It starts with those that are retained."""
        heard, client = [], Client(CallbackAPIVersion.VERSION2)
        mark = f"reader/{id(client)}"
        client.on_message = lambda _, __, m: heard.append((m.topic, m.payload.decode()))
        client.connect("127.0.0.1", self.open_port)
        client.subscribe("#", qos=1)
        client.publish(mark, "here", qos=1)
        client.loop_start()
        self._readers.append(client)
        wait_for(lambda: (mark, "here") in heard, pause_s=0.005)
        return heard

    def retained(self):
        return {topic: payload for topic, payload in self.read() if not topic.startswith("reader")}
