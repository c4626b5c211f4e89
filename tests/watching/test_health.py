from contextlib import closing
from itertools import chain, islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crowdgauge import WatchOptions, watch
from crowdgauge.media.photos import read_rgb
from crowdgauge.watching.health.check import HealthCheck
from crowdgauge.watching.health.picture import inspect
from crowdgauge.watching.pictures import draw_observation
from crowdgauge.web.preview import photo_layers
from damaged_video import cut, encode, write_packets
from helpers import estimate_of, whole_frame_scene, write_video
from picture_faults import FAULTS, lower_part, night_vision, with_clock
from rendered_crowd import PinholeCamera, box, render, stand_crowd

ONLY_LIMITS = {"alerts": {"early_warning": False}}
LIMIT = whole_frame_scene((640, 360), limit_count=45) | ONLY_LIMITS


@pytest.fixture(scope="module")
def mall(data):
    return [read_rgb(path) for path in sorted((data / "mall/frames").iterdir())[::15]]


def filmed(tmp_path, frames, scene=LIMIT, rate=1, **encoder):
    """With the running clock that recorders draw."""
    frames = [with_clock(rgb, second) for second, rgb in enumerate(frames)]
    video = write_video(tmp_path / "v.mp4", frames, rate, **encoder)
    return list(watch(video, WatchOptions(scene=scene)))


def events(observations):
    return [alert.event for seen in observations for alert in seen.alerts]


def statuses(tmp_path, frames, has_scene=True, **scene):
    for index, rgb in enumerate(frames):
        Image.fromarray(rgb).save(tmp_path / f"frame{index}.jpg", quality=90)
    scene = {"image_size": frames[0].shape[1::-1]} | scene if has_scene else None
    return [seen.status for seen in watch(tmp_path, WatchOptions(scene=scene))]


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_clears_an_alert_and_a_thinning_then_does(tmp_path, milling, thinned, fault):
    faulty = [FAULTS[fault](rgb) for rgb in milling]
    seen = filmed(tmp_path, milling * 2 + faulty * 3 + thinned * 3, crf="23")
    assert (events(seen[:10]), events(seen[10:])) == (["raised"], ["cleared"])
    for one in seen[4:10]:
        if fault == "haze":
            assert one.row["count"] == pytest.approx(seen[0].row["count"], rel=0.3)
        else:
            assert (one.status, "count" in one.row) == ("no_picture", False)
            assert not any(zone.count is not None for zone in one.zones)


def test_no_fault_clears_a_real_crowds_alert(tmp_path, mall, counter):
    limit = 0.8 * min(counter.count(rgb).count for rgb in mall[:4])
    faulty = [fault(rgb) for fault in FAULTS.values() for rgb in mall[:4]]
    scene = whole_frame_scene((640, 480), limit_count=limit) | ONLY_LIMITS
    seen = filmed(tmp_path, mall[:4] + faulty, scene)
    assert events(seen) == ["raised"]


def test_no_fault_from_a_real_server_clears_an_alert(tmp_path, rtsp, milling, thinned):
    parts = [milling * 3, *([fault(rgb) for rgb in milling] * 2 for fault in FAULTS.values())]
    packets = encode([*chain(*parts), *milling * 3], rate=5, key_every=2)
    packets[-6::2] = map(cut, packets[-6::2])
    rtsp.play(write_packets(tmp_path / "faults.mkv", packets, rate=5))
    scene = LIMIT | {"alerts": {"hold_s": 0.2, "smoothing_s": 0, "early_warning": False}}
    with closing(watch(rtsp.url, WatchOptions(scene=scene, every_s=0.2))) as observations:
        raised = next(seen for seen in islice(observations, 500) if seen.alerts)
        during = [raised]
        while during[-1].time_s < raised.time_s + len(packets) / 5:
            during.append(next(observations))
        assert events(during) == ["raised"]
        assert "no_picture" in {seen.status for seen in during}
        rtsp.stop()
        # A busy machine may see only the key frames, so they must not all be the same picture.
        rtsp.play(write_video(tmp_path / "thinned.mp4", thinned * 3, rate=3, g="3"))
        last = next(s for number, s in enumerate(observations) if s.alerts or number == 150)
        assert events([last]) == ["cleared"], last.row


