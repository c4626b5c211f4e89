"""Telling an unusual camera from a mistyped floor point.

Any four points fit some view of a plane exactly, but few such views belong to a real camera at
the given height. Each way of being unusual, and each slip, is fitted as an explanation of the
points. They are refused when a slip that matters explains them best (Bayesian model comparison).
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from crowdgauge.scene.camera import Camera
from crowdgauge.scene.camera_fit import Belief, Fit
from crowdgauge.scene.floor_points import FloorPoints

HARMFUL = 0.15  # a change in the logarithm of a density

# What an explanation costs before the points are seen, in the units of `Fit.surprise`.
_UNUSUAL, _VERY_UNUSUAL, _DECLARED = 4.0, 9.0, -12.0
_SLIP, _TYPO, _RARE_TYPO = 1.0, 5.0, 8.0
_AS_LIKELY, _BEYOND_DOUBT = 4.0, 6.0
_LEAST_SLIP_M, _PLAIN_SLIP_M, _USUAL_SLIP_M = 0.5, 0.75, 1.5
_MOST_POINTS_TO_SWAP = 10
_SQUEEZED_SHAPES = (4 / 3, 16 / 9)
_UNCROPPED_SHAPES = np.array([*_SQUEEZED_SHAPES, 3 / 2, 5 / 4, 16 / 10])


@dataclass(frozen=True, eq=False)
class Explanation:
    fit: Fit
    cost: float = 0.0
    points: tuple[int, ...] = ()
    """Those that it takes to be wrong: one, or two that have changed places."""
    blames_height: bool = False

    @property
    def surprise(self) -> float:
        return self.fit.surprise + self.cost


def honest_camera(points: FloorPoints, is_cropped: bool) -> Explanation | None:
    """The likeliest camera if nothing is mistyped. None if no real camera fits."""
    found = [Explanation(points.fit(points.usual))]
    if not points.usual.is_lens_known:
        found.append(Explanation(points.fit(points.usual.with_any_lens()), _UNUSUAL))
    if is_cropped or not points.is_plainly(found[0].fit):
        unusual = _unusual_cameras(points, is_cropped)
        found += [Explanation(points.fit(belief), cost) for belief, cost in unusual]
    return next(iter(_explaining(points, found)), None)


def likely_slips(points: FloorPoints) -> list[Explanation]:
    """The likeliest first."""
    found = [slip for index in range(len(points)) for slip in _slips_in(points, index)]
    if points.usual.height_m:
        any_height = points.fit(replace(points.usual, height_m=None))
        found.append(Explanation(any_height, _SLIP + 2, blames_height=True))
    if len(points) == 4 or (len(points) <= _MOST_POINTS_TO_SWAP and not _explaining(points, found)):
        for one, other in combinations(range(len(points)), 2):
            swapped = points.metres.copy()
            swapped[[one, other]] = swapped[[other, one]]
            found.append(Explanation(points.fit(points.usual, swapped), _RARE_TYPO, (one, other)))
    return _explaining(points, found)


def outweighs(slip: Explanation, honest: float, points: FloorPoints, camera: Camera) -> bool:
    """Whether a slip is less of a surprise than `honest`, and would make `camera` wrong."""
    lead = honest - slip.surprise
    miss_m = abs(slip.fit.to_floor(points.pixels) - points.metres).max()
    if lead <= (_AS_LIKELY if slip.points and miss_m < _LEAST_SLIP_M else 0):
        return False
    # With points to spare, a plain slip is worth putting right even where it does little harm.
    is_plain = len(points) > 4 and lead > _BEYOND_DOUBT and miss_m > _PLAIN_SLIP_M
    return bool(is_plain or slip.blames_height or points.harm(camera, slip.fit) > HARMFUL)


def suspects(slips: list[Explanation]) -> list[Explanation]:
    """One slip for each point that is about as likely to be the faulty one as the first."""
    best: dict[tuple[int, ...], Explanation] = {}
    for slip in slips:
        if slip.surprise < slips[0].surprise + _AS_LIKELY:
            best.setdefault(slip.points, slip)
    return list(best.values())


def _explaining(points: FloorPoints, found: Iterable[Explanation]) -> list[Explanation]:
    fitting = (one for one in found if points.is_explained_by(one.fit))
    return sorted(fitting, key=lambda one: one.surprise)


def _unusual_cameras(points: FloorPoints, is_cropped: bool) -> Iterator[tuple[Belief, float]]:
    usual, shape = points.usual, points.size[0] / points.size[1]
    yield replace(usual, height_slack=0.2), _UNUSUAL + 1  # a guessed height
    paced_out = usual.point_slacks_m + 0.012 * points.span_m
    yield replace(usual, point_slacks_m=paced_out), _UNUSUAL + 1
    # A picture of a shape that no camera makes has been cropped or squeezed.
    is_reshaped = abs(_UNCROPPED_SHAPES / max(shape, 1 / shape) - 1).min() > 0.01
    extra = _DECLARED if is_cropped else -_UNUSUAL if is_reshaped else 0
    yield replace(usual, centre_slack=0.2), _UNUSUAL - 1 + extra
    for true_shape in _SQUEEZED_SHAPES:
        if abs(log_squeeze := math.log(shape / true_shape)) > 0.02:
            yield replace(usual, log_squeeze=log_squeeze), _UNUSUAL + extra
    yield replace(usual, squeeze_slack=0.3), _UNUSUAL + 2 + extra
    yield _any_camera(usual), _VERY_UNUSUAL + extra


def _any_camera(usual: Belief) -> Belief:
    return replace(usual, centre_slack=0.2, squeeze_slack=0.2, height_slack=0.1).with_any_lens()


def _slips_in(points: FloorPoints, index: int) -> Iterator[Explanation]:
    typed, usual = points.metres[index], points.usual
    far_m = max(points.span_m, float(abs(typed - np.delete(points.metres, index)).min()))
    beliefs = [(usual, _USUAL_SLIP_M, _SLIP), (usual, far_m, _SLIP + 1)]
    if len(points) > 5:
        beliefs.append((_any_camera(usual), far_m, _SLIP + _UNUSUAL))
    likely = []
    for belief, slack_m, cost in beliefs:
        slacks_m = usual.point_slacks_m.copy()
        slacks_m[index] = slack_m
        fit = points.fit(replace(belief, point_slacks_m=slacks_m))
        likely.append(fit.to_floor(points.pixels)[index])
        yield Explanation(fit, cost, (index,))
    origin = complex(*points.origin_m)
    for retyped, cost in _retyped(typed + origin):
        metres = points.metres.copy()
        metres[index] = meant = retyped - origin
        if abs(meant - typed) > max(_LEAST_SLIP_M, 1.4 * abs(np.array(likely) - meant).min()):
            yield Explanation(points.fit(usual, metres), cost, (index,))


def _retyped(typed: complex) -> Iterator[tuple[complex, float]]:
    """What may have been meant, and that slip's cost."""
    x, y = typed.real, typed.imag
    yield complex(y, x), _TYPO
    for factor in (10, 0.1):
        # A slip that scales a number scales the tape's error with it.
        cost = _TYPO - 2 * math.log(factor)
        yield from ((complex(x * factor, y), cost), (complex(x, y * factor), cost))
    for digit in (2, -2, 2j, -2j):
        yield typed + digit, _RARE_TYPO
