"""Working out a data set's format from its path alone."""

import os
from dataclasses import replace
from pathlib import Path

from crowdgauge.datasets.benchmarks import CCLABELER, LAYOUTS, read_benchmark
from crowdgauge.datasets.coco import read_coco
from crowdgauge.datasets.cvat import looks_like_cvat, read_cvat
from crowdgauge.datasets.label_files import read_json
from crowdgauge.datasets.label_studio import read_label_studio
from crowdgauge.datasets.labelme import read_labelme
from crowdgauge.datasets.plain_csv import has_label_header, read_plain_csv
from crowdgauge.datasets.samples import Dataset, Problem, split_named_by
from crowdgauge.errors import LabelError
from crowdgauge.media.finding import files_in, is_photo_name

_FORMATS = (
    "a CSV of image,x,y, CVAT XML, Label Studio, LabelMe or COCO JSON, "
    "or a ShanghaiTech, UCF, JHU-Crowd++ or NWPU-Crowd folder"
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def read_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Read a label file, or a folder of them. Samples whose photo is missing are kept."""
    path = Path(path)
    if not os.path.exists(path):
        raise LabelError(f"{path}: no such file or folder")
    files = [file for file in files_in(path) if file.is_file()] if path.is_dir() else [path]
    parts = _read_parts(path, files)
    if not parts:
        raise LabelError(f"{path}: no labels were found. Expected {_FORMATS}.")
    dataset = _join(path, parts)
    _note_loose_ends(dataset, files)
    return dataset


def _read_parts(path: Path, files: list[Path]) -> list[Dataset]:
    for layout in LAYOUTS:
        if label_files := [file for file in files if layout.photo_stem(file)]:
            return [read_benchmark(path, layout, label_files)]
    parts, labelme, cclabeler = [], [], []
    for file in files:
        suffix, named = file.suffix.lower(), file == path
        if suffix in _TABLE_SUFFIXES and (named or has_label_header(file)):
            parts.append(read_plain_csv(file))
        elif suffix in (".xml", ".zip") and (named or looks_like_cvat(file)):
            parts.append(read_cvat(file))
        elif suffix == ".json":
            match read_json(file):
                case {"shapes": _}:
                    labelme.append(file)
                case {"points": _}:
                    cclabeler.append(file)
                case {"images": _, "annotations": _} as document:
                    parts.append(read_coco(file, document))
                case [{"data": _}, *_] as tasks:
                    parts.append(read_label_studio(file, list(tasks)))
    if labelme:
        parts.append(read_labelme(path, labelme))
    if cclabeler:
        parts.append(read_benchmark(path, CCLABELER, cclabeler))
    return parts


def _join(path: Path, parts: list[Dataset]) -> Dataset:
    dataset = Dataset(path, ", ".join(dict.fromkeys(part.format for part in parts)))
    labelled_by: dict[Path, Path] = {}
    for part in parts:
        split = split_named_by(*part.path.relative_to(path).parts) if len(parts) > 1 else None
        for sample in part.samples:
            if (image := _canonical(sample.image_path)) in labelled_by:
                raise LabelError(
                    f"{sample.image_path} is labelled twice, in {labelled_by[image]} and in "
                    f"{part.path}. Keep one set of labels, or name the one file to use."
                )
            labelled_by[image] = part.path
            dataset.samples.append(replace(sample, split=sample.split or split))
        dataset.problems.extend(part.problems)
    return dataset


def _note_loose_ends(dataset: Dataset, files: list[Path]) -> None:
    """Labels without a photo, and photos without labels."""
    images = [sample.image_path for sample in dataset.samples]
    missing = [image for image in images if not os.path.isfile(image)]
    dataset.problems.extend(Problem("missing_image", i, "no such photo") for i in missing)
    known = {_canonical(path) for path in (*images, *(p.path for p in dataset.problems))}
    folders = [folder for folder in dict.fromkeys(i.parent for i in images) if folder.is_dir()]
    nearby = {
        _canonical(f): f for f in (*files, *(f for d in folders for f in sorted(d.iterdir())))
    }
    for canonical, file in nearby.items():
        if is_photo_name(file.name) and canonical not in known:
            dataset.note_unlabelled(file, "it has no labels")


def _canonical(path: Path) -> Path:
    return Path(os.path.abspath(path))
