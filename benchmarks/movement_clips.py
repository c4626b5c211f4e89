"""Video in which everyone's path is known: public footage, and crowds that are drawn or pasted."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.io import loadmat

from crowdgauge import load_scene
from crowdgauge.demo.pinhole import PinholeCamera, box, scene_for
from crowdgauge.demo.renderer import Renderer
from crowdgauge.media.photos import read_rgb

FPS = 10
SIZE = 640, 360
_SENSOR_NOISE = 2.0
_ENCODER = {"preset": "veryfast", "crf": "23"}


@dataclass(frozen=True)
class Clip:
    name: str
    video: Path
    fps: float
    scene: dict
    paths: np.ndarray
    """Rows of frame, person, x and y: metres if the scene has a floor, and otherwise pixels."""
    lines: np.ndarray
    """Each line's two ends and inside point, in the units of `paths`."""
    zone_m: np.ndarray | None = None


def with_lines(scene: dict, lines_px: Iterable[np.ndarray]) -> dict:
    drawn = [np.asarray(line, float).tolist() for line in lines_px]
    lines = [{"name": str(n), "points": ends, "inside": at} for n, (*ends, at) in enumerate(drawn)]
    return scene | {"lines": lines}


def upright(xs: Iterable[float], top: float, bottom: float, step: float = 1) -> np.ndarray:
    return np.array([[(x, top), (x, bottom), (x + step, (top + bottom) / 2)] for x in xs], float)


