import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import crowdgauge
from crowdgauge import Survey
from crowdgauge.reporting.heat import heat_values
from crowdgauge.reporting.marks import LEVEL_COLOURS
from crowdgauge.reporting.overlay import draw_layers, draw_overlay
from crowdgauge.reporting.printing.statement import rounded_figures
from helpers import estimate_of, run, whole_frame_scene


def test_a_huge_dense_photo_keeps_its_size_its_dots_apart_and_its_heat_unsaturated():
    size = 5120, 400
    heads = np.mgrid[4:5120:9, 4:400:9].reshape(2, -1).T.astype(float)
    survey = Survey(estimate_of(heads, size, cell_px=4))
    picture, _ = draw_layers(np.zeros((400, 5120, 3), np.uint8), survey, None, heads, heat=False)
    assert picture.size == size
    assert ndimage.label(np.asarray(picture)[..., 0] > 128)[1] == len(heads)
    values, scale = heat_values(survey)
    assert scale.position(values).max() < 255


def test_labels_stay_apart_and_inside_and_a_warning_is_not_a_limits_colour():
    corner = [[600, 0], [640, 0], [640, 20], [600, 20]]
    zones = [{"name": f"{n} " + "long " * 19, "polygon": corner} for n in range(3)]
    scene = crowdgauge.load_scene({"image_size": [640, 360], "zones": zones})
    survey, black = scene.measure(estimate_of([], (640, 360))), np.zeros((360, 640, 3), np.uint8)
    overlay = np.asarray(draw_overlay(black, survey, scene, alarm="A: LIMIT; " * 30, warning="B"))
    assert overlay.shape == np.shape(draw_overlay(black, None)), "a video's frames are one size"
    bands = {tuple(colour) for colour in overlay[:100, 1].tolist()}
    assert {LEVEL_COLOURS["limit"], LEVEL_COLOURS["warning"]} <= bands
    plates = ndimage.find_objects(ndimage.label((overlay[:360] == 255).all(axis=2))[0])
    wide = [columns for _, columns in plates if columns.stop - columns.start > 200]
    assert len(wide) == 3
    assert all(columns.stop <= 640 for columns in wide)


@given(st.floats(0, 1e6), st.floats(0, 1), st.floats(0, 1e6))
def test_a_printed_range_is_rounded_outwards_and_only_a_little(count, share_below, above):
    low, high = count * (1 - share_below), count + above
    printed, least, most = rounded_figures(count, low, high)
    assert least <= printed <= most
    assert (least <= low + 1e-6, most >= high - 1e-6) == (True, True)
    assert most - least <= 1.25 * (high - low) + 2


def test_a_print_is_repeated_from_its_work_file_and_for_that_photo_only(photo, few, tmp_path):
    scene = whole_frame_scene((640, 360), name="<i>Süd</i>")
    first = crowdgauge.print_count(photo, tmp_path, scene=scene, show="heat", credit="Żak Ωμ Ёж")
    (row,) = crowdgauge.count_photos(tmp_path, crowdgauge.CountOptions(scene=scene))
    assert first.row == row | {"source": photo.name}
    assert Image.open(first.picture).width == 640
    assert "&lt;i&gt;Süd" in first.record.read_text("utf-8")
    assert "not checked by sampling" in first.record.read_text("utf-8")
    assert json.loads(first.work.read_text("utf-8"))["version"] == 1

    again = crowdgauge.print_count(photo, tmp_path, work=first.work)
    assert (again.row, again.work.name) == (first.row, "crowd-2.work.json")
    assert again.work.read_bytes() == first.work.read_bytes()
    with pytest.raises(crowdgauge.CrowdgaugeError, match="brings its own model and scene"):
        crowdgauge.print_count(photo, tmp_path, work=first.work, scene=scene)
    with pytest.raises(crowdgauge.CrowdgaugeError, match="font has no 新华社"):
        crowdgauge.print_count(photo, tmp_path, work=first.work, credit="Photo: 新华社")
    Image.fromarray(few).save(photo)
    refused = run("print", photo, "--work", first.work, "--out", tmp_path, status=1)
    assert "crowd.png: the work was done on another photo" in refused.stderr
