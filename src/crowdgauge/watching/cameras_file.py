"""The cameras file: which cameras and groups a service watches, and the files that they name."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import atomic_path, unused_path
from crowdgauge.media.addresses import STREAM_SCHEMES, url_scheme
from crowdgauge.media.framing import parse_aspect
from crowdgauge.media.live import STALL_AFTER_S
from crowdgauge.scene.lines import Name, Positive, Thresholds
from crowdgauge.scene.scene import Scene
from crowdgauge.schema import Schema, describe_invalid, parse_json, read_settings

MAX_CAMERAS = MAX_GROUPS = 200
MAX_MEMBERS = 1000


class CameraEntry(Schema):
    """Its paths are relative to the cameras file."""

    name: Name
    source: str = Field(repr=False, coerce_numbers_to_str=True, min_length=1)
    scene: Path | None = None
    model: str | None = Field(default=None, min_length=1)
    every_s: float = Field(default=1.0, ge=0, le=86400)
    stall_after_s: float = Field(default=STALL_AFTER_S, gt=0, le=86400)
    rotate: Literal[0, 90, 180, 270] = 0
    aspect: str | None = Field(default=None, coerce_numbers_to_str=True)
    certificate: Path | None = None

    @field_validator("source")
    @classmethod
    def _can_be_watched(cls, source: str) -> str:
        if url_scheme(source) not in (None, *STREAM_SCHEMES):
            raise ValueError("must be a camera's address, a webcam's number or a recording's path")
        return source

    @field_validator("aspect")
    @classmethod
    def _is_a_shape(cls, aspect: str | None) -> str | None:
        if aspect is not None:
            parse_aspect(aspect)
        return aspect


class Member(Schema):
    camera: Name
    zone: Name | None = None
    """None for the whole view."""


class GroupEntry(Thresholds):
    """The sum of some zones, or thresholds for an occupancy that lines add up to."""

    name: Name
    zones: tuple[Member, ...] = Field(default=(), max_length=MAX_MEMBERS)
    occupancy: Name | None = None
    warning_count: Positive | None = None
    limit_count: Positive | None = None
    warning_per_m2: Positive | None = None
    limit_per_m2: Positive | None = None

    @model_validator(mode="after")
    def _counts_each_person_once(self) -> Self:
        if bool(self.zones) == bool(self.occupancy):
            raise ValueError("a group needs either some zones or an occupancy")
        if self.occupancy and (self.warning_per_m2 or self.limit_per_m2):
            raise ValueError("an occupancy has no area, so it has no density")
        whole_views = {member.camera for member in self.zones if member.zone is None}
        if any(member.zone and member.camera in whole_views for member in self.zones):
            raise ValueError("a camera's whole view holds its zones already; choose one or other")
        if len(set(self.zones)) < len(self.zones):
            raise ValueError("a zone is listed twice")
        return self


class _Content(Schema):
    version: Literal[1, 2] = 1
    cameras: list[CameraEntry] = Field(default_factory=list, max_length=MAX_CAMERAS)
    groups: list[GroupEntry] = Field(default_factory=list, max_length=MAX_GROUPS)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({camera.name for camera in self.cameras}) < len(self.cameras):
            raise ValueError("cameras: two have the same name")
        names = [*(one.name for one in self.cameras), *(one.name for one in self.groups)]
        if len(set(names)) < len(names):
            raise ValueError("groups: one has the name of a camera, or of another group")
        return self


class CamerasFile:
    """One that does not exist is empty, and is made by the first `save`."""

    def __init__(self, path: Path, is_in_use: bool = False) -> None:
        """One that `is_in_use` by another service is empty too, and cannot be saved."""
        self.path, self._is_in_use = path, is_in_use
        self._bytes = None if is_in_use else self._read()
        self._content = _Content()
        if self._bytes is not None:
            self._content = parse_json(_Content, self._bytes, path, CrowdgaugeError)

    @property
    def exists(self) -> bool:
        return self._bytes is not None

    @property
    def version(self) -> int:
        return self._content.version

    @property
    def cameras(self) -> dict[str, CameraEntry]:
        return {entry.name: entry for entry in self._content.cameras}

    @property
    def groups(self) -> dict[str, GroupEntry]:
        return {entry.name: entry for entry in self._content.groups}

    def beside(self, path: Path | str) -> Path:
        return self.path.parent / path

    def check_can_save(self) -> None:
        if self._is_in_use:
            raise CrowdgaugeError(
                f"{self.path}: another crowdgauge is watching these cameras. Use its page, or "
                "start this one with a file of its own: --cameras FILE"
            )
        if self._read() not in (None, self._bytes):
            raise CrowdgaugeError(
                f"{self.path}: it has been edited since the service read it, and saving would "
                "undo that. Start the service again, and then make this change."
            )

    def save(
        self,
        cameras: Iterable[CameraEntry] | None = None,
        groups: Iterable[GroupEntry] | None = None,
    ) -> None:
        """What is not given stays as it is."""
        self.check_can_save()
        try:
            content = _Content(
                version=2,
                cameras=list(self._content.cameras if cameras is None else cameras),
                groups=list(self._content.groups if groups is None else groups),
            )
        except ValidationError as error:
            raise CrowdgaugeError(describe_invalid(error)) from None
        text = content.model_dump_json(indent=2, exclude_defaults=True)
        self._bytes = _write(self.path, text, 0o600)  # it holds passwords
        self._content = content

    def save_scene(self, camera: str, scene: Scene) -> CameraEntry:
        """Into the camera's own scene file. One that others use is left to them."""
        cameras = self.cameras
        entry = cameras[camera]
        versioned = scene.file.model_copy(update={"version": scene.file.version})
        text = versioned.model_dump_json(indent=1, exclude_unset=True)
        used = [self.beside(one.scene).resolve() for one in cameras.values() if one.scene]
        if entry.scene and used.count(self.beside(entry.scene).resolve()) == 1:
            _write(self.beside(entry.scene), text)
            return entry
        stem = re.sub(r"\W+", "-", camera.lower()).strip("-")[:40] or "camera"
        path = unused_path(self.path.parent, stem, ".scene.json")
        entry = entry.model_copy(update={"scene": Path(path.name)})
        _write(path, text)
        try:
            self.save((cameras | {camera: entry}).values())
        except CrowdgaugeError:
            path.unlink()
            raise
        return entry

    def save_certificate(self, pem: str) -> Path:
        name = Path(f"certificate-{hashlib.sha256(pem.encode()).hexdigest()[:12]}.pem")
        _write(self.beside(name), pem, 0o600)
        return name

    def _read(self) -> bytes | None:
        return read_settings(self.path, CrowdgaugeError) if os.path.lexists(self.path) else None


def _write(path: Path, text: str, mode: int = 0o666) -> bytes:
    content = f"{text}\n".encode()
    try:
        with atomic_path(path.resolve()) as scratch:  # a link stays a link
            scratch.touch(mode)
            scratch.write_bytes(content)
    except OSError as error:
        raise CrowdgaugeError(f"{path}: {error.strerror}") from None
    return content
