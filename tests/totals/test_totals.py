import csv
import json

import cv2
import numpy as np
import pytest
from PIL import Image

import crowdgauge
from crowdgauge import CrowdgaugeError, TotalError
from crowdgauge.media.photos import read_rgb
from crowdgauge.totals.joining import join
from crowdgauge.totals.ownership import owned_parts
from crowdgauge.totals.views import views_of
from helpers import run, run_json, write_video
from sweeps import pan, shot, turned

THIRDS = (0, 0, 0.46, 1), (0.27, 0, 0.73, 1), (0.54, 0, 1, 1)


@pytest.fixture(scope="module")
def photos(data):
    """Two crowds, small enough to be quick."""
    folder = data / "ShanghaiTech/part_A_final/train_data/images"
    return [read_rgb(folder / f"IMG_{number}.jpg")[:320, :640] for number in (10, 60)]


def owned_by(sources):
    joined = join(views_of(sources))
    return joined.views, owned_parts(joined)


def is_owned(owned, x, y):
    """`x` and `y` are in shares of the picture's sides."""
    rows, columns = (
        np.clip(at * n, 0, n - 1).astype(int) for at, n in zip((y, x), owned.shape, strict=True)
    )
    return (np.abs(x - 0.5) < 0.5) * (np.abs(y - 0.5) < 0.5) * owned[rows, columns]


@pytest.mark.parametrize("seed", range(3))
def test_every_place_that_is_shown_belongs_to_exactly_one_picture(photos, seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 0.35, (4, 2))
    boxes = np.hstack([starts, starts + rng.uniform(0.55, 0.65, (4, 2))])
    shots = [shot(photos[0], box, rng.uniform(0.7, 1.6), rng.uniform(0.4, 1.4)) for box in boxes]
    shots[0] = np.rot90(shots[0])
    _, owned = owned_by([*shots, shots[1]])
    owned[0], places = np.rot90(owned[0], -1), rng.random((20_000, 2))
    owners = shown = 0
    for box, part in zip([*boxes, boxes[1]], owned, strict=True):
        x, y = ((places - box[:2]) / (box[2:] - box[:2])).T
        owners, shown = owners + is_owned(part, x, y), shown + is_owned(part + 1, x, y)
    assert (owners == (shown > 0)).mean() > 0.98
    assert owners.sum() == pytest.approx((shown > 0).sum(), rel=0.005)


def test_a_camera_that_turns_past_a_full_circle_counts_each_direction_once(photos, tmp_path):
    wall, field = np.hstack([*photos, photos[0][::-1]]), np.tan(np.radians(30))
    frames = [turned(wall, degrees, size=(320, 180)) for degrees in range(0, 430, 5)]
    views, owned = owned_by([write_video(tmp_path / "round.mp4", frames)])
    owners = 0
    for view, part in zip(views, owned, strict=True):
        angles = np.radians(np.arange(0, 360, 0.1) - 50 * view.time_s)
        x = 0.5 + np.tan(angles) / field / 2
        owners += (np.cos(angles) > 0) * is_owned(part, x, np.full_like(x, 0.5))
    assert len(views) < 20
    assert (owners == 1).mean() > 0.98


