"""A lens's bend, from marks along things that are straight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from crowdgauge.arrays import Floats
from crowdgauge.scene.camera_fit import CLICK_ERROR, Complexes
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.lens import BEND_LIMITS, FLARE_LIMITS, USUAL_FLARE, shrinkage

_WORST_MISS = 4 * CLICK_ERROR
_WORST_BEND_ERROR = 0.06


class Bend(NamedTuple):
    bend: float
    flare: float
    error: float
    """Of `bend`, as a standard deviation."""


def bend_of_lines(lines: Sequence[Complexes]) -> Bend:
    """The plumb-line method. Pixels are in half diagonals from the middle."""

    def misses(lens: Floats) -> Floats:
        off_line = np.concatenate([_off_line(line, *lens) for line in lines]) / CLICK_ERROR
        return np.append(off_line, (lens - (0, USUAL_FLARE)) / (1, 0.15))

    limits = np.transpose([BEND_LIMITS, FLARE_LIMITS])
    fit = least_squares(misses, (0.05, USUAL_FLARE), bounds=limits, loss="soft_l1")
    worst = [abs(_off_line(line, *fit.x)).max() for line in lines]
    if max(worst) > _WORST_MISS:
        raise FieldError(
            f"lens.straight[{np.argmax(worst)}]",
            "no lens makes these marks straight, together with the others. Move or remove them",
        )
    error = float(np.sqrt(np.linalg.inv(fit.jac.T @ fit.jac)[0, 0]))
    if error > _WORST_BEND_ERROR:
        raise FieldError(
            "lens.straight",
            "short lines, and lines through the middle, look straight through any lens. Add a "
            "long one near an edge of the picture",
        )
    return Bend(fit.x[0], fit.x[1], error)


def _off_line(line: Complexes, bend: float, flare: float) -> Floats:
    shrunk = shrinkage(abs(line) ** 2, bend, flare)
    straight = line / shrunk
    centred = straight - straight.mean()
    # Measured from the first mark to the last, so that a line's sides never change places.
    along = np.sqrt((centred**2).sum() / (line[-1] - line[0] + 1e-12) ** 2 + 0j) * (
        line[-1] - line[0]
    )
    return np.asarray((centred * np.exp(-1j * np.angle(along))).imag * shrunk)
