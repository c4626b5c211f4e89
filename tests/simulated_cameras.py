"""Cameras as people mount them, floor points as they mark them, and the slips that they make."""

from dataclasses import dataclass, replace

import numpy as np

from crowdgauge.scene.polygons import area
from rendered_crowd import HEAD_HEIGHT_M, PinholeCamera, box

TAPE_ERROR_M = 0.04
CLICK_ERROR_PX = 1.0
SLIPS = ("swapped", "×10", "÷10", "2 m out")


@dataclass(frozen=True)
class RealCamera:
    """A pinhole camera's picture, rolled, bent by Brown's model, cropped and squeezed."""

    pinhole: PinholeCamera
    roll_deg: float = 0
    barrel: float = 0
    """The share by which the corners are drawn in."""
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)
    squeeze: float = 1

    @property
    def size(self):
        kept = np.subtract(self.crop[2:], self.crop[:2]) * self.pinhole.size * (self.squeeze, 1)
        return [round(side) for side in kept]

    def pixels(self, floor_xy, above_m=0.0):
        middle = complex(*self.pinhole.size) / 2
        straight = self.pinhole.pixels(floor_xy, above_m) @ (1, 1j) - middle
        reach = abs(straight / middle) * (1 - self.barrel)
        if self.barrel:
            straight = np.where(reach < 1.2, straight * (1 - self.barrel * reach**2), np.nan)
        seen = middle + straight * np.exp(1j * np.radians(self.roll_deg))
        corner = np.multiply(self.crop[:2], self.pinhole.size)
        return (np.column_stack([seen.real, seen.imag]) - corner) * (self.squeeze, 1)

    def floor(self, pixels):
        middle = complex(*self.pinhole.size) / 2
        corner = np.multiply(self.crop[:2], self.pinhole.size)
        seen = (np.divide(pixels, (self.squeeze, 1)) + corner) @ (1, 1j) - middle
        straight = seen = seen * np.exp(-1j * np.radians(self.roll_deg))
        for _ in range(40 if self.barrel else 0):
            straight = seen / (1 - self.barrel * (abs(straight / middle) * (1 - self.barrel)) ** 2)
        straight = straight + middle
        return self.pinhole.floor(np.column_stack([straight.real, straight.imag]))

    def shows(self, floor_xy):
        pixels = self.pixels(floor_xy)
        return bool(((pixels > 0) & (pixels < self.size)).all())

    def spots(self, shares):
        """The floor at shares of the picture's width, and of the height that its near floor has."""
        far = self.pixels([(0, 6 * self.pinhole.height_m)])[0, 1]
        top = max(0, np.nan_to_num(far))
        return self.floor(
            np.multiply(shares, (self.size[0], self.size[1] - top)) + np.array([0, top])
        )


def any_camera(rng, kind="ordinary"):
    """3.5 to 25 m high, looking 15° to 90° down, through a lens of 40° to 90°."""
    height_m = float(np.exp(rng.uniform(np.log(3.5), np.log(25))))
    tilt_deg = min(90, np.exp(rng.uniform(np.log(15), np.log(100))))
    width_deg = rng.uniform(85, 105) if kind == "wide" else rng.uniform(40, 90)
    camera = RealCamera(
        PinholeCamera(height_m, tilt_deg, (1920, 1080), width_deg), rng.normal(0, 1.5)
    )
    if kind == "cropped":
        kept = rng.uniform(0.55, 0.9, 2)[[0, rng.integers(2)]]  # half keep their shape
        corner = rng.uniform(0, 1 - kept)
        return replace(camera, crop=(*corner, *(corner + kept)))
    if kind == "squeezed":
        return replace(camera, squeeze=rng.choice([0.5, 0.6875, 0.75, 0.84375, 4 / 3]))
    return replace(camera, barrel=0.15) if kind == "wide" else camera


