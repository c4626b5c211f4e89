"""One camera's pictures, each judged in the light of those before it."""

import math
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Grid
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import regrid
from crowdgauge.media.photos import read_rgb
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.health.hidden import Hidden, HiddenParts, is_card
from crowdgauge.watching.health.picture import BLURRED, CELLS, Inspection, thumbnail
from crowdgauge.watching.health.stillness import Stillness
from crowdgauge.watching.health.view import ViewCheck
from crowdgauge.watching.observation import Status

FROZEN_AFTER_S = 20.0
# Longer than a camera that sends one picture a second repeats it.
_DOUBTED_AFTER_S = 1.5
# A model finds a few people in some empty pictures.
_FEWEST_SURE_PEOPLE, _FEWEST_PEOPLE = 2, 8
# Shares of a zone, or of a line.
_MOST_LOST, _MOST_BLANK = 0.05, 0.8
_SOFT, _SOFTER_THAN_USUAL = 0.45, 0.65
_USUAL_OVER_S = 300.0


@dataclass(frozen=True)
class Health:
    status: Status
    fault: str | None = None
    seen_zones: frozenset[str] = frozenset()
    may_be_frozen: bool = False
    hidden_lines: frozenset[str] = frozenset()


def drawn_view(scene: Scene | None) -> Grid | None:
    if scene is None or not scene.file.view:
        return None
    return thumbnail(read_rgb(scene.file.view, f"{scene.name}: view")).astype(np.float32)


class HealthCheck:
    def __init__(self, scene: Scene | None) -> None:
        self._scene = scene
        self._view = ViewCheck(drawn_view(scene), has_zones=scene is not None)
        self._hidden, self._stillness = HiddenParts(), Stillness()
        self._usual_sharpness: tuple[float, float] | None = None

    def for_scene(self, scene: Scene | None) -> "HealthCheck":
        """Editing a scene cures no fault. Only one that is drawn on a new picture starts afresh."""
        check = HealthCheck(scene)
        check._stillness = self._stillness
        before, now = (one.file.view if one else None for one in (self._scene, scene))
        if before == now:
            check._hidden, check._usual_sharpness = self._hidden, self._usual_sharpness
            check._view = self._view if now else check._view
        return check

    def judge(self, picture: Inspection, estimate: Estimate, time_s: float) -> Health:
        """For a picture with no `fault` of its own."""
        people = regrid(estimate.density_map, *CELLS)
        least = estimate.count if estimate.low is None else estimate.low
        has_people = least >= _FEWEST_SURE_PEOPLE or estimate.count >= _FEWEST_PEOPLE
        if not has_people and is_card(picture.grey):
            return Health("no_picture", 'the picture is blank, or a card such as "no signal"')
        hidden = self._hidden.find(picture, people)
        seen = self._seen_zones(hidden)
        if hidden.lost.any() or hidden.blank.mean() >= _MOST_BLANK:
            return Health("no_picture", "part of the picture is missing, dark or covered", seen)
        if self._has_lost_focus(picture.sharpness, time_s):
            return Health("no_picture", BLURRED)
        contrast = picture.brightest - picture.darkest
        still_s = self._stillness.seconds(picture.grey, contrast, people * has_people, time_s)
        if still_s >= FROZEN_AFTER_S:
            return Health("frozen", f"nobody in the picture has moved for {still_s:.0f} s")
        has_moved = self._view.has_moved(picture.grey, people, time_s)
        status: Status = "view_moved" if has_moved else "ok"
        return Health(status, None, seen, still_s >= _DOUBTED_AFTER_S, self._hidden_lines(hidden))

    def _hidden_lines(self, hidden: Hidden) -> frozenset[str]:
        if self._scene is None or not hidden.blank.any():
            return frozenset()
        scene, names = self._scene, set()
        for line in scene.file.lines:
            spots = scene.at_heads(np.linspace(*line.points, max(CELLS)))
            spots = spots[scene.are_counted(spots)] / scene.file.image_size * CELLS[::-1]
            if hidden.blank[tuple(spots.astype(int).T[::-1])].sum() > _MOST_BLANK * len(spots):
                names.add(line.name)
        return frozenset(names)

    def _seen_zones(self, hidden: Hidden) -> frozenset[str]:
        if self._scene is None:
            return frozenset()
        if not (hidden.lost.any() or hidden.blank.any()):
            return frozenset(self._scene.zone_names)
        kept = self._scene.kept_cells(*CELLS)
        parts = kept, kept * hidden.lost, kept * hidden.blank
        sums = map(self._scene.zone_sums, parts)
        return frozenset(
            name
            for name, whole, lost, blank in zip(self._scene.zone_names, *sums, strict=True)
            if lost <= _MOST_LOST * whole and blank <= _MOST_BLANK * whole
        )

    def _has_lost_focus(self, sharpness: float, time_s: float) -> bool:
        """Some cameras are soft at their best, so a mild blur counts only if it is new."""
        usual, then_s = self._usual_sharpness or (sharpness, time_s)
        has_lost = sharpness < min(_SOFT, _SOFTER_THAN_USUAL * usual)
        if not has_lost:
            usual = sharpness + (usual - sharpness) * math.exp((then_s - time_s) / _USUAL_OVER_S)
        self._usual_sharpness = usual, time_s
        return has_lost