def test_the_best_view_is_the_closer_the_sharper_and_the_better_lit(photos):
    rgb = photos[0]
    for worse in (cv2.GaussianBlur(rgb, (0, 0), 1.5), rgb // 4, shot(rgb, (0, 0, 1, 1), 1, 3.0)):
        assert owned_by([worse, rgb])[1][1].mean() > 0.95
    wide, close_up = shot(rgb, (0, 0, 1, 1), 0.5), shot(rgb, (0.3, 0.2, 0.7, 0.8))
    assert owned_by([wide, close_up])[1][1].mean() > 0.85


def test_crops_and_a_pan_give_the_whole_photo_s_count(photos, counter, tmp_path):
    rgb, whole = photos[0], counter.count(photos[0])
    crops = [
        shot(rgb, box, *how)
        for box, how in zip(THIRDS, ((1, 1), (1.3, 0.7), (1, 1.2)), strict=True)
    ]
    there_and_back = np.interp(range(30), (0, 8, 24, 29), (0.5, 0, 1, 0.7))
    frames = [np.zeros_like(pan(rgb, 0.4, [0])[0]), *pan(rgb, 0.4, there_and_back)]
    frames[18:20] = [cv2.blur(frame, (60, 1)) for frame in frames[18:20]]  # a jerk
    for sources in (crops, write_video(tmp_path / "pan.mp4", frames)):
        found = crowdgauge.total(sources, counter)
        assert found.count == pytest.approx(whole.count, rel=0.1)
        assert found.count == pytest.approx(sum(part.count for part in found.parts))
        assert not found.poor_joins
        assert found.low < found.count < found.high
        width, height = found.map_size
        assert width / height == pytest.approx(2, rel=0.02)
    alone = crowdgauge.total(rgb, counter)
    assert (alone.count, alone.low, alone.high) == pytest.approx(
        (whole.count, whole.low, whole.high)
    )


def test_a_logo_on_two_photos_does_not_join_them(photos, counter):
    stamped = [photo.copy() for photo in photos]
    for photo in stamped:
        photo[220:, 380:] = photos[0][:100, :260][::-1]
    with pytest.raises(TotalError) as caught:
        crowdgauge.total(stamped, counter)
    assert caught.value.not_joined == ("picture 2",)


def test_two_stands_that_look_alike_are_not_taken_for_one(photos):
    wall = np.hstack([photos[0][:, :320], photos[1][:, :200], photos[0][:, :320]])
    wall[200:, 520:] = photos[1][200:, 320:]
    boxes = (0, 0, 0.38, 1), (0.62, 0, 1, 1), (0.25, 0, 0.55, 1), (0.45, 0, 0.75, 1)
    _, owned = owned_by([shot(wall, box) for box in boxes])
    widths = [part.mean() * (box[2] - box[0]) for part, box in zip(owned, boxes, strict=True)]
    assert sum(widths) == pytest.approx(1, abs=0.02)


def test_a_crowd_that_changed_between_photos_is_flagged(photos, counter):
    later = photos[0].copy()
    later[150:] = photos[1][150:]
    found = crowdgauge.total([shot(photos[0], THIRDS[0]), shot(later, THIRDS[1])], counter)
    assert found.row["poor_joins"] == [[1, 2]]
    assert "#1 and #2 line up poorly" in found.table_lines[0]


def test_a_cut_in_a_video_is_named_by_its_time(photos, counter, tmp_path):
    first, second = (pan(rgb, 0.4, np.linspace(0, 1, 12)) for rgb in photos)
    with pytest.raises(TotalError, match=r"cut\.mp4 at 1\.2 s.* not join .*unbroken"):
        crowdgauge.total(write_video(tmp_path / "cut.mp4", first + second[:2]), counter)


def test_what_cannot_be_read_or_is_too_much_is_refused_by_name(photos, counter, tmp_path):
    video = write_video(tmp_path / "long.mp4", photos, times_ms=[0, 400_000])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile long.mp4\n")
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "empty").mkdir()
    for source, cause in {
        video: "longer than 5 minutes",
        tmp_path / "list.mp4": "not a photo or a video",
        tmp_path / "cut.jpg": "",
        tmp_path / "absent.mp4": "No such file",
        tmp_path / "empty": "holds no photos",
    }.items():
        with pytest.raises(CrowdgaugeError, match=f"(?i){source.name}: .*{cause}"):
            crowdgauge.total([photos[0], source], counter)
    with pytest.raises(TotalError, match="at most 100"):
        crowdgauge.total(photos * 51, counter)


def test_the_command_gives_one_row_or_names_what_does_not_join(photos, tmp_path):
    for number, box in enumerate(THIRDS):
        Image.fromarray(shot(photos[0], box)).save(tmp_path / f"{number}.png")
    (row,) = run_json("total", tmp_path, "--out", tmp_path)
    assert row["low"] < row["count"] < row["high"]
    assert [part["source"][-5:] for part in row["pictures"]] == ["0.png", "1.png", "2.png"]
    assert json.loads((tmp_path / "total.json").read_text()) == row
    assert Image.open(tmp_path / "total.heatmap.jpg").width >= 640
    Image.fromarray(photos[1]).save(tmp_path / "0-elsewhere.png")
    result = run("total", tmp_path, "--format", "csv", status=1)
    (row,) = csv.DictReader(result.stdout.splitlines())
    assert row["count"] == ""
    assert row["error"].startswith(f"{tmp_path}/0-elsewhere.png does not join")
    assert row["error"] in result.stderr
