"""A line that people are counted across, as the scene file gives it."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, StringConstraints, create_model, model_validator

from crowdgauge.scene.measures import LEVELS, LINE_MEASURES, Level
from crowdgauge.schema import Schema

MAX_LINES = 50

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Positive = Annotated[float, Field(ge=1e-3, le=1e9)]
_Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point = tuple[_Coordinate, _Coordinate]


class Thresholds(Schema):
    """For a schema with fields such as `warning_count` and `limit_count`."""

    @cached_property
    def thresholds(self) -> dict[tuple[str, Level], float]:
        """By the measure's key and the level."""
        given = {
            (field.removeprefix(f"{level}_"), level): getattr(self, field)
            for field in type(self).model_fields
            for level in LEVELS
            if field.startswith(f"{level}_")
        }
        return {key: value for key, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _warns_before_the_limit(self) -> Self:
        for (measure, _), value in self.thresholds.items():
            if value > self.thresholds.get((measure, "limit"), value):
                raise ValueError(f"warning_{measure} is above limit_{measure}")
        return self


class _Drawn(Thresholds):
    name: Name
    points: tuple[Point, Point]
    inside: Point
    """Crossing towards the side that holds this point is `in`."""
    occupancy: Name | None = None
    """Lines that give the same name, on any camera, add up to the number of people inside."""


if TYPE_CHECKING:
    _WithThresholds = _Drawn
else:
    _WithThresholds = create_model(
        "LineThresholds",
        __base__=_Drawn,
        **{f"{level}_{key}": (Positive | None, None) for key in LINE_MEASURES for level in LEVELS},
    )


class Line(_WithThresholds):
    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        (x0, y0), (x1, y1), (x, y) = *self.points, self.inside
        length = math.hypot(x1 - x0, y1 - y0)
        if length < 1:
            raise ValueError("its two points are at the same place; they are pixels")
        if abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) < 0.5 * length:
            raise ValueError("inside lies on the line; put it on the side that people go in to")
        return self
