"""The real camera that best explains floor points, and how likely that explanation is.

Pixels are measured from the middle of the picture in half diagonals. Pixels and metres are both
complex numbers, so that turning and scaling the floor is one product.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import leastsq

from crowdgauge.arrays import Floats
from crowdgauge.scene.lens import USUAL_FLARE, shrinkage

Complexes: TypeAlias = NDArray[np.complex128]

CLICK_ERROR = 0.0015  # under 2 px in a picture of 1920×1080
_USUAL_BANK = math.radians(2)
_STEP = 1e-6
_LIMITS = {"ftol": 1e-3, "maxfev": 40, "factor": 1.0}


class Parameters(NamedTuple):
    """One camera. Lengths that cannot be negative are logarithms."""

    log_focal: float
    centre_x: float
    centre_y: float
    log_squeeze: float
    bend: float
    flare: float
    log_height: float
    bank: float
    tilt: float
    pan: float
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Belief:
    """What is expected of a camera before the points are seen. Slacks are standard deviations."""

    point_slacks_m: Floats
    height_m: float | None
    height_slack: float = 0.04
    centre_slack: float = 0.02
    log_squeeze: float = 0.0
    squeeze_slack: float = 0.005
    bend: float = 0.0
    bend_slack: float = 0.02
    flare: float = USUAL_FLARE
    flare_slack: float = 0.15
    is_lens_known: bool = False

    def with_any_lens(self) -> "Belief":
        return self if self.is_lens_known else replace(self, bend=0.1, bend_slack=0.1)

    @cached_property
    def expected(self) -> Floats:
        """Of the first of the `Parameters`."""
        log_height = math.log(self.height_m or 10)
        return np.array([0.3, 0, 0, self.log_squeeze, self.bend, self.flare, log_height])

    @cached_property
    def slacks(self) -> Floats:
        centre, lens = self.centre_slack, (self.squeeze_slack, self.bend_slack, self.flare_slack)
        return np.array([0.8, centre, centre, *lens, self.height_slack if self.height_m else 2])


@dataclass(frozen=True, eq=False)
class Fit:
    camera: Parameters
    is_mirrored: bool
    """The floor's y lies clockwise of its x, seen from above."""
    misfit: float
    """The sum of the squares of the points' misses and the camera's oddities, in slacks."""
    surprise: float
    """-2 log of the evidence, by Laplace's approximation. It charges for needless freedom."""
    errors: Parameters = field(repr=False)

    def to_floor(self, pixels: Complexes) -> Complexes:
        spots = _seen(np.array(self.camera), pixels)[0]
        return spots.conj() if self.is_mirrored else spots

    @property
    def height_m(self) -> float:
        return math.exp(min(self.camera.log_height, 20))


def from_middle(pixels: ArrayLike, size: tuple[int, int]) -> Complexes:
    return np.asarray((2 * np.asarray(pixels) - size) @ (1, 1j) / math.hypot(*size))


def fit_camera(pixels: Complexes, metres: Complexes, belief: Belief) -> Fit:
    camera, is_mirrored = _rough_camera(pixels, metres, belief)
    metres = metres.conj() if is_mirrored else metres
    # A click's error grows towards the horizon. Weights are held still during a pass, or the fit
    # would gain by pushing points there.
    for _ in range(2):
        misses = _Misses(pixels, metres, belief, camera)
        camera = leastsq(
            misses, camera, Dfun=misses.slopes, col_deriv=True, full_output=True, **_LIMITS
        )[0]
    squares, slopes = misses(camera) ** 2, misses.slopes(camera)
    curvature = slopes @ slopes.T + 1e-9 * np.eye(len(camera))
    freedom = np.linalg.slogdet(curvature)[1] + 2 * np.log(belief.slacks).sum()
    errors = np.sqrt(np.abs(np.linalg.inv(curvature).diagonal()))
    # A tilted horizon is unusual, but no fault.
    misfit, surprise = squares[:-1].sum(), squares.sum() + freedom + misses.log_spread
    return Fit(Parameters(*camera), is_mirrored, misfit, surprise, Parameters(*errors))


