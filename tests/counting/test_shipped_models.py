"""What the shipped files promise. Accuracy is checked on validation and unseen photos only."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import crowdgauge
from crowdgauge.counting.model_file import SHIPPED_FOLDER, find_model, shipped_models
from crowdgauge.datasets.recognise import read_dataset


@pytest.fixture(scope="module", params=["fast", "accurate"])
def model(request):
    return crowdgauge.load(request.param)


@pytest.fixture(scope="module")
def validation(data):
    return read_dataset(data / "ShanghaiTech/part_B_final").split("val")[::10]


def test_the_three_models_ship_within_45_mb():
    assert shipped_models() == ["fast", "accurate", "deep-fusion"]
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 45e6


@pytest.mark.parametrize("name", shipped_models())
def test_weights_use_seven_bits_so_that_sums_cannot_saturate_without_vnni(name):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(find_model(name)).graph.initializer)
    peaks = [np.abs(tensor.astype(int)).max() for tensor in tensors if tensor.dtype == np.int8]
    # AVX2 adds two products of a byte and a weight in 16 bits.
    assert 0 < 2 * 255 * max(peaks) <= 32767


def test_real_streets_are_counted_within_a_tenth(model, validation):
    errors = [model.count(s.image_path).count - len(s.points_xy) for s in validation]
    assert np.abs(errors).sum() < 0.1 * sum(len(s.points_xy) for s in validation)


def test_an_enlarged_photo_counts_about_the_same(model, street_photo):
    image = Image.open(street_photo)
    plain, enlarged = model.count(image), model.count(image.resize((3072, 2304)))
    assert enlarged.count == pytest.approx(plain.count, rel=0.08)
    assert enlarged.scale < plain.scale / 2


def test_photos_joined_into_a_sheet_keep_their_detail(counter, validation):
    photos = [np.asarray(Image.open(sample.image_path)) for sample in validation]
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
    assert specks.high / specks.count - 1 > 2 * (sharp.high / sharp.count - 1)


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