def floor_points(rng, camera, count, rectangles=0.5):
    """Where the points are, and where the user's own axes put them."""
    spread = [*box(0.15, 0.88, 0.85, 0.15), (0.5, 0.6), (0.5, 0.12), (0.08, 0.5), (0.92, 0.5)]
    spots = camera.spots(np.add(spread[:count], rng.uniform(-0.07, 0.07, (count, 2))))
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
    if rng.random() < rectangles:
        turn = np.exp(1j * rng.choice([0, rng.uniform(-0.7, 0.7)]))
        middle, half = spots[:4].mean(axis=0), np.ptp(spots[:4], axis=0) / 2
        while True:
            corners = np.array(box(*-half, *half)) @ (1, 1j) / turn
            spots[:4] = middle + np.column_stack([corners.real, corners.imag])
            if camera.shows(spots[:4]):
                break
            half *= 0.95
        if count > 4:
            spots[4] = middle + rng.choice([0, 1]) * half * rng.uniform(-0.4, 0.4, 2)
    measured = (spots - spots[0]) @ (1, 1j) * turn
    return spots, np.column_stack([measured.real, measured.imag])


def measured_scene(rng, camera, count, rectangles=0.5, errors=1):
    """A scene with honest errors in its metres, clicks and height, and the points' true spots."""
    spots, metres = floor_points(rng, camera, count, rectangles)
    ground = {
        "pixels": (
            camera.pixels(spots) + errors * rng.normal(0, CLICK_ERROR_PX, spots.shape)
        ).tolist(),
        "metres": (metres + errors * rng.normal(0, TAPE_ERROR_M, spots.shape)).round(2).tolist(),
        "camera_height_m": camera.pinhole.height_m * rng.normal(1, 0.02),
    }
    return {"version": 1, "image_size": camera.size, "ground": ground}, spots


def with_slip(rng, scene, slip):
    """The scene with one point mistyped by half a metre or more, and that point's index."""
    while True:
        metres = np.array(scene["ground"]["metres"])
        index, axis = rng.integers(len(metres)), rng.integers(2)
        if slip == "swapped":
            metres[index] = metres[index, ::-1]
        elif slip == "2 m out":
            angle = rng.choice([rng.integers(4) * np.pi / 2, rng.uniform(0, 2 * np.pi)])
            metres[index] += 2 * np.cos(angle), 2 * np.sin(angle)
        else:
            metres[index, axis] *= 10 if slip == "×10" else 0.1
        if np.abs(metres - scene["ground"]["metres"]).max() >= 0.5:
            return scene | {"ground": scene["ground"] | {"metres": metres.tolist()}}, int(index)


def straight_marks(rng, camera, errors=1):
    """Five marks along each of four things that are straight, near the picture's edges."""
    ends = camera.spots(np.array(box(0.07, 0.93, 0.93, 0.07)))
    lines = []
    for start, end in zip(ends, np.roll(ends, -1, axis=0), strict=True):
        pixels = camera.pixels(np.linspace(start, end, 200))
        pixels = pixels[((pixels > 0) & (pixels < camera.size)).all(axis=1)]
        marks = pixels[np.linspace(0, len(pixels) - 1, 5).astype(int)]
        lines.append((marks + errors * rng.normal(0, CLICK_ERROR_PX, marks.shape)).tolist())
    return lines


def quarters(corners):
    """Four zones that share out a quadrilateral."""
    middle, sides = corners.mean(axis=0), (corners + np.roll(corners, -1, axis=0)) / 2
    return [np.array([corners[n], sides[n], middle, sides[n - 1]]) for n in range(4)]


def density_error(camera, calibrated, zones_m):
    """The largest share by which an even crowd is misjudged, over each zone's part in view."""
    errors = [0]
    for zone in zones_m:
        cells = np.array([cell for part in quarters(zone) for cell in quarters(part)])
        heads = camera.pixels(cells, HEAD_HEIGHT_M).reshape(cells.shape)
        is_seen = ((heads >= 0) & (heads <= camera.size)).all(axis=(1, 2))
        if is_seen.any():
            found = calibrated.to_feet(heads[is_seen])
            errors.append(abs(sum(map(area, cells[is_seen])) / sum(map(area, found)) - 1))
    return float(np.nan_to_num(errors, nan=np.inf).max())
