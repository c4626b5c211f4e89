import csv
import io
import json
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from crowdgauge import Observation, WatchOptions, load_scene, watch
from crowdgauge.demo.pinhole import PinholeCamera, box, scene_for
from crowdgauge.demo.renderer import Renderer
from crowdgauge.errors import CrowdgaugeError, SceneError
from crowdgauge.media.frames import Frame
from crowdgauge.media.reel import StreamClock
from crowdgauge.scene.figures import LineFigures
from crowdgauge.watching.monitor import Monitor
from crowdgauge.watching.motion.flow import Flow
from crowdgauge.watching.motion.gates import SIDES, Gates
from crowdgauge.watching.motion.totals import Totals
from crowdgauge.watching.motion.walkers import Steps
from crowdgauge.watching.observation import AlertState
from helpers import estimate_of, run, write_json, write_video

CAMERA = PinholeCamera(6, 28, (480, 270), 45)
RENDERER = Renderer(CAMERA)
FPS = 5


def scene(zone=(), line=()):
    start, end, inside = CAMERA.pixels([(0, 6), (0, 13), (1, 9)]).tolist()
    gate = {"name": "gate", "points": [start, end], "inside": inside, **dict(line)}
    hall = {"name": "hall", "polygon": box(-3, 7, 3, 12), **dict(zone)}
    return scene_for(CAMERA, [hall], box(-3, 7, 3, 12)) | {"lines": [gate]}


def frames_of(places_at, seconds):
    return [RENDERER.frame(places_at(n / FPS)) for n in range(round(seconds * FPS) + 1)]


def rows_of(video, scene, **options):
    return [seen.row for seen in watch(video, WatchOptions(scene=scene, **options))]


def totals(row):
    return row["lines"][0]["in"], row["lines"][0]["out"]


@pytest.fixture(scope="module")
def streams():
    """At 0.8 m/s, four walk right across the gate and two left. The last crosses after 4 s."""
    starts = np.array([(-0.6, 8), (-1.4, 9), (-2.2, 8.2), (-3.3, 10.6), (1.2, 10), (2.4, 9.4)])
    velocities = np.array([(0.8, 0)] * 4 + [(-0.8, 0)] * 2)
    return frames_of(lambda time_s: starts + velocities * time_s, 4.8)


@pytest.fixture(scope="module")
def streams_video(tmp_path_factory, streams):
    return write_video(tmp_path_factory.mktemp("movement") / "streams.mp4", streams, FPS)


def test_two_streams_are_counted_and_measured_whatever_the_time_between_rows(streams_video):
    thresholds = {"warning_counterflow_pct": 15, "limit_speed_m_s": 2}
    rows = rows_of(streams_video, scene(thresholds))
    assert [row["time_s"] for row in rows] == [0, 1, 2, 3, 4, 4.8]
    assert (totals(rows[0]), totals(rows[-1]), rows[-1]["lines"][0]["blind_s"]) == (
        (0, 0),
        (4, 2),
        0,
    )
    assert (rows[0]["zones"][0]["speed_m_s"], "movement_error" in rows[0]) == (None, True)
    hall = rows[2]["zones"][0]
    assert hall["speed_m_s"] == pytest.approx(0.8, rel=0.1)
    assert hall["direction_deg"] == pytest.approx(90, abs=10)
    assert hall["counterflow_pct"] == pytest.approx(33, abs=15)
    assert (hall["pressure"], hall["over"]) == (None, "warning")
    assert [(a["measure"], a["event"]) for row in rows for a in row["alerts"]] == [
        ("counterflow_pct", "raised")
    ]
    rare = rows_of(streams_video, scene(thresholds), every_s=60)
    assert [row["lines"] for row in rare] == [rows[0]["lines"], rows[-1]["lines"]]


def test_a_camera_is_followed_between_its_rows(tmp_path, streams, rtsp):
    video = write_video(tmp_path / "loop.mp4", streams + streams[-2:0:-1], FPS, g="5")
    rtsp.play(video)
    with closing(watch(rtsp.url, WatchOptions(scene=scene(), every_s=2))) as observations:
        moving = (seen for seen in islice(observations, 30) if seen.arrows)
        seen = next(seen for seen in moving if seen.lines[0].people_in or seen.lines[0].people_out)
    assert seen.zones[0].speed_m_s > 0.2


