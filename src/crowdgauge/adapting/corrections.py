"""Zones' correction factors: worked out from checked frames, and written into a scene."""

import threading
from collections.abc import Mapping, Sequence

from crowdgauge.adapting.factors import Finding, find_factor
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import PhotoError
from crowdgauge.evaluation.scoring import score_sample
from crowdgauge.evaluation.zones import ZoneScore
from crowdgauge.scene.scene import Scene, parse_scene
from crowdgauge.scene.scene_file import Correction


def with_corrections(scene: Scene, corrections: Mapping[str, Correction | None]) -> Scene:
    """The same scene, but for the corrections of the zones named."""
    zones = [
        zone.model_copy(update={"correction": corrections[zone.name]})
        if corrections.get(zone.name, zone.correction) != zone.correction
        else zone
        for zone in scene.file.zones
    ]
    # Read as its file will be: a factor makes it version 2, whose floor is judged more strictly.
    changed = scene.file.model_copy(update={"zones": zones})
    return parse_scene(changed.model_dump_json(exclude_unset=True).encode(), scene.name)


def uncorrected(scene: Scene) -> Scene:
    return with_corrections(scene, dict.fromkeys(scene.zone_names))


class FactorFinder:
    """Counts a frame again only when its labels, the model or the zones have changed."""

    def __init__(self) -> None:
        self._counting = threading.Lock()
        self._scores: dict[tuple[object, ...], tuple[ZoneScore, ...]] = {}

    def findings(
        self, counter: CrowdCounter, scene: Scene, samples: Sequence[Sample]
    ) -> dict[str, Finding]:
        scene, scores = uncorrected(scene), {}
        with self._counting:
            for sample in samples:
                key = counter.sha256, scene.sha256, sample.image_path, sample.points_xy.tobytes()
                scores[key] = self._scores.get(key) or _zone_scores(counter, scene, sample)
            self._scores = dict(scores.items())
        return {
            name: find_factor([zones[index] for zones in scores.values()])
            for index, name in enumerate(scene.zone_names)
        }


def _zone_scores(counter: CrowdCounter, scene: Scene, sample: Sample) -> tuple[ZoneScore, ...]:
    result = score_sample(counter, sample, scene=scene)
    if isinstance(result, PhotoError):
        raise result
    return result.zones
