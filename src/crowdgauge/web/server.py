"""Starting the service."""

import logging
import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.watching.history.rollup import Retention
from crowdgauge.watching.sinks.courier import Receiver
from crowdgauge.watching.site import Site
from crowdgauge.web.app import create_app
from crowdgauge.web.counters import Counters
from crowdgauge.web.guard import Access, is_loopback

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServeOptions:
    cameras: Path
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    model: str = "fast"
    history: Path | None = None
    receivers: Sequence[Receiver] = ()
    retention: Retention | None = None
    is_cameras_named: bool = False
    """The user named the file. Otherwise they may only want to count photos."""

    def __post_init__(self) -> None:
        if not self.token and (self.allowed_hosts or not is_loopback(self.host)):
            raise ValueError(
                "serving other machines needs a token: give --token or set CROWDGAUGE_TOKEN"
            )


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self._site = site

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or bool(self._site.refusal)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._site.stop()
        await super().shutdown(sockets)


def run_server(options: ServeOptions) -> None:
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(options.host, options.port))
        counters = stack.enter_context(closing(Counters(options.model)))
        counter = counters.get(None, threads=1)
        site = Site(options.cameras, options.history, counter, options.receivers, options.retention)
        access = Access(options.token, options.host, options.allowed_hosts)
        config = uvicorn.Config(
            create_app(counters, site, access),
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        host = f"[{options.host}]" if ":" in options.host else options.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        _log.info("Open %s in a browser. Ctrl-C stops.", url)
        if not options.token:
            _log.info("To set up cameras, open %s/#token=%s", url, access.made_token)
        _settle_cameras(site, options.is_cameras_named)
        stack.enter_context(site)
        _Server(config, site).run([listener])
        if site.refusal:
            raise site.refusal


def _settle_cameras(site: Site, is_named: bool) -> None:
    if is_named:
        if not site.file.exists:
            site.file.save()
            _log.info("Made %s, with no cameras yet.", site.path)
    elif site.leave_to_its_service():
        _log.info("Another crowdgauge watches the cameras in %s, so this one does not.", site.path)
    elif site.file.cameras:
        _log.info("Watching the %d camera(s) in %s.", len(site.file.cameras), site.path)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise CrowdgaugeError(f"{host}, port {port}: {error.strerror}") from None
    # Without this, a reply on a kept-alive connection waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
