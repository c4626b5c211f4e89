"""Camera addresses: which kind each is, and how to speak of one without its password."""

import re

_URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_WEBCAM = re.compile(r"(?:webcam:(.+)|/dev/video(\d+)|(\d{1,2}))")
_HOST = re.compile(r"(\w[\w.-]*|\[[\w:.%]+\])(:\d*)?")

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")


def url_scheme(address: str) -> str | None:
    match = _URL.fullmatch(address.strip())
    return match[1].lower() if match else None


def is_camera_address(address: str) -> bool:
    return url_scheme(address) in STREAM_SCHEMES or bool(webcam_device(address))


def host_fault(address: str) -> str | None:
    """FFmpeg would take a missing host for this machine, and a password's start for a host."""
    match = _URL.fullmatch(address.strip())
    if match is None or _HOST.fullmatch(re.split(r"[/?#]", match[2])[0].rpartition("@")[2]):
        return None
    advice = ". In a password, write / ? and # as %2F, %3F and %23" * ("@" in address)
    return f"needs the camera's name or IP address after the //{advice}"


def without_secrets(address: str) -> str:
    """Drop the user, password and settings, also where the address is mistyped."""
    scheme = re.match(r"\s*\w+:/+|", address)
    assert scheme is not None
    before, _, after = address[scheme.end() :].rpartition("@")
    shown = re.split(r"[?#;]|[^/?#;]*=", after)[0]
    # The last "@" may be inside a password in the query, or be missing after one.
    if "=" in before or re.match(r"[^/\[]*:(?!\d*(/|$)|\\)", shown):
        shown = "camera"
    return scheme[0] + shown


def webcam_device(address: str) -> str | None:
    """The number or name in `0`, `/dev/video0` or `webcam:NAME`."""
    match = _WEBCAM.fullmatch(address)
    return next(group for group in match.groups() if group) if match else None
