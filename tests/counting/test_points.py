import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from crowdgauge import Estimate
from crowdgauge.counting.grids import regrid
from crowdgauge.datasets.targets import density_target

densities = arrays(
    np.float32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.integers(0, 900).map(lambda n: n / 128),
)


@given(densities)
def test_there_are_as_many_points_as_the_rounded_count(density):
    estimate = Estimate(120, 60, density, "test")
    points = estimate.points_xy
    assert len(points) == round(estimate.count)
    assert ((points > 0) & (points < (120, 60))).all()


@given(densities, st.integers(1, 30), st.integers(1, 30))
def test_another_grid_holds_the_same_people(density, rows, columns):
    assert regrid(density, rows, columns).sum() == pytest.approx(density.sum(), rel=1e-4)


def test_heads_are_found_between_cells_and_when_their_blobs_merge():
    heads = np.array([(21.3, 30.8), (70.5, 11.2), (60, 50), (66, 50)], np.float32)
    density = density_target(heads, np.full(4, 3.5), 96, 64, stride=4)
    found = Estimate(96, 64, density, "test").points_xy
    misses = np.linalg.norm(heads[:, None] - found, axis=2).min(axis=1)
    assert (misses < (0.3, 0.3, 2, 2)).all()
