"""What movement is compared with: ByteTrack with supervision's LineZone, and PedPy."""

import numpy as np
from movement_clips import true_crossings

from crowdgauge import WatchOptions, load_scene, watch

# Sides of the box around each head point, in heads. The best for each clip is reported.
BOXES = (1, 2, 3)


def bytetrack_crossings(clip) -> np.ndarray:
    """Our own head points, at every frame."""
    frames = []
    for seen in watch(clip.video, WatchOptions(every_s=0)):
        estimate = seen.survey.estimate if seen.survey else None
        frames.append(_heads(estimate) if estimate else (np.zeros((0, 2)), np.zeros(0)))
    tries = [_tracked(clip, frames, heads) for heads in BOXES]
    return min(tries, key=lambda totals: np.abs(totals - true_crossings(clip)).sum())


def _heads(estimate):
    xy, sizes = estimate.points_xy, estimate.head_px
    columns, rows = (xy / (estimate.width, estimate.height) * sizes.shape[::-1]).astype(int).T
    return xy, sizes[rows, columns]


def _tracked(clip, frames, heads):
    import supervision as sv

    scene, zones = load_scene(clip.scene), []
    for line in scene.file.lines:
        start, end, inside = scene.at_heads([*line.points, line.inside])
        (along_x, along_y), (x, y) = end - start, inside - start
        ends = (start, end) if along_x * y - along_y * x < 0 else (end, start)
        zones.append(sv.LineZone(*(sv.Point(*at) for at in ends), [sv.Position.CENTER]))
    tracker = sv.ByteTrack(frame_rate=round(clip.fps))
    for xy, head_px in frames:
        reach = heads * head_px[:, None] / 2
        boxes = np.hstack([xy - reach, xy + reach])
        found = sv.Detections(boxes, confidence=np.ones(len(xy)), class_id=np.zeros(len(xy), int))
        tracked = tracker.update_with_detections(found)
        for zone in zones:
            zone.trigger(tracked)
    return np.array([(zone.in_count, zone.out_count) for zone in zones])


def _trajectories(clip):
    import pandas as pd
    import pedpy

    table = pd.DataFrame(clip.paths, columns=["frame", "id", "x", "y"])
    return pedpy.TrajectoryData(table.astype({"frame": int, "id": int}), clip.fps)


def pedpy_speeds(clip, times_s) -> np.ndarray:
    """The zone's mean speed over about a second, or NaN where it is empty."""
    import pedpy

    paths, border = _trajectories(clip), pedpy.SpeedCalculation.BORDER_SINGLE_SIDED
    step = int(clip.fps / 2)
    speeds = pedpy.compute_individual_speed(
        traj_data=paths, frame_step=step, speed_calculation=border
    )
    means = pedpy.compute_mean_speed_per_frame(
        traj_data=pedpy.TrajectoryData(paths.data.merge(speeds[["id", "frame"]]), clip.fps),
        individual_speed=speeds,
        measurement_area=pedpy.MeasurementArea(clip.zone_m),
    )
    means = means.set_index("frame")["speed"] if "frame" in means else means.squeeze()
    return means.replace(0, np.nan).reindex((times_s * clip.fps).astype(int)).to_numpy()


def pedpy_crossings(clip) -> int:
    """Over all lines. It counts each person once a line, whichever way they go."""
    import pedpy

    paths, lines = _trajectories(clip), (pedpy.MeasurementLine(line[:2]) for line in clip.lines)
    return sum(len(pedpy.compute_n_t(traj_data=paths, measurement_line=line)[1]) for line in lines)
