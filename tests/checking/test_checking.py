from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdgauge.checking.counted import CountedPhoto, WorkError
from crowdgauge.checking.review import Review
from crowdgauge.checking.tiles import Tiling
from crowdgauge.checking.total import checked_total, in_box
from crowdgauge.checking.work import Corrections, Tile, Work, parse_work
from crowdgauge.reporting.printing.method import method_html
from crowdgauge.reporting.review_rows import review_row
from helpers import estimate_of, whole_frame_scene

SIZE = 640, 360
LEFT_HALF = [[0, 0], [320, 0], [320, 360], [0, 360]]
places = st.tuples(st.floats(0, 639), st.floats(0, 359))


@pytest.fixture(scope="module")
def counted(counter, crowd):
    return CountedPhoto.of(counter.count(crowd), "crowd.png", b"")


def checked(work, rgb, heads, tiles):
    review = Review(work)
    sample = review.draw_sample(rgb)
    done = [Tile(box=t.box, heads=in_box(heads, t.box).tolist()) for t in sample.tiles[:tiles]]
    ignore = [polygon.tolist() for polygon in review.ignored]
    sample = sample.model_copy(update={"tiles": done + sample.tiles[tiles:], "ignore": ignore})
    return work.model_copy(update={"sample": sample})


def test_a_stored_count_gives_the_same_figures_as_a_fresh_one(counter, crowd, counted):
    fresh, kept = counter.count(crowd), Review(parse_work(Work(counted=counted).as_file()))
    for figure in "count", "low", "high", "doubts":
        assert getattr(kept.survey.estimate, figure) == getattr(fresh, figure)


@given(added=st.lists(places, max_size=5), removed=st.sets(st.integers(0, 30), max_size=5))
def test_each_corrected_dot_is_one_person_in_the_count_and_in_its_zone(counted, added, removed):
    plain = Review(Work(counted=counted))
    changes = Corrections(added=added, removed=plain.corrected.dots[list(removed)].tolist())
    review = Review(Work(counted=counted, scene=whole_frame_scene(SIZE), corrections=changes))
    row = review_row(review, points=True)
    expected = plain.survey.estimate.count + len(added) - len(removed)
    assert [row["count"], row["zones"][0]["count"]] == pytest.approx([expected] * 2, abs=0.01)
    assert len(row["points"]) == round(expected)
    assert review.survey.estimate.density_map.min() >= 0


@pytest.mark.parametrize("seen_share", [0, 0.5], ids=["sees nobody", "sees one side"])
def test_the_total_is_right_on_average_whatever_the_model_missed(seen_share):
    heads = np.random.default_rng(0).uniform(0, SIZE, (500, 2))
    estimate = estimate_of(heads[heads[:, 0] < seen_share * SIZE[0]], SIZE)
    tiling, dots = Tiling(estimate, np.zeros((360, 640, 3), np.uint8)), estimate.points_xy
    totals = []
    for seed in range(150):
        boxes = tiling.draw(seed, 21)
        counts = ([len(in_box(points, box)) for box in boxes] for points in (dots, heads))
        totals.append(checked_total(len(dots), len(tiling), *counts))
    assert np.mean([total.count for total in totals]) == pytest.approx(500, rel=0.02)
    assert np.mean([total.low <= 500 <= total.high for total in totals]) > 0.85


def test_the_range_narrows_until_all_tiles_give_the_exact_count(counted, crowd):
    heads = np.random.default_rng(1).uniform(0, SIZE, (300, 2))
    few, *totals = (
        Review(checked(Work(counted=counted), crowd, heads, tiles)).checked
        for tiles in (9, 16, 48, 64)
    )
    widths = [total.high - total.low for total in totals]
    assert few is None
    assert widths[0] > widths[1] > widths[2] == 0
    assert totals[-1].count == 300


def test_tiles_that_all_agree_with_the_model_still_leave_a_range():
    total = checked_total(1000, 128, [8] * 12, [8] * 12)
    assert total.low < 980 < 1020 < total.high


def test_a_check_follows_more_being_ignored_but_not_less(counted, crowd):
    heads = np.random.default_rng(1).uniform(0, SIZE, (300, 2))
    scene = {"image_size": list(SIZE), "ignore": [LEFT_HALF]}
    whole = checked(Work(counted=counted), crowd, heads, 64)
    later = Review(whole.model_copy(update={"scene": scene}))
    assert later.checked.count == pytest.approx((heads[:, 0] > 320).sum(), abs=3)
    half = checked(Work(counted=counted, scene=scene), crowd, heads[heads[:, 0] > 320], 64)
    assert Review(half).checked
    assert Review(half.model_copy(update={"scene": None})).checked is None


def test_dots_corrected_after_the_draw_do_not_move_the_checked_total(counted, crowd):
    work = checked(Work(counted=counted), crowd, np.array([[5.0, 5.0]]), 12)
    later = work.model_copy(update={"corrections": Corrections(added=[(9, 9)] * 20)})
    assert Review(later).checked == Review(work).checked
    records = (method_html(Review(one), crowd, "") for one in (work, later))
    assert [b"after the draw play no part" in record for record in records] == [False, True]


def test_skipped_tiles_and_damaged_maps_are_refused(counted, crowd):
    work = checked(Work(counted=counted), crowd, np.zeros((0, 2)), 12)
    with pytest.raises(WorkError, match="check them in order"):
        parse_work(work.as_file().replace(b'"heads":[]', b'"heads":null', 1))
    with pytest.raises(WorkError, match="damaged"):
        Review(parse_work(work.as_file().replace(b'"cells":"', b'"cells":"AAAA', 1)))


def test_a_work_file_of_version_1_gives_the_figures_that_it_gave():
    row = review_row(
        Review(parse_work(Path(__file__).with_name("version-1.work.json").read_bytes()))
    )
    figures = row["count"], row["zones"][0]["count"], row["checked_count"], row["checked_high"]
    assert figures == pytest.approx((11.29, 4.76, 64.33, 110.6), abs=0.01)
