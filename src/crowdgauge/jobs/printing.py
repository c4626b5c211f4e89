"""Writing a photo's picture, record and work file."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from crowdgauge.checking.counted import CountedPhoto, WorkError
from crowdgauge.checking.review import Review
from crowdgauge.checking.work import MAX_WORK_BYTES, Work, parse_work
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.errors import CrowdgaugeError, SceneError
from crowdgauge.files import read_bounded, write_atomically
from crowdgauge.jobs.photo_outputs import short_stem
from crowdgauge.media.finding import PRINT_ENDING
from crowdgauge.media.photos import read_photo_file
from crowdgauge.media.picture import Picture
from crowdgauge.reporting.printing.method import method_html
from crowdgauge.reporting.printing.options import MAX_CREDIT_LETTERS, Layer
from crowdgauge.reporting.printing.picture import picture_jpeg
from crowdgauge.reporting.printing.statement import headline
from crowdgauge.reporting.review_rows import review_row
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.scene import SceneSource, load_scene

_ENDINGS = (PRINT_ENDING, ".record.html", ".work.json")


@dataclass(frozen=True)
class Printed:
    headline: str
    """The figure to quote, as the picture and the record give it."""
    row: Row
    picture: Path
    record: Path
    work: Path


def print_count(
    photo: str | os.PathLike[str],
    out_dir: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    scene: SceneSource | None = None,
    work: str | os.PathLike[str] | None = None,
    show: str = "dots",
    credit: str = "",
) -> Printed:
    """Write a full-size picture, a one-page record of the method, and a work file.

    `work` is a work file from the Count page or from an earlier call, and brings its own model
    and scene. `show` is "dots", "heat" or "photo". Nothing is overwritten.

    >>> print_count("rally.jpg", "print", credit="Photo: A. Writer").headline
    'About 1,900 people (90% range 1,400 to 2,600)'
    """
    layer, name = Layer(show.lower()), os.fspath(photo)
    if len(credit) > MAX_CREDIT_LETTERS:
        raise CrowdgaugeError(f"credit: longer than the limit of {MAX_CREDIT_LETTERS} letters")
    if work and (model or scene):
        raise WorkError(f"{work}: a work file brings its own model and scene, so give neither")
    _, content = read_photo_file(photo)
    picture = Picture(content, name)
    if work:
        review = _read_review(Path(work))
        review.work.counted.check_is_of(content, picture.size, name)
    else:
        drawn = None
        if scene is not None:
            (loaded := load_scene(scene)).check_fits(*picture.size)
            drawn = loaded.file.model_dump(mode="json", exclude_defaults=True)
        estimate = CrowdCounter(model or "fast").count(picture, name=name)
        counted = CountedPhoto.of(estimate, Path(name).name, content)
        review = Review(Work(counted=counted, scene=drawn))
    contents = (
        picture_jpeg(review, picture.at(1), layer, credit),
        method_html(review, picture.at(1), credit),
        review.work.as_file(),
    )
    paths = _unused_paths(Path(out_dir), short_stem(name))
    for path, written in zip(paths, contents, strict=True):
        write_atomically(path, written)
    return Printed(headline(review), review_row(review), *paths)


def _read_review(path: Path) -> Review:
    work = parse_work(read_bounded(path, MAX_WORK_BYTES, WorkError), path)
    try:
        return Review(work)
    except (WorkError, SceneError) as error:
        raise WorkError(f"{path}: {error}") from None


def _unused_paths(folder: Path, stem: str) -> list[Path]:
    """All with one number, so that they are seen to belong together."""
    stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    choices = ([folder / f"{start}{ending}" for ending in _ENDINGS] for start in stems)
    return next(paths for paths in choices if not any(map(os.path.lexists, paths)))
