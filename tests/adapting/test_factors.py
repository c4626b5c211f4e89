import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdgauge.adapting.corrections import with_corrections
from crowdgauge.adapting.factors import find_factor
from crowdgauge.adapting.records import AdaptingError
from crowdgauge.adapting.runs import divide
from crowdgauge.errors import SceneError
from crowdgauge.evaluation.zones import ZoneScore
from crowdgauge.scene.scene import load_scene
from crowdgauge.scene.scene_file import Correction
from helpers import estimate_of, whole_frame_scene


def finding(truths, counts):
    pairs = zip(truths, counts, strict=True)
    return find_factor([ZoneScore("zone", truth, count, None, None) for truth, count in pairs])


def findings(factor, frames=20):
    rng = np.random.default_rng(0)
    crowds = rng.poisson(30, (100, frames))
    return [finding(truths, truths / factor + rng.normal(0, 2, frames)) for truths in crowds]


def test_a_factor_is_offered_for_a_steady_bias_and_not_for_chance():
    assert sum(found.factor is not None for found in findings(1)) <= 3
    offered = [found for found in findings(1.25) if found.factor]
    assert len(offered) >= 95
    assert [found.factor for found in offered] == pytest.approx([1.25] * len(offered), rel=0.07)
    # The noise that no factor can remove, which an error on the fitted frames would understate.
    assert np.mean([found.corrected_mae for found in offered]) >= 1.25 * 2 * (2 / np.pi) ** 0.5


@pytest.mark.parametrize(
    ("truths", "counts", "why"),
    [
        ([], [], "10 checked frames"),
        ([30] * 9, [20] * 9, "10 checked frames"),
        ([3] * 12, [2] * 12, "50 checked people"),
        ([30] * 12, [0] * 12, "too far out"),
        ([30] * 12, [30] * 10 + [2, 3], "chance"),
    ],
)
def test_thin_evidence_gives_a_reason_in_place_of_a_factor(truths, counts, why):
    found = finding(truths, counts)
    assert found.factor is None
    assert why in found.why_not


@pytest.mark.parametrize(
    ("factor", "people", "model", "expected"),
    [(1.5, 100, "a", 150), (0.5, 10, "a", 5), (0.5, 100, "a", 90), (1.5, 100, "b", 100)],
)
def test_a_factor_holds_for_its_model_and_never_hides_a_larger_crowd(
    factor, people, model, expected
):
    correction = {"factor": factor, "up_to": 20, "model_sha256": "a" * 64}
    scene = load_scene(whole_frame_scene((64, 64), correction=correction, area_m2=10))
    estimate = replace(estimate_of([(30, 30)] * people, (64, 64)), model_sha256=model * 64)
    (zone,) = scene.measure(estimate).zones
    assert (zone.count, zone.per_m2) == pytest.approx((expected, expected / 10), rel=0.01)


@given(st.integers(0, 60), st.sets(st.integers(0, 59)))
def test_no_model_is_tested_on_a_frame_that_it_has_learnt(frames, learnt_earlier):
    checked = list(range(frames))
    if frames < 16 or len(set(checked) - learnt_earlier) < 4:
        with pytest.raises(AdaptingError):
            divide(checked, learnt_earlier)
        return
    learnt, held_out = divide(checked, learnt_earlier)
    assert sorted(learnt + held_out) == checked
    assert 4 <= len(held_out) < len(learnt)
    assert not learnt_earlier & set(held_out)


def test_a_factor_never_makes_a_scene_that_would_not_open_again():
    scene = json.loads(
        Path(__file__, "../../../examples/rendered-crowd.scene.json").resolve().read_bytes()
    )
    scene["view"], scene["ground"]["camera_height_m"] = "AAAA", 6
    factor = {"centre": Correction(factor=1.2, up_to=9, model_sha256="ab" * 32)}
    assert with_corrections(load_scene(scene), factor).file.version == 2
    scene["ground"]["metres"][2][1] += 0.6
    doubtful = load_scene(scene)  # only because it is version 1
    with pytest.raises(SceneError, match="add a fifth point"):
        with_corrections(doubtful, factor)
