"""Opening a camera's address, without getting this machine locked out of it."""

import time
import warnings
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from crowdgauge.errors import VideoError
from crowdgauge.media.addresses import host_fault, url_scheme, webcam_device
from crowdgauge.media.frames import describe_failure
from crowdgauge.media.secure_hls import open_secure_hls
from crowdgauge.media.tls import TLS_PORTS, certificate_fault, tls_context, tls_options
from crowdgauge.media.webcams import open_webcam

_TIMEOUTS_S = (10.0, 10.0)  # to connect, and to read
# Cameras lock an address out after about five wrong passwords.
_LOG_IN_AGAIN_AFTER_S = (300, 600, 1200, 1800)
# One that is starting up may refuse the right password for a moment.
_SECOND_CHANCE_AFTER_S = 15
NEXT_TRY = ". So that the camera does not lock this machine out, the next try is"
_NOT_VIDEO = "It may be a web page, and not the video itself"

# All that a redirection or a playlist may lead to.
_NETWORK_PROTOCOLS = "tcp,tls,http,https,httpproxy,rtmp,rtmps,rtp,udp,crypto,data"

# An address does not tell which demuxer will read it, so each is given the others' options too.
warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module=__package__)


class Connection:
    def __init__(self, address: str | Path, certificate: Path | None = None) -> None:
        """Only a Path is ever opened as a file, whatever an address or its server may say."""
        if isinstance(address, str) and (fault := host_fault(address)):
            raise VideoError(f"source: {fault}")
        self._address, self._certificate = address, certificate
        self._waits_s = iter(_LOG_IN_AGAIN_AFTER_S)
        self._refusal, self._refused_until_s = "", 0.0

    def open(self) -> InputContainer:
        """A VideoError gives the cause alone. After a refused log-in, it does so without trying."""
        if time.monotonic() < self._refused_until_s:
            raise VideoError(self._refusal)
        try:
            container = self._open()
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError) as error:
            wait_s = next(self._waits_s, _LOG_IN_AGAIN_AFTER_S[-1])
            self._refused_until_s = time.monotonic() + wait_s
            self._refusal = (
                f"{describe_failure(error)}. Check the user name and password"
                f"{NEXT_TRY} {wait_s / 60:g} minutes later"
            )
            raise VideoError(self._refusal) from None
        except av.InvalidDataError as error:
            raise VideoError(f"{describe_failure(error)}. {_NOT_VIDEO}") from None
        except (av.FFmpegError, OSError) as error:
            raise VideoError(describe_failure(error)) from None
        self._waits_s = iter((_SECOND_CHANCE_AFTER_S, *_LOG_IN_AGAIN_AFTER_S))
        return container

    def gives_recording(self, container: InputContainer) -> bool:
        """A camera's own stream never does, whatever length it may state."""
        if isinstance(self._address, Path):
            return True
        return url_scheme(self._address) in ("http", "https") and is_recording(container)

    def _open(self) -> InputContainer:
        if isinstance(self._address, Path):
            return av.open(f"file:{self._address}")
        if device := webcam_device(self._address):
            return open_webcam(device, _TIMEOUTS_S)
        # UDP loses packets and smears pictures. A long probe only delays the first frame.
        options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
        options["live_start_index"] = "-1"  # HLS: the newest segment
        options["protocol_whitelist"] = _NETWORK_PROTOCOLS
        scheme = url_scheme(self._address) or ""
        url = scheme + self._address.strip()[len(scheme) :]
        # A plain address may be redirected to a secure one.
        options |= tls_options(url, self._certificate)
        try:
            return av.open(url, "r", container_options=options, timeout=_TIMEOUTS_S)
        except (av.error.OSError, av.UnknownError, av.InvalidDataError):
            if scheme not in TLS_PORTS:
                raise
            if fault := certificate_fault(url, self._certificate):
                raise VideoError(fault) from None
            if scheme == "https":
                with suppress(av.FFmpegError, OSError, ValueError):
                    context = tls_context(url, self._certificate)
                    return open_secure_hls(url, context, options, _TIMEOUTS_S)
            raise


def is_recording(container: InputContainer) -> bool:
    """A recording on a web server has a length. A camera, or its snapshot, has none."""
    # A fragmented MP4 gives the length of its first fragments, and may never end.
    brands = container.metadata.get("compatible_brands", "")
    is_fragmented = "mp4" in container.format.name and (
        "iso6" in brands or not all(stream.frames for stream in container.streams.video)
    )
    if is_fragmented and container.size is None:
        return False
    return (container.duration or 0) > av.time_base // 2
