"""Writing a model's head points as labels for people to correct."""

import csv
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeAlias
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crowdgauge.datasets.cvat import EMPTY_TAG
from crowdgauge.files import atomic_path

AddPhoto: TypeAlias = Callable[[Path, tuple[int, int], Sequence[Sequence[float]]], None]

_CVAT_START = f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
<version>1.1</version>
<meta><task><name>Model-labelled by crowdgauge</name><labels>
  <label><name>head</name><type>points</type></label>
  <label><name>{EMPTY_TAG}</name><type>tag</type></label>
</labels></task></meta>
"""


@contextmanager
def label_writer(csv_path: Path, cvat_path: Path, photos_root: Path) -> Iterator[AddPhoto]:
    """Yield a function that adds a photo, its size and its points to two files in one folder."""
    with (
        atomic_path(csv_path) as csv_scratch,
        atomic_path(cvat_path) as cvat_scratch,
        csv_scratch.open("w", encoding="utf-8", errors="replace", newline="") as csv_file,
        cvat_scratch.open("w", encoding="utf-8", errors="replace") as cvat_file,
    ):
        table, ids = csv.writer(csv_file), count()
        table.writerow(("image", "x", "y"))
        cvat_file.write(_CVAT_START)
        written: set[str] = set()

        def add(image: Path, size: tuple[int, int], points: Sequence[Sequence[float]]) -> None:
            name = _relative(image, csv_path.parent)
            if name not in written:
                written.add(name)
                table.writerows([(name, *xy) for xy in points] if points else [(name, "", "")])
                # CVAT knows photos by their names as uploaded, and passes over our own `path`.
                names = {"name": _relative(image, photos_root).removeprefix("./"), "path": name}
                cvat_file.write(_cvat_image(next(ids), names, size, points))

        yield add
        cvat_file.write("</annotations>\n")


def _relative(image: Path, folder: Path) -> str:
    image, folder = image.parent.resolve() / image.name, folder.resolve()
    name = Path(os.path.relpath(image, folder)) if image.drive == folder.drive else image
    # "./" keeps a name such as "=1+1.jpg" from becoming a formula in a spreadsheet.
    return re.sub(r"^(?=[=+\-@\s])", "./", name.as_posix())


def _cvat_image(
    number: int, names: dict[str, str], size: tuple[int, int], points: Sequence[Sequence[float]]
) -> str:
    names = {key: re.sub(r"[\x00-\x1f]", "?", name) for key, name in names.items()}
    image = Element("image", names, id=str(number), width=str(size[0]), height=str(size[1]))
    for x, y in points:
        SubElement(image, "points", label="head", source="auto", occluded="0", points=f"{x},{y}")
    if not points:
        SubElement(image, "tag", label=EMPTY_TAG, source="auto")
    indent(image)
    return tostring(image, encoding="unicode") + "\n"
