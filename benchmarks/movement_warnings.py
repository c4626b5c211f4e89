"""Whether warnings come in time, and stay away from a crowd that is well under its limit."""

import numpy as np
from harness import Figure
from movement_clips import SIZE, filmed, pets, ucsd

from crowdgauge import WatchOptions, watch
from crowdgauge.demo.pinhole import PinholeCamera, box
from crowdgauge.demo.renderer import Renderer
from helpers import whole_frame_scene

CAMERA = PinholeCamera(6, 28, SIZE)
FLOOR = np.array([(-4.5, 8), (4.5, 15)])
# The limit, the share of it at the start, and the seconds that it takes to be reached.
FILLS = [
    *((40, 0, 120), (60, 0.1, 100), (80, 0.2, 120), (50, 0.3, 150), (100, 0, 150)),
    *((60, 0.4, 180), (30, 0.2, 180), (80, 0.3, 240), (50, 0.5, 300), (70, 0.4, 420)),
]
LIMIT_SHARES = 0.8, 0.85, 0.9, 0.95  # of the most that were truly there
_CALM_S = 30


def near_limits(bench):
    """Each clip is short, so the seconds of several limits are pooled."""
    heads = np.loadtxt(bench.data / "mall/heads.csv", str, delimiter=",", skiprows=1, usecols=0)
    footage = [("Mall", bench.data / "mall/frames", 2, (640, 480), np.unique_counts(heads).counts)]
    for clip in (make(bench.data, bench.scratch) for make in (pets, ucsd)):
        people = np.bincount(clip.paths[:, 0].astype(int))
        footage.append((clip.name, clip.video, clip.fps, clip.scene["image_size"], people))
    for name, source, fps, size, people in footage:
        limits = sorted({round(share * people.max()) for share in LIMIT_SHARES})
        scene = whole_frame_scene(size)
        scene["zones"] = [scene["zones"][0] | {"name": str(n), "limit_count": n} for n in limits]
        rows = [seen.row for seen in watch(source, WatchOptions(scene=scene, fps=fps))]
        truth = people[[round(row["time_s"] * fps) for row in rows], None] / limits
        alerted = np.array([[str(n) in row["standing_alerts"] for n in limits] for row in rows])
        over, under = alerted[truth >= 1], alerted[truth < 0.7]
        name = f"{name}, limits {limits}: under an alert, of"
        yield Figure(f"{name} {len(over)} s at or over it", 100 * over.mean(), "%", at_least=85)
        yield Figure(f"{name} {len(under)} s under 70%", 100 * under.mean(), "%", at_most=10)


def _milling(people_by_second, rng):
    """Each second's places. Everyone strolls, and turns back at the edges of the floor."""
    low, span = FLOOR[0], FLOOR[1] - FLOOR[0]
    places = rng.random((max(people_by_second), 2)) * span
    velocities = np.zeros_like(places)
    for people in people_by_second:
        velocities = 0.8 * velocities + rng.normal(0, 0.2, places.shape)
        places += velocities
        yield low + np.abs((places[:people] + span) % (2 * span) - span)


def _warnings(bench, places, scene):
    video = filmed(bench.scratch / "milling.mp4", map(Renderer(CAMERA).frame, places), fps=1)
    seen = watch(video, WatchOptions(scene=scene))
    return [one.time_s for one in seen for alert in one.alerts if alert.event == "raised"]


def filling(bench):
    """People come at random moments, after half a minute of calm."""
    leads = []
    for seed, (limit, share, seconds) in enumerate(FILLS):
        rng, already = np.random.default_rng(seed), round(share * limit)
        arrivals = np.append(np.sort(rng.uniform(0, seconds, limit - already - 1)), seconds)
        people = already + np.searchsorted(arrivals, np.arange(-_CALM_S, seconds + 1), "right")
        scene = whole_frame_scene(SIZE, limit_count=limit)
        raised = _warnings(bench, _milling(people, rng), scene)
        leads.append(_CALM_S + seconds - raised[0] if raised else 0)
        yield Figure(f"{already} to {limit} people in {seconds} s: warned before", leads[-1], "s")
    yield Figure("runs of 10 warned a minute before", sum(s >= 60 for s in leads), at_least=9)


def steady(bench):
    """A zone over two thirds of the floor, so that people drift in and out: 30 on average."""
    places = _milling([45] * 3600, np.random.default_rng(0))
    zone = {"name": "zone", "polygon": CAMERA.pixels(box(-6, 7, 1.5, 16), 1.7).tolist()}
    scene = {"image_size": SIZE, "zones": [zone | {"limit_count": 60}]}
    yield Figure(
        "alerts in an hour at half the limit", len(_warnings(bench, places, scene)), at_most=0
    )