def test_the_command_adds_lines_after_the_columns_of_old(tmp_path, streams_video):
    plain = scene()
    del plain["ground"]
    plain["lines"][0]["points"] = [[240, 0], [240, 270]]
    path = write_json(tmp_path / "scene.json", plain)
    text = run("watch", streams_video, "--scene", path, "--format", "csv").stdout
    *_, last = csv.DictReader(io.StringIO(text))
    assert list(last).index("zone.hall.over") < list(last).index("zone.hall.speed_m_s")
    assert (last["line.gate.in"], last["line.gate.out"]) == ("4", "2")
    assert (last["zone.hall.speed_m_s"], bool(last["zone.hall.direction_deg"])) == ("", True)


@pytest.mark.parametrize("repeats", [1, 10])
def test_with_too_few_frames_nothing_is_claimed_and_the_row_says_why(tmp_path, streams, repeats):
    frames = [streams[n // repeats * FPS] for n in range(2 * repeats + 1)]
    row = rows_of(write_video(tmp_path / "slow.mp4", frames, repeats), scene())[-1]
    assert (totals(row), row["zones"][0]["speed_m_s"]) == ((None, None), None)
    assert (row["lines"][0]["blind_s"], row["lines"][0]["blind"]) == (2, True)
    assert "too few frames" in row["movement_error"]


def test_a_dark_spell_is_blind_time_and_the_totals_hold(tmp_path, streams):
    frames = [rgb * (not 7 <= n <= 12) for n, rgb in enumerate(streams)]
    rows = rows_of(write_video(tmp_path / "dark.mp4", frames, FPS), scene())
    assert [row["lines"][0]["blind"] for row in rows] == [False, False, True, False, False, False]
    assert totals(rows[2]) == totals(rows[1])
    assert 1.2 <= rows[-1]["lines"][0]["blind_s"] <= 2.1
    assert totals(rows[-1]) > totals(rows[2])


@pytest.mark.parametrize("fills_the_picture", [False, True])
def test_a_still_crowd_under_a_shaking_camera_has_stopped(tmp_path, fills_the_picture):
    rng = np.random.default_rng(0)
    grid = np.mgrid[-7:7:0.6, 5:19:0.7] if fills_the_picture else np.mgrid[-2:2:0.5, 8:11:0.6]
    places = grid.reshape(2, -1).T
    still = RENDERER.frame(places + rng.uniform(-0.1, 0.1, places.shape))
    frames = [np.roll(still, rng.integers(-3, 4, 2), (0, 1)) for _ in range(3 * FPS + 1)]
    video = write_video(tmp_path / "shaken.mp4", frames, FPS)
    *_, row = rows_of(video, scene({"limit_stopped_per_m2": 0.3}))
    assert (totals(row), row["standing_alerts"]) == ((0, 0), {"hall": "limit"})
    assert row["zones"][0]["speed_m_s"] < 0.05
    assert (row["zones"][0]["direction_deg"], row["zones"][0]["pressure"]) == (None, None)


def test_someone_who_sways_on_the_line_counts_once_and_a_rate_can_alert(tmp_path):
    def place_at(time_s):
        return [(np.interp(time_s, range(8), [-0.8, 0.2, -0.2, 0.2, -0.2, 0.2, 0.9, 1.6]), 9)]

    # Then they pace up and down, for as long as a rate takes.
    swaying = frames_of(place_at, 7)
    video = write_video(
        tmp_path / "sway.mp4", swaying + (swaying[-2:-7:-1] + swaying[-5:]) * 8, FPS
    )
    *early, row = rows_of(video, scene(line={"limit_in_per_min": 2}))
    assert early[10]["lines"][0]["in_per_min"] is None
    assert (totals(row), row["standing_alerts"]) == ((1, 0), {"gate": "limit"})
    assert row["lines"][0]["in_per_min"] == pytest.approx(60 / 23, abs=0.01)


def test_a_restarted_cameras_wait_for_its_first_frame_is_blind_time(counter, streams):
    earlier = LineFigures("gate", 7, 2, blind_s=10)
    monitor = Monitor("a", counter, load_scene(scene()), AlertState(), totals=[earlier])
    seen = monitor.observe(monitor.look(Frame(3.0, lambda: streams[0])))
    assert (totals(seen.row), seen.lines[0].blind_s, seen.unseen_movement) == ((7, 2), 13, [])


@pytest.mark.parametrize(("jostling_m_s", "pressure"), [(0, 0), (0.1, 0.04), (0.2, 0.16)])
def test_pressure_is_density_times_the_variance_of_velocity(jostling_m_s, pressure):
    """Four people/m² drift together, and every other one is pushed to the left or to the right."""
    places = np.indices((9, 9)).reshape(2, -1).T / 2 + (-2, 7.5)
    m_s = np.outer((-1) ** np.arange(81), (jostling_m_s, 0)) + np.array([0, 0.3])
    start, end = (CAMERA.pixels(at, 1.7) for at in (places - m_s, places))
    steps = Steps(start, end, np.full(81, 12.0), np.ones(81), np.zeros(81), 1.0)
    floor = load_scene(scene())
    flow = Flow(floor, steps, floor.measure(estimate_of(end, CAMERA.size)), is_shaking=False)
    assert flow.zones["hall"].pressure == pytest.approx(pressure, rel=0.15, abs=1e-4)


def test_with_no_line_and_no_floor_no_frame_is_added(streams_video):
    plain = {key: value for key, value in scene().items() if key not in ("ground", "lines")}
    (row,) = rows_of(streams_video, plain, every_s=60)
    assert not {"lines", "movement_error"} & row.keys()


@pytest.mark.parametrize("seed", range(5))
def test_in_less_out_is_where_any_path_ends_and_walking_round_a_line_is_no_crossing(seed):
    rng = np.random.default_rng(seed)
    lines = [
        {"name": name, "points": [[500, top], [500, 1000]], "inside": [600, 500]}
        for name, top in (("long", -10_000), ("short", 990))
    ]
    gates = Gates(load_scene({"image_size": [1000, 1000], "lines": lines}))
    paths = np.array([500, 100]) + rng.normal(0, 8, (200, 50, 2)).cumsum(axis=0)
    paths[0, :, 0], paths[-1, :, 0] = rng.choice([400, 600], (2, 50))
    sides, crossed = np.zeros((50, 2), SIDES), np.zeros((2, 50, 2))
    for first in range(0, 199, 10):
        crossed += gates.cross(paths[first : first + 11], np.full(50, 10.0), sides)
    assert (crossed[0] - crossed[1])[:, 0].tolist() == ((paths[-1] - paths[0])[:, 0] / 200).tolist()
    assert not crossed[..., 1].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": [[5, 5], [5, 5]]}, "same place"),
        ({"points": [[0, 200], [90, 200]], "inside": [300, 200]}, "inside lies on the line"),
        ({"warning_in_per_min": 9, "limit_in_per_min": 5}, "is above"),
        ({"name": "hall"}, "another zone or line"),
    ],
)
def test_a_line_that_cannot_count_is_refused(change, message):
    with pytest.raises(SceneError, match=rf"lines\[0\].*{message}"):
        load_scene(scene(line=change))


