"""What every request must pass before any of its body is read."""

import asyncio
import ipaddress
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdgauge.counting.runtime import core_count
from crowdgauge.schema import MAX_SETTINGS_BYTES

MAX_UPLOAD_BYTES = 200 * 1024**2
MAX_UPLOADS_AT_ONCE = max(16, 4 * core_count())
_MOST_ARRIVING = 512
_MOST_BYTES_HELD = MAX_UPLOADS_AT_ONCE * MAX_UPLOAD_BYTES
_UPLOAD_TIMEOUT_S, _SILENCE_S = 120, 20
_BUSY = 429, "the service is busy; try again in a second"
_PRIVATE_PATHS = ("/v1/", "/metrics")
# These open addresses or change limits, which no other program on the machine may do unasked.
_SETUP_PATHS = ("/v1/setup",)
_CHANGING_PATHS = (*_SETUP_PATHS, "/v1/cameras", "/v1/groups", "/v1/adapting")
_READING = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    token: str | None = None
    bound_to: str = "127.0.0.1"
    other_names: tuple[str, ...] = ()
    made_token: str = field(default_factory=lambda: secrets.token_urlsafe(18), repr=False)
    """With no `token` given, only changes to the site need one, and it is this."""

    def knows(self, host_header: str) -> bool:
        """An unknown name may be another site's, pointed at this machine to read its answers."""
        try:
            host = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        if is_loopback(host) or host in map(str.lower, self.other_names):
            return True
        own_names = self.bound_to.lower(), socket.gethostname().lower()
        return not is_loopback(self.bound_to) and (bool(_address(host)) or host in own_names)

    def admits(self, method: str, path: str, authorization: str) -> bool:
        is_setup = path.startswith(_SETUP_PATHS if method in _READING else _CHANGING_PATHS)
        if not (is_setup or (self.token and path.startswith(_PRIVATE_PATHS))):
            return True
        scheme, _, given = authorization.partition(" ")
        token = (self.token or self.made_token).encode()
        return scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), token)


def error_response(status: int, message: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"error": message}, status, headers)


def is_upload(scope: Scope) -> bool:
    is_setup = scope["path"].startswith((*_SETUP_PATHS, "/v1/cameras", "/v1/groups"))
    return scope["method"] == "POST" and not is_setup


def _most_bytes(scope: Scope) -> int:
    return MAX_UPLOAD_BYTES if is_upload(scope) else MAX_SETTINGS_BYTES


def _too_large(most_bytes: int) -> tuple[int, str]:
    return 413, f"the upload is larger than the limit of {most_bytes // 1024**2} MiB"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._uploads: set[_Upload] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if refusal := self._refusal(scope):
            return await error_response(*refusal)(scope, receive, send_with_headers)
        if scope["method"] in _READING:
            return await self._app(scope, receive, send_with_headers)
        # Only photos wait for a core, so a queue of them keeps nobody from acknowledging an alert.
        queue = self._uploads if is_upload(scope) else set()
        queue.add(upload := _Upload(receive, queue, _most_bytes(scope)))
        try:
            await self._app(scope, upload.receive, send_with_headers)
        finally:
            queue.remove(upload)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._access.knows(host):
            return 400, "the Host header names another machine; see --allow-host"
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return 403, "requests from other sites' pages are refused"
        if not self._access.admits(
            scope["method"], scope["path"], headers.get("authorization", "")
        ):
            return 401, "send the token, as `Authorization: Bearer TOKEN`"
        if int(headers.get("content-length", 0)) > _most_bytes(scope):
            return _too_large(_most_bytes(scope))
        if is_upload(scope) and _are_too_many(self._uploads):
            return _BUSY
        return None


class _Upload:
    """Bounds a body that declares no length, or whose sender never finishes."""

    def __init__(self, receive: Receive, under_way: "set[_Upload]", most_bytes: int) -> None:
        self._receive, self._under_way, self._most_bytes = receive, under_way, most_bytes
        self._deadline = asyncio.get_running_loop().time() + _UPLOAD_TIMEOUT_S
        self.size, self.has_arrived = 0, False

    async def receive(self) -> Message:
        if self.has_arrived:
            return await self._receive()
        try:
            async with asyncio.timeout_at(self._deadline), asyncio.timeout(_SILENCE_S):
                message = await self._receive()
        except TimeoutError:
            cause = f"the upload took over {_UPLOAD_TIMEOUT_S} s, or paused for {_SILENCE_S} s"
            raise HTTPException(408, cause) from None
        self.size += len(message.get("body", b""))
        if self.size > self._most_bytes:
            raise HTTPException(*_too_large(self._most_bytes))
        if _are_too_many(self._under_way - {self}):
            raise HTTPException(*_BUSY)
        self.has_arrived = not message.get("more_body")
        return message


def _are_too_many(uploads: set[_Upload]) -> bool:
    """Only those that have arrived wait for a core, so stalled ones keep nobody out."""
    return (
        sum(upload.has_arrived for upload in uploads) >= MAX_UPLOADS_AT_ONCE
        or len(uploads) >= _MOST_ARRIVING
        or sum(upload.size for upload in uploads) >= _MOST_BYTES_HELD
    )
