"""The few frames of a video that, together, show all that it shows."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO, NamedTuple, cast

import av
import cv2
import numpy as np

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.errors import VideoError
from crowdgauge.media.frames import Frame, recorded_frames
from crowdgauge.totals.geometry import (
    Size,
    at_full_size,
    cell_centres,
    fitted_size,
    inside,
    mapped,
    shrinking,
)
from crowdgauge.totals.matching import Grey, fitted_map

LONGEST_S = 300
_EVERY_S = 0.1
_TRACKED_PIXELS = 120_000
_LEAST_TRACKED, _LEAST_TRACKED_SHARE = 12, 0.3
_LEAST_OVERLAP, _MOST_MISSED, _MOST_ZOOM = 0.35, 0.03, 1.5
_BLANK_CONTRAST = 3
_JERK_FRAMES = 5
# No playlists, which would make FFmpeg open whatever they name.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,h264,hevc"


class KeyFrame(NamedTuple):
    time_s: float
    rgb: Rgb
    from_previous: Floats | None
    is_jerk: bool


@dataclass(frozen=True)
class _Followed:
    number: int
    size: Size
    pose: Floats
    """The map to it from the first frame of its shot."""
    sharpness: float


def key_frames(file: BinaryIO, name: str) -> Iterator[KeyFrame]:
    """Reads the video twice: once to follow the camera, and once for the chosen frames."""
    shots = _shots(file, name)
    if not shots:
        raise VideoError(f"{name}: every frame is blank")
    wanted: dict[int, tuple[Floats | None, bool]] = {}
    for shot in shots:
        chosen = [shot[place] for place in _chosen(shot)]
        is_jerk = len(shot) <= _JERK_FRAMES and shot is not shots[0] and shot is not shots[-1]
        steps = [None, *(b.pose @ np.linalg.inv(a.pose) for a, b in pairwise(chosen))]
        wanted |= {frame.number: (step, is_jerk) for frame, step in zip(chosen, steps, strict=True)}
    with closing(_frames(file, name)) as frames:
        for number, frame in enumerate(frames):
            if number in wanted and frame.load:
                yield KeyFrame(frame.time_s, frame.load(), *wanted[number])


def _frames(file: BinaryIO, name: str) -> Generator[Frame]:
    file.seek(0)
    try:
        container = av.open(file, "r", container_options={"format_whitelist": _FORMATS})
    except (av.FFmpegError, OSError):
        raise VideoError(f"{name}: not a photo or a video that can be read") from None
    too_long = VideoError(f"{name}: longer than {LONGEST_S // 60} minutes. Cut it to one sweep.")
    with container:
        if (container.duration or 0) / av.time_base > LONGEST_S:
            raise too_long
        for frame in recorded_frames(container, name, _EVERY_S):
            if frame.time_s > LONGEST_S:
                raise too_long
            yield frame


def _shots(file: BinaryIO, name: str) -> list[list[_Followed]]:
    """Runs of frames through which the camera's movement could be followed."""
    shots: list[list[_Followed]] = []
    before: Grey | None = None
    for number, frame in enumerate(_frames(file, name)):
        if frame.load is None or frame.is_damaged:
            continue
        rgb = frame.load()
        size = rgb.shape[1], rgb.shape[0]
        small = fitted_size(size, _TRACKED_PIXELS)
        grey = cv2.resize(
            cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), small, interpolation=cv2.INTER_AREA
        )
        if grey.std() < _BLANK_CONTRAST:
            continue
        sharpness = float(cv2.Laplacian(grey, cv2.CV_32F).std() / grey.std())
        grey = cast(Grey, cv2.equalizeHist(grey))
        step = _step(before, grey) if before is not None and shots[-1][-1].size == size else None
        if step is None:
            shots.append([_Followed(number, size, np.eye(3), sharpness)])
        else:
            to_small = shrinking(size, small)
            pose = at_full_size(step, to_small, to_small) @ shots[-1][-1].pose
            shots[-1].append(_Followed(number, size, pose, sharpness))
        before = grey
    return shots


def _step(before: Grey, after: Grey) -> Floats | None:
    spots = cv2.goodFeaturesToTrack(before, 150, 0.01, 12)
    if spots is None:
        return None
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, spots, spots.copy(), winSize=(15, 15), maxLevel=4
    )
    found = is_found.ravel().astype(bool)
    matrix, agree = fitted_map(spots[found, 0], moved[found, 0], 1.0)
    return matrix if agree.sum() >= max(_LEAST_TRACKED, _LEAST_TRACKED_SHARE * len(spots)) else None


def _chosen(shot: list[_Followed]) -> list[int]:
    """Splits the shot until neighbours overlap, and show nearly all of the frames between them."""
    size, poses = shot[0].size, np.array([frame.pose for frame in shot])
    spots, sharpness = cell_centres(size, 25, 25), np.array([frame.sharpness for frame in shot])
    chosen, spans = {0, len(shot) - 1}, [(0, len(shot) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first < 2:
            continue
        shown = []
        for end in (first, last):
            places, growth = mapped(poses[end] @ np.linalg.inv(poses[first : last + 1]), spots)
            shown.append(inside(places, size) & (growth > 1 / _MOST_ZOOM))
        from_first, from_last = (one.mean(axis=1) for one in shown)
        missed = 1 - (shown[0] | shown[1]).mean(axis=1)[1:-1]
        if max(from_first[-1], from_last[0]) < _LEAST_OVERLAP:
            # The next stride from the first: the sharpest frame that still overlaps it enough.
            reach = max(2, int(np.argmax(from_first < _LEAST_OVERLAP)))
            merit = -np.arange(1.0, last - first)
            is_far = from_first[1:reach] < from_first[reach - 1] + 0.12
            merit[: reach - 1] = np.where(is_far, sharpness[first + 1 : first + reach], -np.inf)
        elif missed.max() > _MOST_MISSED:
            merit = np.where(missed > 0.85 * missed.max(), sharpness[first + 1 : last], -np.inf)
        else:
            continue
        chosen.add(middle := first + 1 + int(np.argmax(merit)))
        spans += [(first, middle), (middle, last)]
    return sorted(chosen)
