"""What a camera's figures rested on: its model, scene and thresholds."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from crowdgauge.scene.lines import Line
from crowdgauge.scene.measures import Level
from crowdgauge.scene.scene_file import Zone
from crowdgauge.watching.observation import Observation, SumOf


@dataclass(frozen=True)
class Threshold:
    zone: str
    """Or a line's name."""
    level: Level
    measure: str
    value: float


@dataclass(frozen=True)
class Setup:
    model: str | None = None
    model_sha256: str | None = None
    scene_sha256: str | None = None
    scene: dict[str, Any] | None = None
    """The scene file without its thumbnail, since no picture is to be stored."""
    thresholds: tuple[Threshold, ...] = ()
    sum_of: SumOf | None = None

    def after(self, seen: Observation) -> "Setup":
        """Itself, if nothing has changed. A blind camera keeps its model."""
        setup, scene = self, seen.scene
        if seen.survey:
            model, sha256 = seen.survey.estimate.model, seen.survey.estimate.model_sha256
            if (model, sha256) != (self.model, self.model_sha256):
                setup = replace(setup, model=model, model_sha256=sha256)
        if seen.sum_of != self.sum_of:
            setup = replace(setup, sum_of=seen.sum_of)
        if scene is None:
            return Setup(setup.model, setup.model_sha256) if self.scene else setup
        if scene.sha256 == self.scene_sha256:
            return setup
        places: list[Zone | Line] = [*scene.file.zones, *scene.file.lines]
        thresholds = tuple(
            Threshold(place.name, level, measure, value)
            for place in places
            for (measure, level), value in place.thresholds.items()
        )
        content = scene.file.model_dump(mode="json", exclude={"view"}, exclude_none=True)
        return replace(setup, scene_sha256=scene.sha256, scene=content, thresholds=thresholds)


SETUPS = TypeAdapter(Setup)
