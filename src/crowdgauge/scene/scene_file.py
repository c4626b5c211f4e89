"""The scene file: what a user says about one camera view."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Base64Bytes,
    Field,
    create_model,
    model_validator,
)

from crowdgauge.scene.camera import LEAST_CLEARANCE_M
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.lens import BEND_LIMITS, Lens
from crowdgauge.scene.lines import MAX_LINES, Line, Name, Point, Positive, Thresholds
from crowdgauge.scene.measures import LEVELS, MEASURES
from crowdgauge.scene.polygons import area, crosses_itself
from crowdgauge.schema import Schema

MAX_REGIONS = 200
MAX_CORNERS = 500
MAX_GROUND_POINTS = 32
MAX_STRAIGHT_LINES = 20

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)

_Side = Annotated[int, Field(ge=1, le=10**6)]


def _simple(polygon: list[Point]) -> list[Point]:
    if crosses_itself(np.array(polygon)):
        raise ValueError("its edges cross each other; list the corners in order around it")
    if area(np.array(polygon)) < 1:
        raise ValueError("it has no area; its corners are pixels, and may not all lie on a line")
    return polygon


_Polygon = Annotated[
    list[Point], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_simple)
]
_GroundPoints = Annotated[list[Point], Field(min_length=4, max_length=MAX_GROUND_POINTS)]


class Correction(Schema):
    """What checked frames showed of one model's counts in a zone."""

    factor: float = Field(ge=0.5, le=2)
    up_to: float = Field(gt=0)
    """The largest count among those frames."""
    model_sha256: str = Field(pattern="^[0-9a-f]{64}$")

    def factor_at(self, count: float) -> float:
        """People beyond what was checked are never taken away: that could hide a crush."""
        if self.factor >= 1 or count <= self.up_to:
            return self.factor
        return 1 - (1 - self.factor) * self.up_to / count


class _Region(Thresholds):
    name: Name
    polygon: _Polygon
    area_m2: Positive | None = None
    correction: Correction | None = None


if TYPE_CHECKING:
    _WithThresholds = _Region
else:
    _WithThresholds = create_model(
        "Thresholds",
        __base__=_Region,
        **{f"{level}_{key}": (Positive | None, None) for key in MEASURES for level in LEVELS},
    )


class Zone(_WithThresholds):
    pass


class _Calibration(Schema):
    head_height_m: float = Field(default=1.7, ge=0, le=3)

    def _check_height(self, field: str, height_m: float | None) -> Self:
        if height_m is not None and height_m < self.head_height_m + LEAST_CLEARANCE_M:
            raise ValueError(f"{field} must be at least {LEAST_CLEARANCE_M} m above head_height_m")
        return self


class Ground(_Calibration):
    pixels: _GroundPoints
    metres: _GroundPoints
    camera_height_m: Positive | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.pixels) != len(self.metres):
            raise ValueError("pixels and metres must list the same number of points")
        return self._check_height("camera_height_m", self.camera_height_m)


class Drone(_Calibration):
    height_m: Positive
    horizontal_fov_deg: float | None = Field(default=None, ge=1, le=170)
    diagonal_fov_deg: float | None = Field(default=None, ge=1, le=170)
    focal_length_mm: float | None = Field(default=None, ge=5, le=2000)
    """The 35 mm equivalent."""

    def focal_px(self, lens: Lens) -> float:
        width, height = lens.size
        if self.focal_length_mm:
            return self.focal_length_mm * math.hypot(width, height) / _FULL_FRAME_DIAGONAL_MM
        edge = (0, height / 2) if self.horizontal_fov_deg else (0, 0)
        angle = math.radians(self.horizontal_fov_deg or self.diagonal_fov_deg or 0)
        return math.dist(lens.straighten(edge), (width / 2, height / 2)) / math.tan(angle / 2)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if [self.horizontal_fov_deg, self.diagonal_fov_deg, self.focal_length_mm].count(None) != 2:
            raise ValueError("give one of horizontal_fov_deg, diagonal_fov_deg and focal_length_mm")
        return self._check_height("height_m", self.height_m)


