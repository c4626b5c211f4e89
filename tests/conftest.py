import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

import crowdgauge
from helpers import unavailable
from rendered_crowd import PinholeCamera, render, stand_crowd
from streams import RtspCamera, SnapshotCamera, WebhookReceiver

# Threads that spin while they wait for each other are ten times slower beside other tests.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CROWDGAUGE_DATA"):
        unavailable("needs the public data sets: point CROWDGAUGE_DATA at them")
    return Path(os.environ["CROWDGAUGE_DATA"]).resolve()


@pytest.fixture(scope="session")
def street_photo(data):
    return data / "ShanghaiTech/part_B_final/train_data/images/IMG_10.jpg"


@pytest.fixture(scope="session")
def counter():
    return crowdgauge.load()


@pytest.fixture(scope="session")
def camera():
    return PinholeCamera(size=(640, 360))


@pytest.fixture(scope="session")
def crowd(camera):
    return render(camera, stand_crowd(90))


@pytest.fixture(scope="session")
def few(camera):
    return render(camera, stand_crowd(8, seed=1))


@pytest.fixture(scope="session")
def milling(camera, crowd):
    """Frames of a crowd in which people change places."""
    return [crowd, render(camera, stand_crowd(90, seed=2), 2)]


@pytest.fixture(scope="session")
def thinned(camera, few):
    return [few, render(camera, stand_crowd(8, seed=3), 3)]


@pytest.fixture
def snapshots(tmp_path):
    with SnapshotCamera(tmp_path / "snapshots") as camera:
        yield camera


@pytest.fixture(scope="session", autouse=True)
def own_settings_folder(tmp_path_factory):
    """Where `serve` keeps its cameras, and `watch` its messages, unless they are told otherwise."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "settings"))
        yield


@pytest.fixture
def photo(tmp_path, crowd):
    Image.fromarray(crowd).save(tmp_path / "crowd.png")
    return tmp_path / "crowd.png"


@pytest.fixture
def rtsp(tmp_path):
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        unavailable("needs mediamtx and ffmpeg on PATH")
    with RtspCamera(tmp_path) as camera:
        yield camera


@pytest.fixture
def webhook():
    with WebhookReceiver() as receiver:
        yield receiver