class _Misses:
    """How far cameras are from the points and from the belief, in slacks."""

    def __init__(self, pixels: Complexes, metres: Complexes, belief: Belief, near: Floats) -> None:
        self._pixels, self._metres, self._belief = pixels, metres, belief
        across, down = (slope * CLICK_ERROR for slope in _slopes(near, pixels))
        # Each point's covariance maps z to even * z + skew * conj(z). This is its inverse root.
        even = belief.point_slacks_m**2 + (abs(across) ** 2 + abs(down) ** 2) / 2
        skew = (across**2 + down**2) / 2
        root = np.sqrt(np.maximum(even**2 - abs(skew) ** 2, belief.point_slacks_m**4))
        scale = root * np.sqrt(2 * (even + root))
        self._even, self._skew = (even + root) / scale, skew / scale
        self.log_spread = float(2 * np.log(root).sum())

    def __call__(self, cameras: Floats) -> Floats:
        misses = _seen(cameras, self._pixels)[0] - self._metres
        weighted = self._even * misses - self._skew * misses.conj()
        oddities = (cameras[..., :7] - self._belief.expected) / self._belief.slacks
        parts = weighted.real, weighted.imag, oddities, _bank_oddity(cameras[..., 7:8])
        return np.concatenate(parts, axis=-1)

    def slopes(self, camera: Floats) -> Floats:
        nudged = self(camera + _STEP * np.eye(len(camera) + 1, len(camera)))
        return np.asarray((nudged[:-1] - nudged[-1]) / _STEP)


def _bank_oddity(bank: Floats) -> Floats:
    """Most horizons are level, but any angle happens: a Cauchy distribution."""
    return np.asarray(np.sign(bank) * np.sqrt(2 * np.log1p((bank / _USUAL_BANK) ** 2)))


def _seen(cameras: Floats, pixels: Complexes) -> tuple[Complexes, Floats]:
    """For each camera, the spots on the floor that pixels show, and how steeply it looks down."""
    log_focal, centre_x, centre_y, log_squeeze, bend, flare, log_height, bank, tilt, pan, x, y = (
        cameras.T[..., None]
    )
    straight = pixels / np.maximum(shrinkage(abs(pixels) ** 2, bend, flare), 0.1)
    right = (straight.real - centre_x) / np.exp(log_focal + log_squeeze / 2)
    lower = (straight.imag - centre_y) / np.exp(log_focal - log_squeeze / 2)
    tilted = (1 + 1j * lower) * np.exp(1j * tilt)
    banked = (right + 1j * tilted.imag) * np.exp(1j * bank)
    spots = (banked.real + 1j * tilted.real) / np.maximum(banked.imag, 1e-4)
    return x + 1j * y + np.exp(log_height + 1j * pan) * spots, banked.imag


def _slopes(camera: Floats, pixels: Complexes) -> tuple[Complexes, Complexes]:
    here, across, down = (_seen(camera, pixels + step)[0] for step in (0, _STEP, _STEP * 1j))
    return (across - here) / _STEP, (down - here) / _STEP


@cache
def _trial_cameras() -> Floats:
    tilts = np.radians([*np.geomspace(2, 30, 10), *range(38, 95, 8), *range(110, 180, 15)])
    banks = np.radians([0, -8, 8, -25, 25, -50, 50, -75, 75])
    grid = np.meshgrid(np.linspace(-1, 3.2, 15), banks, tilts)
    cameras = np.zeros((grid[0].size, len(Parameters._fields)))
    cameras[:, [0, 7, 8]] = np.reshape(grid, (3, -1)).T
    return cameras


def _rough_camera(pixels: Complexes, metres: Complexes, belief: Belief) -> tuple[Floats, bool]:
    """The best of many lenses and tilts. For each, the place and height follow by regression."""
    cameras = _trial_cameras().copy()
    cameras[:, 3:6] = belief.expected[3:6]
    spots, steepness = _seen(cameras, pixels)
    weights = 1 / (belief.point_slacks_m**2 + 25 * belief.point_slacks_m.min() ** 2)
    weights /= weights.sum()
    middles = spots @ weights
    spots = spots - middles[:, None]
    targets = np.array([metres, metres.conj()])
    centred = targets - (targets @ weights)[:, None]
    products, sizes = centred * weights @ spots.conj().T, abs(spots) ** 2 @ weights + 1e-30
    turns = products / sizes + 1e-30
    unexplained = 1 - abs(products) ** 2 / sizes / (abs(centred[0]) ** 2 @ weights)
    costs = unexplained / 0.04**2 + _bank_oddity(cameras[:, 7]) ** 2 / 2
    costs += ((np.log(abs(turns)) - belief.expected[6]) / (belief.slacks[6] + 0.15)) ** 2
    costs += (cameras[:, 0] - belief.expected[0]) ** 2 + 1e6 * (steepness.min(axis=1) <= 0)
    mirrored, best = np.unravel_index(costs.argmin(), costs.shape)
    camera, turn = cameras[best], turns[mirrored, best]
    below = targets[mirrored] @ weights - turn * middles[best]
    camera[[6, 9, 10, 11]] = np.log(abs(turn)), np.angle(turn), below.real, below.imag
    return camera, bool(mirrored)
