import numpy as np
import pytest

import crowdgauge
from crowdgauge.watching.motion.flow import Flow
from crowdgauge.watching.motion.walkers import Steps
from helpers import estimate_of, whole_frame_scene

SIZE = (800, 800)
PX_PER_M = 40
# At 90°, the picture is twice as wide as the camera is high above the heads.
DRONE = {"height_m": 11.7, "horizontal_fov_deg": 90}


def pressure(per_m2, spread_m_s, drift_m_s=0.0, is_shaking=False):
    """Everyone moves at `spread_m_s` in a direction of their own, on top of a shared drift."""
    scene = crowdgauge.load_scene(whole_frame_scene(SIZE) | {"drone": DRONE})
    along = np.arange(200, 600, PX_PER_M / per_m2**0.5)
    heads = np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, len(heads))
    m_s = spread_m_s * np.column_stack([np.cos(angles), np.sin(angles)]) + (drift_m_s, 0)
    ones = np.ones(len(heads))
    steps = Steps(heads - PX_PER_M * m_s, heads, 10 * ones, ones, 0 * ones, 1.0)
    survey = scene.measure(estimate_of(heads, SIZE))
    return Flow(scene, steps, survey, is_shaking).zones["all"].pressure


@pytest.mark.parametrize(("per_m2", "spread_m_s"), [(4, 0.1), (6, 0.1), (6, 0.03)])
def test_pressure_is_density_times_the_variance_of_velocity(per_m2, spread_m_s):
    assert pressure(per_m2, spread_m_s) == pytest.approx(per_m2 * spread_m_s**2, rel=0.15)


def test_a_crowd_that_moves_as_one_is_under_no_pressure():
    assert pressure(6, 0, drift_m_s=0.5) == pytest.approx(0, abs=1e-6)


def test_pressure_is_unknown_in_a_loose_crowd_and_under_a_shaking_camera():
    assert pressure(1, 1) is None
    assert pressure(6, 0.1, is_shaking=True) is None