class LensMarks(Schema):
    straight: list[Annotated[list[Point], Field(min_length=3, max_length=50)]] = Field(
        default_factory=list, max_length=MAX_STRAIGHT_LINES
    )
    """Marks along things that are straight, at any height."""
    barrel: float | None = Field(default=None, ge=BEND_LIMITS[0], le=BEND_LIMITS[1])
    """The share by which the corners are drawn in, if it is known."""
    cropped: bool = False
    """The picture is known to be cropped off-centre, or squeezed."""


class AlertTiming(Schema):
    hold_s: float = Field(default=2.0, ge=0)
    clear_below: float = Field(default=0.9, gt=0, le=1)
    smoothing_s: float = Field(default=1.0, ge=0)
    early_warning: bool = True
    warn_ahead_s: float = Field(default=120.0, ge=0, le=3600)


class SceneFile(Schema):
    version: Literal[1, 2] = 1
    image_size: tuple[_Side, _Side]
    zones: list[Zone] = Field(default_factory=list, max_length=MAX_REGIONS)
    lines: list[Line] = Field(default_factory=list, max_length=MAX_LINES)
    ignore: list[_Polygon] = Field(default_factory=list, max_length=MAX_REGIONS)
    ground: Ground | None = None
    drone: Drone | None = None
    lens: LensMarks | None = None
    alerts: AlertTiming = AlertTiming()
    view: Base64Bytes | None = None
    """A thumbnail of the view that the scene was drawn on, as a base64 JPEG."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.ground and self.drone:
            plain = "Give either floor points or a drone's height and lens, not both."
            raise FieldError("drone", "give either ground or drone, not both", plain)
        names: set[str] = set()
        named: dict[str, Sequence[Zone | Line]] = {"zones": self.zones, "lines": self.lines}
        for key, parts in named.items():
            for index, part in enumerate(parts):
                if part.name in names:
                    cause = f"another zone or line is called {part.name!r}"
                    raise FieldError(f"{key}[{index}].name", cause)
                names.add(part.name)
        for index, zone in enumerate(self.zones):
            _check_needs(zone, f"zones[{index}]", bool(self.ground or self.drone))
        if self.version == 1 and _has_new_keys(self):
            # Earlier releases then say that the version is too new, not that a key is misspelt.
            self.__dict__["version"] = 2
            self.model_fields_set.add("version")
        return self


def _check_needs(zone: Zone, field: str, is_calibrated: bool) -> None:
    if is_calibrated and zone.area_m2:
        plain = "With a floor, the area is worked out. Clear this."
        raise FieldError(f"{field}.area_m2", "with ground or drone, areas are computed", plain)
    for key, level in () if is_calibrated else zone.thresholds:
        measure, threshold = MEASURES[key], f"{field}.{level}_{key}"
        needs = f"A {measure.name} {level} needs floor points"
        if measure.needs == "floor":
            plain = f"{needs}. Add them, or clear this {level}."
            raise FieldError(threshold, "needs ground or drone", plain)
        if measure.needs == "area" and not zone.area_m2:
            plain = f"{needs}, or the zone's area. Add either, or clear this {level}."
            raise FieldError(threshold, "needs area_m2, ground or drone", plain)


def _has_new_keys(file: SceneFile) -> bool:
    """Any that version 1 did not have."""
    return bool(
        file.lines
        or file.lens
        or (file.drone and not file.drone.horizontal_fov_deg)
        or file.alerts.model_dump(exclude_defaults=True).keys() & {"early_warning", "warn_ahead_s"}
        or any(zone.correction for zone in file.zones)
        or any(MEASURES[key].needs_video for zone in file.zones for key, _ in zone.thresholds)
    )
