"""Label Studio's JSON export."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from crowdgauge.datasets.label_files import PhotoFinder, reading
from crowdgauge.datasets.marks import Mark, MarkedPhoto, add_marked_photos
from crowdgauge.datasets.samples import Dataset, Problem


def read_label_studio(path: Path, tasks: list[Any]) -> Dataset:
    dataset, finder = Dataset(path, "Label Studio"), PhotoFinder(path)
    photos = []
    for number, task in enumerate(tasks, start=1):
        with reading(f"{path}, task {number}"):
            image = finder.find(_image_name(task["data"]))
            done = [a for a in task.get("annotations", []) if not a.get("was_cancelled")]
            if not done:
                dataset.note_unlabelled(image, "nobody has submitted labels for it")
                continue
            if len(done) > 1:
                detail = f"labelled {len(done)} times; the ground truth or else the latest is used"
                dataset.problems.append(Problem("labels_interpreted", image, detail))
            chosen = max(reversed(done), key=_authority)
            results = [r for r in chosen["result"] if "x" in r.get("value", {})]
            size = next(((r["original_width"], r["original_height"]) for r in results), None)
            photos.append(MarkedPhoto(image, [_mark(result) for result in results], size))
    return add_marked_photos(dataset, photos)


def _authority(annotation: dict[str, Any]) -> tuple[bool, str]:
    return bool(annotation.get("ground_truth")), annotation.get("updated_at") or ""


def _image_name(data: dict[str, Any]) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    address = urlsplit(data.get("image") or texts[0])
    # Files served from local storage are named by the query, as /data/local-files/?d=photo.jpg.
    return parse_qs(address.query).get("d", [unquote(address.path)])[0]


def _mark(result: dict[str, Any]) -> Mark:
    value = result["value"]
    label = (value.get(result["type"]) or [""])[0]
    per_x, per_y = result["original_width"] / 100, result["original_height"] / 100
    x, y = value["x"] * per_x, value["y"] * per_y
    if result["type"].startswith("rectangle"):
        return Mark.box(label, x, y, x + value["width"] * per_x, y + value["height"] * per_y)
    return Mark(label, x, y)
