"""What the shipped files promise. Accuracy is checked only on pictures that they never saw."""

import json

import av
import numpy as np
import onnx
import pytest
from PIL import Image

import crowdgauge
from crowdgauge.counting.model_file import SHIPPED_FOLDER, find_model, shipped_models
from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.evaluation.hardships import HARDSHIPS
from crowdgauge.media.photos import read_rgb


@pytest.fixture(scope="module", params=["fast", "accurate"])
def model(request):
    return crowdgauge.load(request.param)


@pytest.fixture(scope="module")
def mall(data):
    return [
        (read_rgb(s.image_path), s.points_xy) for s in read_dataset(data / "mall").samples[::15]
    ]


def error_share(model, frames, hardship="clean"):
    errors = [model.count(HARDSHIPS[hardship](*frame)[0]).count - len(frame[1]) for frame in frames]
    return np.abs(errors).sum() / sum(len(heads) for _, heads in frames)


def reach_above(figures):
    return figures.high / figures.count - 1


def test_the_three_models_ship_within_60_mb():
    assert shipped_models() == ["fast", "accurate", "deep-fusion"]
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 60e6


@pytest.mark.parametrize("name", shipped_models())
def test_weights_use_seven_bits_so_that_sums_cannot_saturate_without_vnni(name):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(find_model(name)).graph.initializer)
    peaks = [np.abs(tensor.astype(int)).max() for tensor in tensors if tensor.dtype == np.int8]
    # AVX2 adds two products of a byte and a weight in 16 bits.
    assert 0 < 2 * 255 * max(peaks) <= 32767


def test_an_unseen_camera_is_counted_within_an_eighth(model, mall):
    assert error_share(model, mall) < 0.125


@pytest.mark.parametrize("hardship", ["dark", "half dark", "hazy"])
def test_bad_light_does_not_empty_the_picture(model, mall, hardship):
    assert error_share(model, mall[::2], hardship) < 0.25


def test_a_streak_widens_the_range_upwards_and_is_named(model, mall):
    rgb, heads = mall[0]
    sharp, streaked = (model.count(HARDSHIPS[k](rgb, heads)[0]) for k in ("clean", "15 px streak"))
    assert streaked.low <= len(heads) <= streaked.high
    assert reach_above(streaked) > 1.3 * reach_above(sharp)
    assert "blur" in streaked.doubts
    assert "blur" not in sharp.doubts


def test_a_zone_gets_a_range_of_its_own(counter, mall):
    rgb, heads = mall[0]
    blurred = HARDSHIPS["15 px streak"](rgb, heads)[0]
    zones = [
        {"name": name, "polygon": [[x, 0], [x + 640, 0], [x + 640, 480], [x, 480]]}
        for name, x in (("sharp", 0), ("blurred", 640))
    ]
    scene = {"image_size": [1280, 480], "zones": zones}
    estimate = counter.count(np.hstack([rgb, blurred]), scale=1)
    left, right = crowdgauge.load_scene(scene).measure(estimate).zones
    assert reach_above(right) > 1.3 * reach_above(left)
    without = crowdgauge.load_scene(scene | {"ignore": [zones[1]["polygon"]]}).measure(estimate)
    assert without.estimate.high == pytest.approx(left.high, rel=0.02)


def test_a_small_picture_of_small_people_is_looked_at_closely(counter, data):
    with av.open(data / "motion/ucsd.mp4") as video:
        estimate = counter.count(next(video.decode(video=0)).to_ndarray(format="rgb24"))
    tracks = (data / "motion/ucsd.tracks.csv").read_text().splitlines()
    assert estimate.scale > 2
    assert estimate.count == pytest.approx(sum(line.startswith("0,") for line in tracks), rel=0.35)


def test_people_too_small_for_the_first_look_are_found(counter, mall):
    rgb, heads = mall[0]
    wide_view = np.full((2400, 3200, 3), 128, np.uint8)
    wide_view[960:1440, 1280:1920] = rgb
    assert counter.count(wide_view).count == pytest.approx(len(heads), rel=0.35)


def test_a_dense_grey_crowd_is_not_taken_for_a_texture(model, data):
    densest = max(read_dataset(data / "UCF_CC_50").samples, key=lambda s: len(s.points_xy))
    estimate = model.count(densest.image_path)
    assert estimate.count > 0.6 * len(densest.points_xy)
    # The range is fitted to this photo among others, which can put its edge right on the truth.
    assert estimate.high > 0.95 * len(densest.points_xy)


def test_an_enlarged_photo_counts_about_the_same(model, street_photo):
    image = Image.open(street_photo)
    plain, enlarged = model.count(image), model.count(image.resize((3072, 2304)))
    assert enlarged.count == pytest.approx(plain.count, rel=0.08)
    assert enlarged.scale < plain.scale / 2


def test_photos_joined_into_a_sheet_keep_their_detail(counter, data):
    streets = read_dataset(data / "ShanghaiTech/part_B_final").split("val")[::10]
    photos = [read_rgb(sample.image_path) for sample in streets]
    sheet = np.vstack([np.hstack(photos[:4]), np.hstack(photos[4:])])
    expected = sum(counter.count(photo).count for photo in photos)
    assert counter.count(sheet).count == pytest.approx(expected, rel=0.08)


def test_photos_of_nobody_count_as_nearly_nobody(model, data):
    counts = [model.count(photo).count for photo in (data / "no_people").glob("*.jpg")]
    assert np.mean(counts) <= 1.5
    assert max(counts) <= 10


def test_a_crowd_of_specks_is_flagged_and_gets_a_far_wider_range(model, data):
    image = Image.open(data / "ShanghaiTech/part_A_final/train_data/images/IMG_10.jpg")
    sharp, specks = model.count(image), model.count(image.reduce(5))
    assert not sharp.heads_too_small
    assert specks.heads_too_small
    assert reach_above(specks) > 2 * reach_above(sharp)


def test_the_papers_model_counts_at_the_photos_own_scale_and_size(crowd):
    estimate = crowdgauge.load("deep-fusion").count(crowd)
    assert estimate.scale == 1
    assert estimate.density_map.shape == crowd.shape[:2]


def test_files_that_are_not_models_are_named(tmp_path, photo):
    model = onnx.load(find_model("fast"))
    onnx.helper.set_model_props(model, {"crowdgauge": json.dumps({"version": 99})})
    onnx.save(model, tmp_path / "newer.onnx")
    onnx.helper.set_model_props(model, {})
    onnx.save(model, tmp_path / "foreign.onnx")
    causes = {
        "newer.onnx": "newer",
        "foreign.onnx": "not one made",
        photo.name: "not an ONNX",
        "none": "no such model",
    }
    for name, cause in causes.items():
        with pytest.raises(crowdgauge.CrowdgaugeError, match=f"{name}: .*{cause}"):
            crowdgauge.load(tmp_path / name)


def test_specks_in_deep_shadow_raise_the_range_and_not_the_count(counter, data):
    image = Image.open(data / "ShanghaiTech/part_A_final/train_data/images/IMG_10.jpg")
    specks = np.asarray(image.convert("RGB").reduce(5))
    height = len(specks)
    beside_a_lamp = np.hstack([specks // 12, np.zeros_like(specks), np.full((height, 16, 3), 255)])
    lit, dark = counter.count(specks), counter.count(beside_a_lamp.astype(np.uint8))
    assert dark.count < 0.8 * lit.count < dark.high
