"""A scene, ready to turn estimates into zone figures."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdgauge.arrays import Grid
from crowdgauge.counting.estimate import Estimate
from crowdgauge.errors import SceneError
from crowdgauge.scene.camera import Camera
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.floor import FloorGrid, FloorMap
from crowdgauge.scene.placed_zone import PlacedZone, spots_in, zone_figures
from crowdgauge.scene.polygons import Coordinates, PolygonSums, area, covered_cells
from crowdgauge.scene.scene_file import SceneFile
from crowdgauge.schema import parse_json, read_settings

if TYPE_CHECKING:
    from crowdgauge.scene.calibration import Calibration

_ASPECT_TOLERANCE = 0.01
_IGNORED_CELLS = (1024, 1024)


class Scene:
    def __init__(self, file: SceneFile, name: str = "scene") -> None:
        self.file, self.name = file, name
        self.sha256 = hashlib.sha256(
            file.model_dump_json(exclude_defaults=True).encode()
        ).hexdigest()
        self._ignored = [np.array(polygon) for polygon in file.ignore]
        self.kept_cells = lru_cache(8)(self._cells_not_ignored)
        self.zones_m: list[Coordinates] = []
        self._floor: FloorGrid | None = None
        try:
            self.calibration = _calibration(file)
            self.camera = camera = self.calibration.camera if self.calibration else None
            if camera:
                self.zones_m = [self._on_floor(index, camera) for index in range(len(file.zones))]
                self._floor = FloorGrid(camera, file.image_size)
            self._zones = [self._place(index) for index in range(len(file.zones))]
            for index in range(len(file.lines)):
                self._check_line(index)
        except ValueError as error:
            raise SceneError(f"{name}: {error}") from error

    @property
    def zone_names(self) -> list[str]:
        return [zone.name for zone in self.file.zones]

    @property
    def aspect(self) -> float:
        return self.file.image_size[0] / self.file.image_size[1]

    @cached_property
    def counted_outlines(self) -> list[Coordinates]:
        """Around the heads that floor zones count, which lie above the drawn outlines."""
        if not self.zones_m:
            return []
        import shapely  # only pictures need it

        def region(polygon: Coordinates) -> shapely.Geometry:
            return shapely.make_valid(shapely.Polygon(polygon))

        ignored = shapely.union_all([region(polygon) for polygon in self._ignored])
        counted = shapely.box(0, 0, *self.file.image_size).difference(ignored)
        parts = shapely.get_parts([counted & region(zone) for zone in self.zones_at_heads])
        return [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(parts)]

    @property
    def zones_at_heads(self) -> list[Coordinates]:
        """Each zone's polygon around the heads that it counts, in pixels of `image_size`."""
        return [placed.around_heads for placed in self._zones]

    def at_heads(self, drawn: ArrayLike) -> Coordinates:
        """Where the heads are of people at drawn points, which are on the floor if there is one."""
        camera = self.camera
        return camera.to_heads(camera.to_floor(drawn)) if camera else np.asarray(drawn, float)

    def zone_sums(self, grid: Grid) -> list[float]:
        """Each zone's part of any grid that spans the picture, taken at its people's heads."""
        sums = PolygonSums(grid, self.file.image_size)
        return [sums.inside(placed.around_heads) for placed in self._zones]

    def fits(self, width: int, height: int) -> bool:
        return abs(width / height / self.aspect - 1) <= _ASPECT_TOLERANCE

    def check_fits(self, width: int, height: int) -> None:
        drawn_width, drawn_height = self.file.image_size
        if not self.fits(width, height):
            raise SceneError(
                f"{self.name}: image_size is {drawn_width}×{drawn_height}, which is another "
                f"aspect ratio than this picture's {width}×{height}"
            )

    def measure(self, estimate: Estimate) -> Survey:
        self.check_fits(estimate.width, estimate.height)
        if self._ignored:
            estimate = estimate.keeping(self.kept_cells)
        floor = FloorMap(self._floor, estimate.density_map) if self._floor else None
        sums = [PolygonSums(grid, self.file.image_size) for grid in estimate.tallied_maps]
        return Survey(
            estimate, tuple(zone_figures(z, sums, estimate, floor) for z in self._zones), floor
        )

    def _cells_not_ignored(self, rows: int, columns: int) -> Grid:
        ignored = covered_cells(self._ignored, (rows, columns), self.file.image_size)
        return (~ignored).astype(np.float32)

    def _on_floor(self, index: int, camera: Camera) -> Coordinates:
        polygon_m = camera.outline_on_floor(np.array(self.file.zones[index].polygon))
        if np.isnan(polygon_m).any():
            raise _past_the_horizon(f"zones[{index}].polygon")
        return polygon_m

    def _check_line(self, index: int) -> None:
        line = self.file.lines[index]
        for field, drawn in (("points", line.points), ("inside", line.inside)):
            if self.camera and np.isnan(self.camera.to_floor(drawn)).any():
                raise _past_the_horizon(f"lines[{index}].{field}")
        self._check_in_picture(np.array(line.points), f"lines[{index}].points")

    def _check_in_picture(self, points: Coordinates, field: str) -> None:
        if (points.min(axis=0) >= self.file.image_size).any() or (points.max(axis=0) <= 0).any():
            raise FieldError(field, "lies outside image_size", "This lies outside the picture.")

    def _place(self, index: int) -> PlacedZone:
        zone = self.file.zones[index]
        if self.camera and self._floor:
            return self._place_on_floor(index, self.camera, self._floor)
        polygon = np.array(zone.polygon)
        self._check_in_picture(polygon, f"zones[{index}].polygon")
        if zone.area_m2 is None:
            return PlacedZone(zone, polygon, None, None)
        spots, _ = spots_in(polygon, polygon.min(axis=0), polygon.max(axis=0))
        seen_share = float(self.are_counted(spots).mean()) if len(spots) else 1.0
        return PlacedZone(zone, polygon, zone.area_m2, zone.area_m2 * seen_share)

    def are_counted(self, heads: Coordinates) -> NDArray[np.bool_]:
        """Floor whose people cannot be seen is unknown, and must not thin out the density."""
        size = self.file.image_size
        counted = np.asarray(((heads >= 0) & (heads < size)).all(axis=1))
        if self._ignored:
            columns, rows = (heads[counted] / size * _IGNORED_CELLS).astype(np.intp).T
            counted[counted] = self.kept_cells(*_IGNORED_CELLS)[rows, columns] > 0
        return counted

    def _place_on_floor(self, index: int, camera: Camera, floor: FloorGrid) -> PlacedZone:
        polygon_m = self.zones_m[index]
        spots, sampled_m2 = spots_in(polygon_m, floor.origin_m, floor.far_corner_m, floor.cell_m)
        seen = self.are_counted(camera.to_heads(spots))
        if not seen.any():
            raise FieldError(
                f"zones[{index}].polygon",
                "the heads of people who stand there are out of the "
                "picture, too far away, or ignored",
            )
        return PlacedZone(
            self.file.zones[index],
            camera.outline_in_picture(polygon_m, camera.head_height_m),
            area(polygon_m),
            sampled_m2 * float(seen.mean()),
            np.flatnonzero(np.bincount(floor.cell_numbers(spots))).astype(np.int32),
        )


SceneSource: TypeAlias = Scene | str | os.PathLike[str] | Mapping[str, object]


def load_scene(source: SceneSource) -> Scene:
    """Read a scene from its file, or from a dict with the same keys."""
    if isinstance(source, Scene):
        return source
    if isinstance(source, Mapping):
        return parse_scene(json.dumps(dict(source)).encode())
    return parse_scene(read_settings(Path(source), SceneError), os.fspath(source))


def parse_scene(content: bytes, name: str = "scene") -> Scene:
    return Scene(parse_json(SceneFile, content, name, SceneError), name)


def survey(estimate: Estimate, scene: Scene | None) -> Survey:
    return scene.measure(estimate) if scene else Survey(estimate)


def _calibration(file: SceneFile) -> "Calibration | None":
    if not (file.ground or file.drone):
        return None
    from crowdgauge.scene.calibration import calibrate  # SciPy is slow to import

    return calibrate(file)


def _past_the_horizon(field: str) -> FieldError:
    plain = "This reaches past the horizon. Drag its far points down onto the floor."
    return FieldError(field, "reaches past the horizon, off the floor", plain)
