import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crowdgauge.datasets.targets import adaptive_target

heads = st.lists(st.tuples(st.floats(-500, 500), st.floats(-5, 65)), max_size=12)


@given(heads, st.sampled_from([1, 4, 8]))
@example([], 1)
@example([(0, 0)], 4)
@example([(90, 60), (90, 60), (90, 60), (90, 60)], 1)
def test_a_target_sums_to_its_heads(heads, stride):
    target = adaptive_target(np.array(heads, np.float32).reshape(-1, 2), 90, 60, stride)
    assert target.min() >= 0
    assert target.sum() == pytest.approx(len(heads), abs=1e-4)


def test_the_kernel_is_three_tenths_of_the_distance_to_three_neighbours():
    heads = np.array([(100, 100), (120, 100), (100, 120), (120, 120)], np.float32)
    target = adaptive_target(heads, 220, 220).sum(axis=0) / 4
    variance = (target * (np.arange(220) + 0.5 - 110) ** 2).sum() - 10**2
    assert variance**0.5 == pytest.approx(0.3 * (20 + 20 + 20 * 2**0.5) / 3, rel=0.01)
