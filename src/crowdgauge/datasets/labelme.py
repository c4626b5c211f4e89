"""LabelMe's JSON files, one for each photo."""

from pathlib import Path
from typing import Any

from crowdgauge.datasets.label_files import PhotoFinder, read_json, reading
from crowdgauge.datasets.marks import Mark, MarkedPhoto, add_marked_photos
from crowdgauge.datasets.samples import Dataset, split_named_by


def read_labelme(path: Path, label_files: list[Path]) -> Dataset:
    finders: dict[Path, PhotoFinder] = {}
    photos = []
    for file in label_files:
        record = read_json(file)
        finder = finders.setdefault(file.parent, PhotoFinder(file))
        with reading(file):
            size = record.get("imageWidth"), record.get("imageHeight")
            photos.append(
                MarkedPhoto(
                    finder.find(record.get("imagePath") or file.stem),
                    [mark for shape in record["shapes"] for mark in _marks(shape)],
                    size if all(size) else None,
                    split_named_by(*file.relative_to(path).parts[:-1]),
                    has_unread_shapes=not all(map(_marks, record["shapes"])),
                )
            )
    return add_marked_photos(Dataset(path, "LabelMe"), photos)


def _marks(shape: dict[str, Any]) -> list[Mark]:
    label, kind = str(shape.get("label", "")), str(shape.get("shape_type")).strip().lower()
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if kind in ("point", "points", "circle"):
        # A circle is stored as its centre and a point on its rim.
        return [Mark(label, x, y) for x, y in (points[:1] if kind == "circle" else points)]
    if kind in ("rectangle", "polygon"):
        return [Mark.around(label, points)]
    return []
