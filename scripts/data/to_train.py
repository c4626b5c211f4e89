"""The sets that shipped models may learn from. Each keeps a test split where the exam needs one."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import busy_textures
import dark_places
import empty_scenes
import look_alikes
import numpy as np
from detector import find_people
from label_sets import Labelled, saved
from near_heads import heads_in
from PIL import Image
from scipy.io import loadmat

import crowdgauge
from crowdgauge.media.photos import read_rgb

BRT_SIZE = (360, 640)
HIT_PERSON, HIT_UNSURE = 0, 4
COCO_OPEN_LICENCES = (4, 5, 7, 8)
COCO_COPIES = ("COCO128", "COCO-MINI", "COCO_Tiny", "tiny_coco_dataset", "ATSS")
# DETR's scores. A photo with a lone box between the two is not labelled.
PERHAPS_SOMEBODY, SURELY_SOMEBODY = 0.5, 0.9
MOST_NEAR_PEOPLE = 14
RENDERED_HALLS, RENDERED_TEXTURES, RENDERED_DARK = 600, 840, 300


def beijing_brt(clones: Path, out: Path) -> Iterator[Labelled]:
    for split in ("train", "test"):
        for photo in sorted((clones / "Beijing-BRT-dataset" / split / "frame").glob("*.jpg")):
            labels = loadmat(photo.parents[1] / "ground_truth" / f"{photo.stem}.mat")
            heads = labels["loc"].reshape(-1, 2).astype(float)
            # Clicks beside the picture were saved as heads.
            yield Labelled(photo, heads[(heads < 1.05 * np.array(BRT_SIZE)).all(axis=1)], split)


def hit_uav(clones: Path, out: Path) -> Iterator[Labelled]:
    """Its own splits share scenes, so none is held out."""
    root = clones / "HIT-UAV-Infrared-Thermal-Dataset/normal_json"
    for split in ("train", "val", "test"):
        document = json.loads((root / f"annotations/{split}.json").read_text())
        boxes = defaultdict(list)
        for mark in document["annotation"]:
            boxes[mark["image_id"], mark["category_id"]].append(mark["bbox"])
        for image in document["images"]:
            left, top, width, height = np.reshape(boxes[image["id"], HIT_PERSON], (-1, 4)).T
            head_px = np.maximum(np.maximum(width, height) / 3, 3)
            heads = np.column_stack([left + width / 2, top + height * 0.35, head_px])
            if not boxes[image["id"], HIT_UNSURE] and (len(heads) or image["id"] % 3 == 0):
                yield Labelled(root / split / image["filename"], heads)


def nobody(clones: Path, out: Path) -> Iterator[Labelled]:
    for photo, boxes in _screened(clones, out).items():
        if not len(boxes):
            yield Labelled(photo, split=_split_by_subject(photo))
    for photo, boxes, is_open in coco_photos(clones):
        if not len(boxes):
            yield Labelled(photo, split="train" if is_open else "test")


def near_people(clones: Path, out: Path) -> Iterator[Labelled]:
    counter = crowdgauge.load(out / "models/accurate-0.2.0.onnx")
    photos = {photo: _sure(boxes) for photo, boxes in _screened(clones, out).items()}
    photos |= {photo: boxes for photo, boxes, is_open in coco_photos(clones) if is_open}
    for photo, boxes in photos.items():
        if 0 < len(boxes) <= MOST_NEAR_PEOPLE:
            heads = heads_in(Image.fromarray(read_rgb(photo)), boxes, counter)
            if heads is not None:
                yield Labelled(photo, heads)


def rendered(clones: Path, out: Path) -> Iterator[Labelled]:
    halls = look_alikes.renders(_learnable_nobody(clones, out), RENDERED_HALLS)
    for pictures in (halls, empty_scenes.renders(), empty_scenes.photos()):
        for name, picture in pictures:
            yield Labelled(saved(out / "rendered", name, picture))


def textures(clones: Path, out: Path) -> Iterator[Labelled]:
    for name, picture in busy_textures.renders(_learnable_nobody(clones, out), RENDERED_TEXTURES):
        yield Labelled(saved(out / "textures", name, picture))


def darkness(clones: Path, out: Path) -> Iterator[Labelled]:
    for name, picture in dark_places.renders(_learnable_nobody(clones, out), RENDERED_DARK):
        yield Labelled(saved(out / "darkness", name, picture))


def coco_photos(clones: Path) -> Iterator[tuple[Path, np.ndarray, bool]]:
    """Each photo with no unlabelled group: its people's corners, and whether it may be learnt."""
    seen = set()
    for root in (clones / name for name in COCO_COPIES):
        files = {photo.name: photo for photo in sorted(root.rglob("*.jpg"))}
        for path in sorted(root.rglob("instances_*.json")):
            document, people = json.loads(path.read_text()), defaultdict(list)
            kinds = {kind["id"]: kind["name"] for kind in document["categories"]}
            for mark in document["annotations"]:
                if kinds.get(mark["category_id"]) == "person":
                    people[mark["image_id"]].append(mark)
            for image in document["images"]:
                name, marks = image["file_name"], people[image["id"]]
                if name in files and name not in seen and not any(m["iscrowd"] for m in marks):
                    seen.add(name)
                    boxes = np.reshape([mark["bbox"] for mark in marks], (-1, 4))
                    boxes[:, 2:] += boxes[:, :2]
                    yield files[name], boxes, image.get("license") in COCO_OPEN_LICENCES


def _learnable_nobody(clones: Path, out: Path) -> list[Path]:
    return [photo for photo, _, split in nobody(clones, out) if split == "train"]


def _screened(clones: Path, out: Path) -> dict[Path, np.ndarray]:
    photos = [
        *sorted((clones / "predicting-human-gaze-beyond-pixels/data/stimuli").glob("*.jpg")),
        *sorted((clones / "imagenet-sample-images").glob("*.JPEG")),
        *sorted((clones / "imagen/imagen").glob("*.jpg")),
        *sorted((clones / "Houses-dataset").rglob("*.jpg"))[::3],
        *sorted((clones / "GroceryStoreDataset/dataset").glob("[tv]*/**/*.jpg"))[::7],
    ]
    return find_people(photos, out / "detections.jsonl")


def _sure(boxes: np.ndarray) -> np.ndarray:
    """The sure boxes, or none if a doubtful one may be somebody else."""
    sure = boxes[boxes[:, 4] > SURELY_SOMEBODY]
    centres = boxes[boxes[:, 4] > PERHAPS_SOMEBODY, :4].reshape(-1, 1, 2, 2).mean(axis=2)
    is_inside = ((centres > sure[:, :2]) & (centres < sure[:, 2:4])).all(axis=2)
    return sure if is_inside.any(axis=1).all() else sure[:0]


def _split_by_subject(photo: Path) -> str:
    """All photos of one class, product or house fall on one side. Their names begin with it."""
    return "test" if zlib.crc32(photo.name.split("_")[0].encode()) % 6 == 0 else "train"
