"""Crossings, speeds and warnings against known paths, and what following people costs."""

import time

import numpy as np
from harness import Figure, main
from movement_clips import (
    bottleneck,
    jam,
    other_strips,
    pets,
    pets_on_its_floor,
    shaken,
    strips,
    true_crossings,
    two_way,
    ucsd,
    upright,
    with_lines,
)
from movement_peers import bytetrack_crossings, pedpy_crossings, pedpy_speeds
from movement_warnings import filling, near_limits, steady
from speed_streams import street_video

from crowdgauge import WatchOptions, watch
from crowdgauge.demo.pinhole import PinholeCamera, box, scene_for

# The most error in per cent, and the most as a share of the baseline's.
TARGETS = {
    pets: (8, 1),
    pets_on_its_floor: (8, None),
    ucsd: (15, 1),
    two_way: (15, 0.5),
    jam: (15, 0.5),
    strips: (15, 0.5),
    other_strips: (15, 0.5),
    bottleneck: (None, None),
}


def _watched(clip):
    return [seen.row for seen in watch(clip.video, WatchOptions(scene=clip.scene))]


def _crossings(rows):
    return np.array([(line["in"], line["out"]) for line in rows[-1]["lines"]])


def _speeds(rows):
    return np.array([(row["time_s"], row["zones"][0]["speed_m_s"]) for row in rows], float).T


def lines_and_speeds(bench):
    for make, (most, most_of_baseline) in TARGETS.items():
        clip = make(bench.data, bench.scratch)
        rows, truth = _watched(clip), true_crossings(clip)
        error = 100 * np.abs(_crossings(rows) - truth).sum() / truth.sum()
        yield Figure(f"{clip.name}: error, of {truth.sum()} crossings", error, "%", at_most=most)
        if most_of_baseline:
            baseline = 100 * np.abs(bytetrack_crossings(clip) - truth).sum() / truth.sum()
            yield Figure("the baseline's", baseline, "%")
            yield Figure("ours against it", error / baseline, "×", at_most=most_of_baseline)
        if clip.zone_m is not None:
            yield from _against_pedpy(clip, rows, make in (two_way, jam))


def _against_pedpy(clip, rows, everyone_passes_once):
    times, speeds = _speeds(rows)
    # A row's speed is that of the second before it.
    true_speeds = pedpy_speeds(clip, times - 0.5)
    known = np.isfinite(speeds + true_speeds)
    ours, theirs = speeds[known].mean(), true_speeds[known].mean()
    name = f"mean speed, against PedPy's {theirs:.3f} m/s"
    yield Figure(name, 100 * (ours / theirs - 1), "%", -10, 10)
    yield Figure("a second's speed is off by", np.abs(speeds - true_speeds)[known].mean(), "m/s")
    if everyone_passes_once:
        ours, theirs = _crossings(rows).sum(), pedpy_crossings(clip)
        yield Figure(
            f"flow, against PedPy's {theirs} people", 100 * (ours / theirs - 1), "%", -15, 15
        )


def shake(bench):
    clip = shaken(bench.data, bench.scratch)
    rows = _watched(clip)
    yield Figure("still crowd, shaking camera", np.nanmean(_speeds(rows)[1]), "m/s", at_most=0.05)
    share = 100 * _crossings(rows).sum(axis=1).max() / len(clip.paths)
    yield Figure("of it across the worst line, in a minute", share, "%", at_most=1)
    yield Figure("blind for", rows[-1]["lines"][0]["blind_s"], "s", at_most=0)


def cost(bench):
    """The street has no calibration, so it is given a likely one."""
    video, camera = street_video(bench, 720, 20), PinholeCamera(4, 15)
    scene = scene_for(camera, [{"name": "street", "polygon": box(-5, 6, 5, 25)}])
    moving = with_lines(scene, upright([640], 300, 720))
    plain = {key: value for key, value in scene.items() if key != "ground"}

    def cpu_ms(scene):
        seen = watch(video, WatchOptions(scene=scene))
        started = time.process_time()
        seconds = max(one.time_s for one in seen)
        return 1000 * (time.process_time() - started) / seconds

    without, with_both = np.min([(cpu_ms(plain), cpu_ms(moving)) for _ in range(3)], axis=0)
    yield Figure("720p at 25 fps, counted once a second: CPU a second", without, "ms")
    yield Figure("with a line and speeds", with_both, "ms")
    yield Figure("against without", with_both / without, "×", at_most=2)


if __name__ == "__main__":
    main(__doc__, [lines_and_speeds, shake, near_limits, filling, steady, cost])
