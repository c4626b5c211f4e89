"""CVAT XML 1.1, for images and for video, loose or zipped."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from crowdgauge.datasets.label_files import MAX_LABEL_BYTES, PhotoFinder, read_bytes, reading
from crowdgauge.datasets.marks import Mark, MarkedPhoto, add_marked_photos
from crowdgauge.datasets.samples import Dataset, split_named_by
from crowdgauge.errors import LabelError
from crowdgauge.media.finding import is_photo_name

EMPTY_TAG = "empty"


def looks_like_cvat(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(name.lower().endswith(".xml") for name in archive.namelist())
    with path.open("rb") as file:
        return b"<annotations" in file.read(4096)


def read_cvat(path: Path) -> Dataset:
    content, finder = _unzip(path) if path.suffix.lower() == ".zip" else _loose(path)
    try:
        root = fromstring(content)
    except ParseError as error:
        raise LabelError(f"{path}, line {error.position[0]}: not valid XML ({error})") from None
    if root.tag != "annotations":
        raise LabelError(f"{path}: not CVAT XML, whose outermost element is <annotations>")
    dataset = Dataset(path, "CVAT")
    photos = []
    for image in root.findall("image"):
        with reading(f"{path}, image {image.get('name')!r}"):
            photo = MarkedPhoto(
                finder.find(image.get("path") or image.attrib["name"]),
                [mark for shape in image for mark in _marks(shape, shape.get("label", ""))],
                _size(image.get("width"), image.get("height")),
                split_named_by(image.get("subset", "")),
            )
        # CVAT exports the frames that nobody has looked at just like the empty ones.
        if photo.marks or any(t.get("label", "").lower() == EMPTY_TAG for t in image.iter("tag")):
            photos.append(photo)
        else:
            dataset.note_unlabelled(photo.image_path, f"it has no heads and no {EMPTY_TAG!r} tag")
    return add_marked_photos(dataset, photos + _video_frames(path, root, finder))


def _video_frames(path: Path, root: Element, finder: PhotoFinder) -> list[MarkedPhoto]:
    frames: dict[int, list[Mark]] = {}
    for track in root.findall("track"):
        with reading(f"{path}, track {track.get('id')}"):
            for shape in track:
                if marks := _marks(shape, track.get("label", "")):
                    frames.setdefault(int(shape.attrib["frame"]), []).extend(marks)
    with reading(path):
        size = _size(*(root.findtext(f".//original_size/{side}") for side in ("width", "height")))
    return [MarkedPhoto(finder.find(f"frame_{n:06d}"), frames[n], size) for n in sorted(frames)]


def _marks(shape: Element, label: str) -> list[Mark]:
    if shape.get("outside") == "1":
        return []
    if shape.tag == "points":
        pairs = (pair.split(",") for pair in shape.attrib["points"].split(";") if pair.strip())
        return [Mark(label, float(x), float(y)) for x, y in pairs]
    if shape.tag == "box":
        return [Mark.box(label, *(float(shape.attrib[k]) for k in ("xtl", "ytl", "xbr", "ybr")))]
    if shape.tag == "ellipse":
        return [Mark(label, float(shape.attrib["cx"]), float(shape.attrib["cy"]))]
    return []


def _size(width: str | None, height: str | None) -> tuple[int, int] | None:
    return (int(width), int(height)) if width and height else None


def _loose(path: Path) -> tuple[bytes, PhotoFinder]:
    return read_bytes(path), PhotoFinder(path)


def _unzip(path: Path) -> tuple[bytes, PhotoFinder]:
    """Photos in the archive are unpacked to a scratch folder for as long as the program runs."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not Path(m.filename).name.startswith(".")]
            labels = [member for member in members if member.filename.lower().endswith(".xml")]
            if len(labels) != 1 or labels[0].file_size > MAX_LABEL_BYTES:
                raise LabelError(f"{path}: must hold one CVAT XML file, of at most 1 GiB")
            photos = [member for member in members if is_photo_name(Path(member.filename).name)]
            if not photos:
                return archive.read(labels[0]), PhotoFinder(path)
            if sum(m.file_size for m in photos) > shutil.disk_usage(tempfile.gettempdir()).free / 2:
                raise LabelError(
                    f"{path}: too large to unpack to a scratch folder. Unzip it first."
                )
            scratch = Path(tempfile.mkdtemp(prefix="crowdgauge-"))
            atexit.register(shutil.rmtree, scratch, ignore_errors=True)
            archive.extractall(scratch, photos)
            return archive.read(labels[0]), PhotoFinder(scratch / path.name)
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError) as error:
        raise LabelError(f"{path}: not a zip file that can be read ({error})") from None