@pytest.mark.parametrize(("stamp_step_s", "step_s"), [(0.1, 0.1), (0.04, None), (None, None)])
def test_a_cameras_own_times_are_used_only_if_they_keep_pace(stamp_step_s, step_s):
    arrivals, clock = np.arange(120) / 10 + np.tile([0, 0.06], 60), StreamClock()
    stamps = (stamp_step_s and n * stamp_step_s for n in range(120))
    steps = np.diff(list(map(clock.advance, stamps, arrivals)))[-10:]
    assert steps == pytest.approx(step_s or np.diff(arrivals)[-10:])


def counted(camera, people_in, people_out):
    line = LineFigures("door", people_in, people_out, occupancy="Hall")
    return Observation(camera, 0, "ok", lines=(line,))


def test_occupancy_sums_cameras_can_be_reset_and_outlives_a_restart(tmp_path):
    kept = Totals(tmp_path / "totals.json")
    for seen in counted("north", 10, 2), counted("south", 1, 4), counted("north", 12, 2):
        kept.add(seen)
    assert [(each.name, each.people) for each in kept.occupancies()] == [("Hall", 7)]
    assert kept.reset("Hall", 100).people == 100
    kept.close()

    kept = Totals(tmp_path / "totals.json")
    (door,) = kept.resume("north")
    assert (door.people_in, door.people_out, door.is_blind, door.blind_s > 0) == (12, 2, True, True)
    kept.add(counted("north", 12, 5))
    kept.retire("north")
    assert [(each.people, each.lines) for each in kept.occupancies()] == [
        (97, (("south", "door"),))
    ]


def test_totals_of_a_newer_release_are_left_as_they_are(tmp_path):
    path = write_json(tmp_path / "totals.json", {"version": 2})
    with pytest.raises(CrowdgaugeError, match=r"totals\.json.*Move it away"):
        Totals(path)
    assert json.loads(path.read_text()) == {"version": 2}
