"""Names for the kinds of array that cross package borders."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Rgb: TypeAlias = NDArray[np.uint8]
"""Height x width x 3, upright."""

Grey: TypeAlias = NDArray[np.uint8]
"""Height x width, upright."""

Grid: TypeAlias = NDArray[np.floating[Any]]
"""Rows x columns of equal cells that together span a picture. Always 32-bit."""

Points: TypeAlias = NDArray[np.float32]
"""N x 2, as (x, y). The picture's top-left corner is (0, 0), its far corner (width, height)."""

Floats: TypeAlias = NDArray[np.floating[Any]]
