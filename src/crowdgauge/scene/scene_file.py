"""The scene file: what a user says about one camera view."""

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
from crowdgauge.scene.lines import MAX_LINES, Line, Name, Point, Positive, Thresholds
from crowdgauge.scene.measures import LEVELS, MEASURES
from crowdgauge.scene.polygons import area, crosses_itself
from crowdgauge.schema import Schema

MAX_REGIONS = 200
MAX_CORNERS = 500
MAX_GROUND_POINTS = 32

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
    horizontal_fov_deg: float = Field(ge=1, le=170)

    @model_validator(mode="after")
    def _is_above_the_crowd(self) -> Self:
        return self._check_height("height_m", self.height_m)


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
    alerts: AlertTiming = AlertTiming()
    view: Base64Bytes | None = None
    """A thumbnail of the view that the scene was drawn on, as a base64 JPEG."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.ground and self.drone:
            raise ValueError("drone: give either ground or drone, not both")
        calibrated, names = bool(self.ground or self.drone), set()
        for index, zone in enumerate(self.zones):
            field = f"zones[{index}]"
            if zone.name in names:
                raise ValueError(f"{field}.name: another zone is called {zone.name!r}")
            names.add(zone.name)
            if calibrated and zone.area_m2:
                raise ValueError(f"{field}.area_m2: with ground or drone, areas are computed")
            for measure, level in zone.thresholds:
                if MEASURES[measure].needs == "floor" and not calibrated:
                    raise ValueError(f"{field}.{level}_{measure}: needs ground or drone")
                if MEASURES[measure].needs == "area" and not (calibrated or zone.area_m2):
                    raise ValueError(f"{field}.{level}_{measure}: needs area_m2, ground or drone")
        for index, line in enumerate(self.lines):
            if line.name in names:
                raise ValueError(
                    f"lines[{index}].name: another zone or line is called {line.name!r}"
                )
            names.add(line.name)
        return self
