import numpy as np
import pytest
from scipy.signal import lfilter

from crowdgauge.evaluation.paired import paired_change


def errors(rng, likeness, photos=40):
    """With a spread of 1, and each alike to the one before."""
    return lfilter([(1 - likeness**2) ** 0.5], [1, -likeness], rng.normal(size=photos + 50))[50:]


@pytest.mark.parametrize("likeness", [0, 0.7, 0.9])
def test_equal_models_seldom_differ_even_on_frames_that_repeat_each_other(likeness):
    rng = np.random.default_rng(0)
    changes = [paired_change(errors(rng, likeness), errors(rng, likeness)) for _ in range(300)]
    assert np.mean([change.verdict != "unclear" for change in changes]) < 0.1
    assert all((c.low < 0 < c.high) == (c.verdict == "unclear") for c in changes)


def test_a_small_gain_on_every_photo_shows_though_photos_differ_widely():
    rng = np.random.default_rng(0)
    first = 100 * errors(rng, 0)
    second = np.abs(first) - 2 + errors(rng, 0)
    assert paired_change(first, second).verdict == "better"
    assert paired_change(second, first).verdict == "worse"


@pytest.mark.parametrize(
    ("first", "second"), [([9], [1]), ([9, 8], [1, 1]), ([9] * 9, [1] * 9), ([1, 2, 3], [1, 2, 3])]
)
def test_too_little_evidence_decides_nothing(first, second):
    assert paired_change(first, second).verdict == "unclear"
