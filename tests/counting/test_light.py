import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdgauge.counting.light import lift_shadows, stretching_curve, with_curve


@pytest.fixture(scope="module")
def exposed():
    return np.random.default_rng(0).integers(0, 256, (128, 512, 3), np.uint8)


def test_a_well_exposed_picture_is_left_alone(exposed):
    assert stretching_curve(exposed) is None
    assert lift_shadows(exposed) is exposed


@given(st.floats(0.07, 0.8), st.floats(0, 1))
def test_any_band_of_tones_is_stretched_and_keeps_its_order(exposed, contrast, veil):
    flat = (exposed * contrast + veil * 255 * (1 - contrast)).astype(np.uint8)
    curve = stretching_curve(flat)
    assert np.ptp(with_curve(flat, curve)) >= 215
    assert (np.diff(curve.astype(int)) >= 0).all()


def test_a_recorders_white_clock_does_not_pass_for_good_light(exposed):
    hazy = exposed // 5 + 140
    hazy[2:12, 10:200:2] = 255
    assert np.ptp(with_curve(hazy, stretching_curve(hazy))[16:]) >= 215


def test_a_dark_part_is_lifted_and_the_rest_is_not(exposed):
    half_dark = exposed.copy()
    half_dark[:, :256] //= 12
    lifted = lift_shadows(half_dark)
    assert lifted[:, :180].mean() > 4 * half_dark[:, :180].mean()
    assert np.array_equal(lifted[:, 256:], exposed[:, 256:])


@pytest.mark.parametrize("scale", [None, 1])
def test_a_black_picture_is_not_known_to_be_empty(counter, scale):
    black = counter.count(np.zeros((480, 640, 3), np.uint8), scale)
    assert (round(black.count), black.low) == (0, 0)
    assert black.high > 20
    assert "poor_light" in black.doubts


@pytest.mark.parametrize("scale", [None, 1, 2])
def test_the_noise_in_a_deep_shadow_is_no_crowd(counter, scale):
    noise = np.random.default_rng(0).normal(5, 2.5, (360, 480, 1))
    picture = np.repeat(noise.clip(0, 255).astype(np.uint8), 3, axis=2)
    picture[:, :60] = 255
    assert counter.count(picture, scale).count < 5
