"""One camera's stored frames, each a JPEG with its labels beside it."""

import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from crowdgauge.adapting.records import (
    MAX_DOTS,
    MAX_FRAMES,
    AdaptingError,
    FrameRecord,
    Labels,
    NotStoredError,
    disk_errors,
    new_id,
    read_records,
    write_record,
)
from crowdgauge.arrays import Points, Rgb
from crowdgauge.datasets.samples import Sample, Split, as_points
from crowdgauge.files import write_atomically
from crowdgauge.reporting.overlay import jpeg
from crowdgauge.reporting.row_formats import csv_line

_QUALITY = 95


class Frames:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        stored = read_records(FrameRecord, folder.glob("[0-9]*.json"))
        self.records = {int(path.stem): frame for path, frame in stored if path.stem.isdecimal()}
        """In time order. Replaced at each change, so that any thread may go through it."""

    @property
    def checked(self) -> list[int]:
        return [key for key, frame in self.records.items() if frame.state == "checked"]

    def get(self, frame_id: int) -> FrameRecord:
        if frame := self.records.get(frame_id):
            return frame
        raise NotStoredError("that frame is not stored; it may have been deleted")

    def photo(self, frame_id: int) -> Path:
        return self._folder / f"{frame_id}.jpg"

    def sample(self, frame_id: int) -> Sample:
        path = self.photo(frame_id)
        return Sample(path, as_points(self.get(frame_id).points, path))

    def check_room(self, frames: int) -> None:
        if len(self.records) + frames > MAX_FRAMES:
            raise AdaptingError(
                f"A camera keeps at most {MAX_FRAMES} frames, and this one has "
                f"{len(self.records)}. Take fewer, or delete some."
            )

    def add(self, rgb: Rgb, points_xy: Points) -> None:
        self.check_room(1)
        content, frame_id = jpeg(Image.fromarray(rgb), _QUALITY), new_id(self.records)
        size = rgb.shape[1], rgb.shape[0]
        points = np.round(points_xy[:MAX_DOTS].astype(float), 1).tolist()
        with disk_errors(self._folder):
            # A copy among the held-out frames would flatter a model that had learnt its twin.
            latest = self.photo(max(self.records, default=0))
            if latest.exists() and latest.read_bytes() == content:
                raise AdaptingError("The picture has not changed since the last frame was taken.")
            write_atomically(self.photo(frame_id), content)
        try:
            self._save(frame_id, FrameRecord(points=points, state="model-labelled", size=size))
        except AdaptingError:
            self.photo(frame_id).unlink()
            raise

    def label(self, frame_id: int, labels: Labels) -> None:
        width, height = size = self.get(frame_id).size
        for x, y in labels.points:
            if not (0 <= x <= width and 0 <= y <= height):
                raise AdaptingError(f"points: ({x:g}, {y:g}) is outside the {width}×{height} frame")
        points = [(round(x, 1), round(y, 1)) for x, y in labels.points]
        self._save(frame_id, FrameRecord(points=points, state=labels.state, size=size))

    def delete(self, frame_id: int) -> None:
        self.get(frame_id)
        with disk_errors(self._folder):
            for suffix in (".jpg", ".json"):
                self.photo(frame_id).with_suffix(suffix).unlink(missing_ok=True)
        self.records = {key: frame for key, frame in self.records.items() if key != frame_id}

    def delete_all(self) -> None:
        with disk_errors(self._folder):
            if self._folder.exists():
                shutil.rmtree(self._folder)
        self.records = {}

    def labels_csv(self, splits: Mapping[int, Split | None], folder: str) -> str:
        """These frames in the plain label format, for a file that finds them in `folder`."""
        lines = [csv_line(("image", "x", "y", "split", "state"))]
        for frame_id, split in splits.items():
            frame, image = self.get(frame_id), f"{folder}/{self.photo(frame_id).name}"
            places: Sequence[tuple[object, object]] = frame.points or [(None, None)]
            lines += (csv_line((image, *xy, split, frame.state)) for xy in places)
        return "".join(lines)

    def write_zip(self, file: IO[bytes]) -> None:
        with disk_errors(self._folder), zipfile.ZipFile(file, "w") as archive:
            archive.writestr("labels.csv", self.labels_csv(dict.fromkeys(self.records), "frames"))
            for photo in map(self.photo, self.records):
                archive.write(photo, f"frames/{photo.name}")

    def _save(self, frame_id: int, frame: FrameRecord) -> None:
        write_record(self.photo(frame_id).with_suffix(".json"), frame)
        self.records = self.records | {frame_id: frame}
