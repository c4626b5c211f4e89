"""A camera's entry as a request may give it, and as an answer may show it.

A request names no file on this machine, and an answer holds no password.
"""

import json
import re
import ssl
import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from crowdgauge.counting.model_file import shipped_models
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.media.addresses import STREAM_SCHEMES, url_scheme, webcam_device, without_secrets
from crowdgauge.media.tls import TLS_PORTS
from crowdgauge.schema import Parsed, describe_invalid
from crowdgauge.watching.cameras_file import CameraEntry

_KEPT_IF_LEFT_OUT = ("source", "scene", "model", "certificate")
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


class CameraSettings(BaseModel):
    name: str
    source_shown: str = Field(description="The address without its user, password and query")
    scene: Path | None
    model: str | None = Field(description="Null for the service's own")
    every_s: float
    stall_after_s: float
    rotate: Literal[0, 90, 180, 270]
    aspect: str | None
    certificate: Path | None


def shown(entry: CameraEntry) -> CameraSettings:
    return CameraSettings(source_shown=without_secrets(entry.source), **entry.model_dump())


def json_fields(body: bytes, name: str) -> dict[str, Any]:
    """The entry in a request's body, under the name in its path."""
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise CrowdgaugeError("the body must be a JSON object")
    if fields.setdefault("name", name) != name:
        raise CrowdgaugeError("name: differs from the name in the path; a name cannot be changed")
    return fields


def validated(schema: type[Parsed], fields: dict[str, Any]) -> Parsed:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise CrowdgaugeError(describe_invalid(error)) from None


def requested_entry(
    fields: dict[str, Any], present: CameraEntry | None
) -> tuple[CameraEntry, str | None]:
    """Also the text of a certificate that came with it, which is yet to be saved."""
    fields = dict(fields)
    pem = _certificates_in(fields.pop("certificate_pem", None))
    shown_source = fields.pop("source_shown", None)
    if present and shown_source not in (None, without_secrets(present.source)):
        raise CrowdgaugeError("source_shown: cannot be changed; give the whole address as source")
    kept = {key: getattr(present, key) for key in _KEPT_IF_LEFT_OUT} if present else {}
    if "source" in fields:
        _check_address(str(fields["source"]))
    if url_scheme(str(fields.get("source", kept.get("source")))) not in TLS_PORTS:
        kept.pop("certificate", None)
        if pem:
            secure = ", ".join(f"{scheme}://" for scheme in TLS_PORTS)
            raise CrowdgaugeError(f"certificate_pem: is only for an address with {secure}")
    entry = validated(CameraEntry, kept | fields)
    for key, instead in (("scene", "PUT its scene.json"), ("certificate", "send certificate_pem")):
        if getattr(entry, key) not in (None, kept.get(key)):
            raise CrowdgaugeError(f"{key}: a request cannot name a file; {instead}")
    if entry.model not in (None, kept.get("model"), *shipped_models()):
        raise CrowdgaugeError(f"model: must be one of {', '.join(shipped_models())}")
    return entry, pem


def _check_address(source: str) -> None:
    device = webcam_device(source)
    # Windows and macOS look a webcam's name up in a list. Linux would open it as a path.
    is_webcam = device is not None and (device.isdecimal() or sys.platform in ("win32", "darwin"))
    if not is_webcam and url_scheme(source) not in STREAM_SCHEMES:
        schemes = ", ".join(f"{scheme}://" for scheme in STREAM_SCHEMES)
        raise CrowdgaugeError(f"source: must start with {schemes}, or be a webcam's number")


def _certificates_in(text: object) -> str | None:
    """A private key that was exported along with them is left behind."""
    if text is None:
        return None
    pem = "\n".join(_PEM.findall(str(text)))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError, TypeError):
        raise CrowdgaugeError("certificate_pem: not a certificate in PEM format") from None
    return pem
