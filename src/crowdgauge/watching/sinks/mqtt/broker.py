"""What an --mqtt address says."""

import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from crowdgauge.errors import CrowdgaugeError

_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883}
_SHAPE = (
    "--mqtt: give an address such as mqtt://user:password@host:1883. "
    "Write /, ? and # in a password as %2F, %3F and %23."
)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str
    discovery: str | None
    """Home Assistant's prefix."""
    is_old: bool
    """It speaks MQTT 3.1.1, which cannot say that it has refused a message."""
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None = field(repr=False)


def read_broker(url: str) -> Broker:
    """No error repeats any part of the address, since a mistyped password can be anywhere in it."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        port = parts.port or _PORTS[parts.scheme]
        is_secure = _PORTS[parts.scheme] == _PORTS["mqtts"]
        (parts.hostname or "").encode("idna")
    except (ValueError, KeyError):
        raise CrowdgaugeError(_SHAPE) from None
    if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
        raise CrowdgaugeError(_SHAPE)
    settings = dict(parse_qsl(parts.query, keep_blank_values=True))
    prefix = unquote(parts.path).strip("/") or "crowdgauge"
    discovery = settings.pop("discovery", "homeassistant").strip("/")
    certificate, version = settings.pop("certificate", None), settings.pop("version", "5")
    if settings or version not in ("3", "3.1.1", "5"):
        raise CrowdgaugeError(
            "--mqtt: its settings are certificate, discovery and version (3 or 5)"
        )
    if "#" in url or not (_is_topic(prefix) and _is_topic(discovery)):
        raise CrowdgaugeError(
            "--mqtt: a topic prefix cannot be empty, hold + or #, or start with $"
        )
    if certificate and not is_secure:
        raise CrowdgaugeError("--mqtt: a certificate needs an address that starts with mqtts://")
    return Broker(
        parts.hostname,
        port,
        prefix,
        None if discovery.lower() in ("off", "no", "false") else discovery,
        version != "5",
        _trusting(certificate) if is_secure else None,
        parts.username and unquote(parts.username),
        parts.password and unquote(parts.password),
    )


def _is_topic(text: str) -> bool:
    return bool(text) and text.isprintable() and text[0] != "$" and not {"+", "#"} & set(text)


def _trusting(certificate: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=certificate)
    except ssl.SSLError:
        raise CrowdgaugeError(f"{certificate}: not a certificate in PEM format") from None
    except OSError as error:
        raise CrowdgaugeError(f"{certificate}: {error.strerror}") from None