@pytest.mark.parametrize("light", [lambda rgb: rgb // 5, FAULTS["haze"]])
def test_a_dim_or_hazy_crowd_is_counted_and_can_thin_out(
    tmp_path, milling, thinned, light, counter
):
    seen = filmed(tmp_path, [light(rgb) for rgb in milling * 2 + thinned * 3], crf="10")
    assert {one.status for one in seen} == {"ok"}
    assert seen[0].row["count"] == pytest.approx(counter.count(milling[0]).count, rel=0.15)
    assert events(seen) == ["raised", "cleared"]


def test_only_the_zones_in_a_lost_part_are_unknown_and_the_rest_still_raise(tmp_path, milling):
    zones = {"far": box(0, 0, 640, 130), "near": box(0, 200, 640, 360)}
    zones = [{"name": name, "polygon": at, "limit_count": 15} for name, at in zones.items()]
    frames = [lower_part(rgb, from_share=0.5) for rgb in milling * 2]
    seen = filmed(tmp_path, frames, LIMIT | {"zones": zones})[-1]
    far, near = seen.row["zones"]
    assert (seen.status, far["count"] > 15, near["count"]) == ("no_picture", True, None)
    assert seen.row["standing_alerts"] == {"far": "limit"}


@pytest.mark.parametrize("tone", [2, 128, 255])
def test_a_cover_over_part_of_the_crowd_does_not_clear(tmp_path, milling, tone):
    covered = [np.hstack([np.full_like(rgb[:, :400], tone), rgb[:, 400:]]) for rgb in milling]
    seen = filmed(tmp_path, milling * 2 + covered * 3)
    assert (events(seen), seen[-1].unseen_zones) == (["raised"], ["all"])


def test_borders_are_no_fault_but_a_zone_in_the_dark_is_unknown(tmp_path, milling):
    frames = [np.pad(rgb, ((60, 60), (0, 0), (0, 0))) for rgb in milling]
    scene = whole_frame_scene((640, 480))
    scene["zones"].append({"name": "unlit", "polygon": box(320, 0, 640, 50)})
    seen = filmed(tmp_path, frames, scene)[-1]
    assert (seen.status, seen.unseen_zones) == ("ok", ["unlit"])
    assert draw_observation(seen, seen.rgb).getpixel((3, 3)) == (255, 92, 92)


@pytest.mark.parametrize(("clock_at", "crf"), [((10, 24), "35"), ((200, 150), "28")])
def test_a_frozen_picture_under_a_running_clock_never_clears(
    tmp_path, milling, camera, clock_at, crf
):
    some = render(camera, stand_crowd(20))
    frozen = [with_clock(some, second, clock_at) for second in range(12)]
    video = write_video(
        tmp_path / "v.mp4", milling * 2 + frozen + milling, rate=0.5, crf=crf, g="3"
    )
    seen = list(watch(video, WatchOptions(scene=LIMIT)))
    assert events(seen) == ["raised"]
    assert [one.status for one in seen[-4:]] == ["frozen", "frozen", "ok", "ok"]
    assert "count" not in seen[-3].row


def test_a_still_empty_floor_from_an_efficient_encoder_is_ok_and_clears(tmp_path, camera, milling):
    seen = filmed(tmp_path, milling * 2 + [render(camera, [])] * 14, rate=0.5, crf="33")
    assert {one.status for one in seen} == {"ok"}
    assert events(seen) == ["raised", "cleared"]


def test_people_on_a_poster_before_a_live_sensor_are_not_frozen(tmp_path, few):
    noise = np.random.default_rng(0).normal(0, 4, (4, 360, 640, 1))
    seen = filmed(tmp_path, (few + noise).clip(0, 255).astype(np.uint8), rate=0.125)
    assert {one.status for one in seen} == {"ok"}


def test_a_dark_or_covered_lens_is_no_picture_but_a_dim_scene_is_one(tmp_path, crowd):
    noise = np.random.default_rng(0).normal(30, 12, crowd.shape).clip(0, 255).astype(np.uint8)
    hand = cv2.GaussianBlur(crowd, (0, 0), 40)
    frames = [crowd, crowd * 0, with_clock(crowd * 0), noise, with_clock(hand), crowd // 6]
    assert statuses(tmp_path, frames) == ["ok", *["no_picture"] * 4, "ok"]


@pytest.mark.parametrize("has_scene", [True, False])
def test_a_real_camera_is_ok_as_people_move_and_moved_when_it_is(tmp_path, mall, has_scene):
    last = mall[-1]
    swayed, dusk = np.roll(last, 3, axis=1), last // 3
    panned, tilted = np.roll(last, 40, axis=1), np.roll(last, 20, axis=0)
    zoomed, elsewhere = cv2.resize(last[80:-80, 107:-107], (640, 480)), last[::-1].copy()
    sequence = [*mall, swayed, dusk, night_vision(last), panned, tilted, zoomed, elsewhere, last]
    expected = ["ok"] * (len(mall) + 3) + ["view_moved"] * 4 + ["ok"]
    assert statuses(tmp_path, [with_clock(frame) for frame in sequence], has_scene) == expected


def test_a_crowd_arriving_is_not_a_moved_view_but_a_turn_is(tmp_path, few, crowd):
    turned = render(PinholeCamera(size=(640, 360), turn_deg=12), stand_crowd(90))
    assert statuses(tmp_path, [few, crowd, turned]) == ["ok", "ok", "view_moved"]


def test_a_crowd_that_hides_the_background_is_not_a_moved_view(tmp_path, mall, data):
    packed = read_rgb(data / "ShanghaiTech/part_A_final/train_data/images/IMG_2.jpg")
    marching = [np.roll(cv2.resize(packed, (640, 480)), 14 * step, axis=1) for step in range(3)]
    assert statuses(tmp_path, mall[:3] + marching + mall[3:4]) == ["ok"] * 7


def test_a_camera_moved_before_the_start_differs_from_the_scenes_view(tmp_path, mall, crowd):
    assert statuses(tmp_path, mall[:3], view=photo_layers(mall[-1])["view"]) == ["ok"] * 3
    assert statuses(tmp_path, mall[:3], view=photo_layers(crowd)["view"]) == ["view_moved"] * 3


def test_a_pan_past_two_landmarks_is_noticed_and_with_no_scene_becomes_the_view(tmp_path):
    shading = np.add.outer(np.linspace(-15, 15, 360), np.linspace(125, 175, 640))
    wall = shading.astype(np.uint8)[..., None].repeat(3, axis=2)
    wall[250:] -= 40
    cv2.rectangle(wall, (200, 120), (250, 250), (60, 50, 40), -1)
    cv2.circle(wall, (420, 140), 18, (230, 230, 230), -1)
    frames = [with_clock(rgb) for rgb in [wall] * 3 + [np.roll(wall, 40, axis=1)] * 12]
    assert statuses(tmp_path, frames) == ["ok"] * 3 + ["view_moved"] * 12
    assert statuses(tmp_path, frames, False) == ["ok"] * 3 + ["view_moved"] * 10 + ["ok"] * 2


def test_a_lost_key_frame_leaves_no_gap_in_the_rows(tmp_path, milling):
    packets = encode(milling * 6, rate=1, key_every=4)
    packets[4] = cut(packets[4])
    seen = list(watch(write_packets(tmp_path / "v.mkv", packets, rate=1)))
    assert [one.time_s for one in seen] == list(range(12))
    assert [one.status for one in seen] == ["ok"] * 4 + ["no_picture"] * 4 + ["ok"] * 4


@given(st.integers(1, 1700), st.integers(1, 1700), st.integers(1, 40))
def test_a_picture_of_any_shape_is_judged(width, height, patches):
    tones = np.random.default_rng(patches).integers(0, 256, (patches, patches, 3), np.uint8)
    picture = inspect(cv2.resize(tones, (width, height), interpolation=cv2.INTER_NEAREST))
    assert 1 <= picture.headroom <= 2
    if not picture.fault:
        check, nobody = HealthCheck(None), estimate_of([], (8, 8))
        first, second = (check.judge(picture, nobody, time_s).status for time_s in (0, 60))
        assert first == second
