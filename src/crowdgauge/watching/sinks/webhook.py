"""Posting alerts and camera faults to an address that the user named."""

import hashlib
import http.client
import json
import urllib.request
from base64 import b64encode
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.version import __version__
from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.messages import Message

_TIMEOUT_S = 5.0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would send the message somewhere that the user did not name, and as a GET."""

    def redirect_request(self, *_: object) -> None:
        return None


class Webhook:
    name = "webhook"
    takes_statuses = True

    def __init__(self, url: str) -> None:
        self._url, self._headers = _split_credentials(url)
        self._opener = urllib.request.build_opener(_NoRedirects)
        self.address = hashlib.sha256(self._url.encode(errors="replace")).hexdigest()[:12]

    def deliver(self, message: Message) -> None:
        body = json.dumps(message.row).encode()
        try:
            request = urllib.request.Request(self._url, body, self._headers)
            self._opener.open(request, timeout=_TIMEOUT_S).close()
        except HTTPError as error:
            raise DeliveryError.of_status(error.code) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            # Only the kind of error: its text may hold the address, which is often a secret.
            raise DeliveryError(type(getattr(error, "reason", error)).__name__) from None


def _split_credentials(url: str) -> tuple[str, dict[str, str]]:
    # Some services refuse urllib's own User-Agent.
    headers = {"Content-Type": "application/json", "User-Agent": f"crowdgauge/{__version__}"}
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise CrowdgaugeError("the webhook must be an address that starts with http:// or https://")
    credentials, _, host = parts.netloc.rpartition("@")
    if credentials:
        headers["Authorization"] = f"Basic {b64encode(unquote(credentials).encode()).decode()}"
    return parts._replace(netloc=host).geturl(), headers
