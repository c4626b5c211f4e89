"""Marked floor points, and the cameras that can be fitted to them."""

import math
from dataclasses import replace

import numpy as np

from crowdgauge.scene.camera import LEAST_CLEARANCE_M, Camera
from crowdgauge.scene.camera_fit import Belief, Complexes, Fit, fit_camera, from_middle
from crowdgauge.scene.floor_plane import fit_plane, moved_by
from crowdgauge.scene.lens import BEND_LIMITS, FLARE_LIMITS, Lens
from crowdgauge.scene.polygons import Coordinates
from crowdgauge.scene.scene_file import Ground
from crowdgauge.scene.straight_lines import Bend

_TAPE_ERROR_M = 0.04
_ERROR_PER_M = 0.002


class FloorPoints:
    def __init__(self, size: tuple[int, int], ground: Ground, bend: Bend | None) -> None:
        self.size, self.ground = size, ground
        self.pixels = from_middle(ground.pixels, size)
        # Survey coordinates run to millions of metres, which would swamp a fit's precision.
        self.origin_m: Coordinates = np.mean(ground.metres, axis=0)
        self.metres: Complexes = (ground.metres - self.origin_m) @ (1, 1j)
        gaps = abs(self.metres[:, None] - self.metres)[np.triu_indices(len(self), 1)]
        self.span_m = float(np.median(gaps))
        slack_m = math.hypot(_TAPE_ERROR_M, _ERROR_PER_M * self.span_m)
        self.usual = Belief(np.full(len(self), slack_m), ground.camera_height_m)
        if bend:
            known = replace(self.usual, bend=bend.bend, bend_slack=bend.error, flare=bend.flare)
            self.usual = replace(known, is_lens_known=True)

    def __len__(self) -> int:
        return len(self.metres)

    def fit(self, belief: Belief, metres: Complexes | None = None) -> Fit:
        return fit_camera(self.pixels, self.metres if metres is None else metres, belief)

    def is_explained_by(self, fit: Fit) -> bool:
        return fit.misfit < 10 + 2.5 * len(self)

    def is_plainly(self, fit: Fit) -> bool:
        """Whether it fits as well as points that were measured with care usually do."""
        return fit.misfit < 1.5 * len(self) - 4

    def spots_m(self, fit: Fit) -> Coordinates:
        """Where a fitted camera puts the marks."""
        spots = fit.to_floor(self.pixels)
        return np.column_stack([spots.real, spots.imag]) + self.origin_m

    def camera(self, fit: Fit) -> Camera:
        found, head_m = fit.camera, self.ground.head_height_m
        bend, flare = np.clip(found.bend, *BEND_LIMITS), np.clip(found.flare, *FLARE_LIMITS)
        lens = Lens(self.size, float(bend), float(flare))
        local = self.spots_m(fit) - self.origin_m
        to_pixels = fit_plane(local, lens.straighten(self.ground.pixels))
        below_xy = np.add(self.origin_m, (found.x, -found.y if fit.is_mirrored else found.y))
        height_m = self.ground.camera_height_m or max(fit.height_m, head_m + LEAST_CLEARANCE_M)
        to_floor = moved_by(self.origin_m) @ np.linalg.inv(to_pixels)
        return Camera(lens, to_floor, below_xy, height_m, head_m)

    def harm(self, camera: Camera, truth: Fit) -> float:
        """The most that a camera would misjudge a density by among the points, as a logarithm."""
        true_camera, spots = self.camera(truth), self.spots_m(truth)
        among = np.concatenate(
            [spots + share * (spots.mean(axis=0) - spots) for share in (0.3, 0.7)]
        )
        heads = np.clip(true_camera.to_heads(among), 0, self.size)
        ratios = camera.m2_per_px(heads) / true_camera.m2_per_px(heads)
        return float(np.nan_to_num(np.abs(np.log(ratios)), nan=np.inf).max())
