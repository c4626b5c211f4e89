import numpy as np
import pytest

from crowdgauge.evaluation.metrics import matched_points, score_photo, summarise
from helpers import estimate_of


def score(found, true):
    true_xy = np.array(true, np.float32).reshape(-1, 2)
    return score_photo("photo", estimate_of(found, (64, 64)), true_xy)


def test_figures_match_a_worked_example():
    too_many = score([(5, 5), (41, 41), (61, 5)], [(5, 5), (5, 41)])
    too_few = score([], [(5, 5), (5, 5), (21, 5), (5, 61)])
    figures = summarise([too_many, too_few, score([], [])])
    expected = {"mae": 5 / 3, "mse": 17 / 3, "rmse": (17 / 3) ** 0.5, "bias": -1, "nae": 0.75}
    expected |= {"game1": 7 / 3, "f1": 2 / 9, "images": 3, "heads": 6}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert figures["mae_low"] < figures["mae"] < figures["mae_high"]


def test_game_sees_errors_that_cancel_in_the_count():
    assert score([(5, 5)], [(5, 21)]).game == pytest.approx((0, 2, 2))


def test_matching_is_one_to_one_and_maximal_rather_than_greedy():
    found, true = (
        np.array([(0, 0), (7, 0), (50, 50)]),
        np.array([(1, 0), (-7, 0), (50, 50), (50, 50)]),
    )
    assert matched_points(found, true) == 3
