import numpy as np
import pytest

from crowdgauge import Estimate, Survey
from crowdgauge.reporting.overlay import draw_overlay


def colour(people, size=(640, 480)):
    density = np.full((size[1] // 4, size[0] // 4), 16 * people / np.prod(size), np.float32)
    grey = np.full((size[1], size[0], 3), 128, np.uint8)
    return draw_overlay(grey, Survey(Estimate(*size, density, "test"))).getpixel((100, 100))


def test_the_colour_scale_is_fixed_and_does_not_follow_the_photos_size():
    assert colour(0) == (128, 128, 128)
    assert len({colour(50), colour(500), colour(5000)}) == 3
    assert colour(500, size=(1920, 1440)) == pytest.approx(colour(500), abs=2)
