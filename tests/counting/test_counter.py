import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import crowdgauge
from crowdgauge.counting.model_file import find_model, shipped_models
from crowdgauge.counting.runtime import Network
from crowdgauge.counting.tiles import run_tiled
from crowdgauge.media.photos import read_rgb
from rendered_crowd import stand_crowd


def test_paths_bytes_images_and_arrays_count_alike(counter, photo, crowd):
    sources = (photo, str(photo), photo.read_bytes(), Image.open(photo), crowd, crowd / 255)
    assert len({counter.count(source).count for source in sources}) == 1


def test_the_rendered_crowd_is_counted_and_found(counter, camera, crowd):
    heads, estimate = camera.heads_in_view(stand_crowd(90)), counter.count(crowd)
    assert estimate.count == pytest.approx(len(heads), rel=0.25)
    assert estimate.low < estimate.count < estimate.high
    misses = np.linalg.norm(estimate.points_xy[:, None] - heads, axis=2).min(axis=1)
    assert np.median(misses) < 3


@given(st.integers(1, 640), st.integers(1, 360), st.sampled_from([None, None, 0.3, 1.0, 1.7]))
def test_any_size_gives_a_consistent_estimate(counter, crowd, width, height, scale):
    estimate = counter.count(crowd[:height, :width], scale)
    assert (estimate.width, estimate.height) == (width, height)
    assert estimate.density_map.dtype == np.float32
    assert estimate.density_map.min() >= 0
    assert estimate.density_map.sum() == pytest.approx(estimate.count, abs=1e-3)
    assert estimate.points_xy.shape == (round(estimate.count), 2)
    assert ((estimate.points_xy >= 0) & (estimate.points_xy <= (width, height))).all()


@pytest.mark.parametrize("shape", [(1, 1), (384, 512), (701, 1003), (3000, 4000)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_plain_picture_holds_nobody(counter, shape, level):
    assert counter.count(np.full((*shape, 3), level, np.uint8)).count < 0.1


@pytest.mark.parametrize("shape", [(1, 5000), (5000, 1), (3, 40_000), (40_000, 16)])
def test_a_sliver_that_is_all_edge_still_rounds_to_nobody(counter, shape):
    assert round(counter.count(np.zeros((*shape, 3), np.uint8)).count) == 0


@pytest.mark.parametrize("model", shipped_models())
def test_tiles_agree_with_the_whole_picture(street_photo, model):
    rgb, network = read_rgb(street_photo)[:512], Network(find_model(model))
    whole = network.run(rgb).density
    network.info = network.info.model_copy(update={"tile_px": 512 if model != "fast" else 256})
    tiled = run_tiled(network, rgb).density
    assert tiled.sum() == pytest.approx(whole.sum(), rel=0.01)
    assert np.abs(tiled - whole).sum() < 0.08 * whole.sum()


def test_threads_do_not_change_a_count(counter, crowd):
    one_core = crowdgauge.load(threads=1)
    with ThreadPoolExecutor(4) as pool:
        counts = [estimate.count for estimate in pool.map(one_core.count, [crowd] * 4)]
    assert counts == pytest.approx([counter.count(crowd).count] * 4, abs=1e-5)


def test_counting_needs_no_pytorch_and_reports_to_nobody(photo, tmp_path):
    program = (
        "import os, sys, crowdgauge; crowdgauge.load().count(sys.argv[1]);"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'torch' in sys.modules)"
    )
    home = tmp_path / "home"
    home.mkdir()
    environment = os.environ | {"HOME": str(home), "ORT_DISABLE_TELEMETRY": "0"}
    output = subprocess.check_output([sys.executable, "-c", program, photo], env=environment)
    assert output.split() == [b"1", b"False"]
    assert not list(home.iterdir()), "telemetry keeps a device id in the home folder"