def filmed(path: Path, frames: Iterable[np.ndarray], fps: int = FPS) -> Path:
    """With a sensor's noise and a camera's compression."""
    rng, noise = np.random.default_rng(0), None
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", fps, _ENCODER)
        for rgb in frames:
            if noise is None:
                stream.height, stream.width = rgb.shape[:2]
                noise = rng.normal(0, _SENSOR_NOISE, (len(rgb) + 64, *rgb.shape[1:]))
                noise = noise.round().astype(np.int8)
            noisy = cv2.add(rgb, noise[rng.integers(64) :][: len(rgb)], dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    return path


def _table(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def _five_across(width: int, height: int) -> np.ndarray:
    return upright(width * np.arange(1, 6) / 6, 0, height)


def pets(data: Path, _: Path) -> Clip:
    """With no floor, so that lines lie at the heads: the middles of the body boxes' tops."""
    frame, person, left, top, width, *_ = _table(data / "motion/pets_s2l1.tracks.csv").T
    paths, lines = np.column_stack([frame, person, left + width / 2, top]), _five_across(768, 576)
    scene = with_lines({"image_size": [768, 576]}, lines)
    return Clip("PETS", data / "motion/pets_s2l1.mp4", 7, scene, paths, lines)


def pets_on_its_floor(data: Path, _: Path) -> Clip:
    scene = json.loads((data / "motion/pets_s2l1.scene.json").read_text())
    placed, lines = load_scene(scene), upright(768 * np.arange(1, 6) / 6, 170, 570)
    paths = _table(data / "motion/pets_s2l1.tracks.csv")[:, [0, 1, 6, 7]]
    video, lines_m = data / "motion/pets_s2l1.mp4", placed.camera.to_floor(lines)
    name = "PETS, on its floor"
    return Clip(name, video, 7, with_lines(scene, lines), paths, lines_m, placed.zones_m[0])


def ucsd(data: Path, _: Path) -> Clip:
    paths, lines = _table(data / "motion/ucsd.tracks.csv"), _five_across(238, 158)
    scene = with_lines({"image_size": [238, 158]}, lines)
    return Clip("UCSD", data / "motion/ucsd.mp4", 10, scene, paths, lines)


def _rendered(name, table, from_s, seconds, folder, camera, lines, zone) -> Clip:
    """`table` has rows of time, person, x and y."""
    times, rows = from_s + np.arange(seconds * FPS + 1) / FPS, []
    for person in np.unique(table[:, 1]):
        time_s, _, x, y = table[table[:, 1] == person].T
        frames = np.flatnonzero((times >= time_s[0]) & (times <= time_s[-1]))
        places = (np.interp(times[frames], time_s, axis) for axis in (x, y))
        rows.append(np.column_stack([frames, np.full(len(frames), person), *places]))
    paths, video = np.concatenate(rows), folder / f"{name}.mp4"
    if not video.exists():
        renderer, moments = Renderer(camera), (paths[paths[:, 0] == n] for n in range(len(times)))
        filmed(video, (renderer.frame(now[:, 2:], now[:, 1]) for now in moments))
    scene = scene_for(camera, [{"name": "zone", "polygon": zone}], box(-3, 7, 3, 13))
    scene = with_lines(scene, map(camera.pixels, lines))
    return Clip(name, video, FPS, scene, paths, lines, np.array(zone))


def two_way(data: Path, folder: Path) -> Clip:
    """Seen from the side, so that each stream passes behind the other."""
    table = _table(data / "motion/juelich/two_way.csv") + np.array([0, 0, 0.5, 7])
    camera, lines = PinholeCamera(6, 28, SIZE), upright(range(-2, 3), 6.5, 11.7)
    zone = box(-2, 7, 2, 11.2)
    return _rendered("two-way corridor", table, 40, 50, folder, camera, lines, zone)


def jam(data: Path, folder: Path) -> Clip:
    """Coming towards the camera, so that each hides the one behind."""
    table = _table(data / "motion/juelich/jam.csv") + np.array([0, 0, -1, 12])
    camera, lines = PinholeCamera(7, 26, SIZE, 50), upright(range(9, 14), -2, 2)[..., ::-1]
    return _rendered("jam", table, 35, 50, folder, camera, lines, box(-1.2, 9, 1.2, 14))


def bottleneck(data: Path, folder: Path) -> Clip:
    """Up to 7 people/m², who shuffle away from the camera through a gap."""
    table = _table(data / "motion/juelich/bottleneck.csv") * (1, 1, 1, -1) + (0, 0, 0, 11.5)
    camera = PinholeCamera(7, 32, SIZE, 50)
    lines = upright(np.arange(9.5, 12, 0.5), -3, 3)[..., ::-1]
    return _rendered("bottleneck", table, 0, 40, folder, camera, lines, box(-1.5, 8.5, 1.5, 11.5))


def packed_photo(data: Path, number: int) -> tuple[np.ndarray, np.ndarray]:
    """One of ShanghaiTech A's validation photos, and its heads."""
    folder = data / "ShanghaiTech/part_A_final/train_data"
    heads = loadmat(folder / f"ground_truth/GT_IMG_{number}.mat")["image_info"][0, 0][0, 0][0]
    return read_rgb(folder / f"images/IMG_{number}.jpg"), heads


def strips(data: Path, folder: Path, photos=(10, 20, 30), seconds=20) -> Clip:
    """Bands of real crowds that slide past each other, over an empty floor."""
    (width, height), band_px, px_per_s = SIZE, 104, (30, -45, 20)
    frames = np.repeat(Renderer(PinholeCamera(size=SIZE)).frame([])[None], seconds * FPS + 1, 0)
    rows = []
    for band, (number, speed) in enumerate(zip(photos, px_per_s, strict=True)):
        rgb, heads = packed_photo(data, number)
        top, at = int(np.clip(np.median(heads[:, 1]), 0, len(rgb) - band_px)), 24 + band * band_px
        x, y = heads[(heads[:, 1] >= top) & (heads[:, 1] < top + band_px)].T
        length, strip = rgb.shape[1], rgb[top : top + band_px]
        x, y = np.concatenate([x + lap * length for lap in range(-3, 4)]), np.tile(y - top + at, 7)
        for frame in range(len(frames)):
            shift = speed * frame / FPS
            slide = np.array([[1, 0, shift], [0, 1, 0]])
            slid = cv2.warpAffine(strip, slide, (width, band_px), borderMode=cv2.BORDER_WRAP)
            frames[frame, at : at + band_px] = slid
            people = 10**5 * band + np.arange(len(x))
            row = np.column_stack([np.full(len(x), frame), people, x + shift, y])
            rows.append(row[(row[:, 2] > 0) & (row[:, 2] < width)])
    video, lines = folder / f"strips-{photos[0]}.mp4", _five_across(width, height)
    if not video.exists():
        filmed(video, frames)
    scene = with_lines({"image_size": list(SIZE)}, lines)
    return Clip(
        f"sliding strips of photos {photos}", video, FPS, scene, np.concatenate(rows), lines
    )


def other_strips(data: Path, folder: Path) -> Clip:
    """No constant was chosen on these."""
    return strips(data, folder, photos=(45, 55, 65))


def shaken(data: Path, folder: Path, seconds=60) -> Clip:
    """Nobody moves. The camera sways by about 1% of its width, and twists a little."""
    camera, rng = PinholeCamera(6, 28, (SIZE[0] + 40, SIZE[1] + 40)), np.random.default_rng(0)
    grid = np.mgrid[-4:4:0.6, 7:14:0.6].reshape(2, -1).T
    places = grid + rng.uniform(-0.15, 0.15, grid.shape)
    times = np.arange(seconds * FPS + 1)[:, None, None] / FPS
    waves = np.sin(2 * np.pi * (times * rng.uniform(0.2, 3, (3, 4)) + rng.random((3, 4))))
    video, still = folder / "shaken.mp4", Renderer(camera).frame(places)

    def moved(x, y, turn):
        warp = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), turn / 8, 1)
        warp[:, 2] += 2 * x, 2 * y
        return cv2.warpAffine(still, warp, camera.size, borderMode=cv2.BORDER_REFLECT)

    if not video.exists():
        filmed(video, (moved(*sway) for sway in waves.sum(axis=2)))
    zone, lines = box(-3, 8, 3, 13), upright(np.arange(-2, 3) * 1.1, 6.5, 14.5)
    scene = scene_for(camera, [{"name": "zone", "polygon": zone}], box(-3, 7, 3, 13))
    scene = with_lines(scene, map(camera.pixels, lines))
    paths = np.column_stack([np.zeros(len(places)), np.arange(len(places)), places])
    return Clip("shaken", video, FPS, scene, paths, lines, np.array(zone))


def true_crossings(clip: Clip) -> np.ndarray:
    """In and out for each line. A step back within a hand's breadth of it is no crossing."""
    near = 0.1 if "ground" in clip.scene else clip.scene["image_size"][0] / 200
    paths = clip.paths[np.lexsort((clip.paths[:, 0], clip.paths[:, 1]))]
    totals = []
    for start, end, inside in clip.lines:
        along = (end - start) / np.linalg.norm(end - start)
        across = np.array([-along[1], along[0]])
        depth = (paths[:, 2:] - start) @ across * np.sign((inside - start) @ across)
        reach = (paths[:, 2:] - start) @ along / np.linalg.norm(end - start)
        is_clear = np.abs(depth) > near
        person, side, reach = paths[is_clear, 1], np.sign(depth[is_clear]), reach[is_clear]
        turns = np.diff(side) * (np.diff(person) == 0) * (reach[1:] >= 0) * (reach[1:] <= 1)
        totals.append([(turns > 0).sum(), (turns < 0).sum()])
    return np.array(totals)
