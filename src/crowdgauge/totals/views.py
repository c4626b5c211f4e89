"""What users give, as a list of views: each photo, and a few frames of each video."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple, TypeAlias

import numpy as np

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.media.finding import find_photos
from crowdgauge.media.photos import PHOTO_SUFFIXES, PhotoSource, declared_pixels
from crowdgauge.media.picture import Picture
from crowdgauge.totals.pan import key_frames

MOST_VIEWS = 100


class TotalError(CrowdgaugeError):
    """The pictures cannot give one total."""

    def __init__(self, cause: str, not_joined: Iterable[str] = ()) -> None:
        super().__init__(cause)
        self.not_joined = tuple(not_joined)


class OpenFile(NamedTuple):
    name: str
    content: BinaryIO


TotalSource: TypeAlias = PhotoSource | OpenFile


@dataclass(frozen=True, eq=False)
class View:
    source: str
    open: Callable[[], Picture] = field(repr=False)
    """Decodes it anew, so that only a few pictures are ever in memory."""
    time_s: float | None = None
    from_previous: Floats | None = field(default=None, repr=False)
    """The map from the view before, where a video was followed from that one to this."""
    is_jerk: bool = False
    """From a moment in a video that could not be followed. It may be nothing but blur."""

    @property
    def name(self) -> str:
        return self.source if self.time_s is None else f"{self.source} at {self.time_s:.1f} s"


def views_of(sources: Iterable[TotalSource]) -> list[View]:
    given: list[TotalSource] = []
    for source in sources:
        given += find_photos([source]) if isinstance(source, str | os.PathLike) else [source]
    if not given:
        raise TotalError("there is no picture to total")
    _refuse_too_many(len(given))
    views: list[View] = []
    for number, source in enumerate(given, start=1):
        for view in _views(source, f"picture {number}"):
            views.append(view)
            _refuse_too_many(len(views))
    return views


def _refuse_too_many(views: int) -> None:
    if views > MOST_VIEWS:
        raise TotalError(
            f"a total can join at most {MOST_VIEWS} photos or chosen frames. Give fewer photos, "
            "or a video that sweeps the crowd only once."
        )


def _views(source: TotalSource, unnamed: str) -> Iterator[View]:
    if isinstance(source, OpenFile):
        name, content = source
    elif isinstance(source, str):
        name, content = source, None
    else:
        yield View(unnamed, partial(Picture, source, unnamed))
        return
    if os.path.isdir(name) and content is None:
        raise TotalError(f"{name}: the folder holds no photos")
    if _is_photo(name, content):
        yield View(name, partial(_uploaded, name, content) if content else partial(Picture, name))
        return
    with ExitStack() as stack:
        for frame in key_frames(content or stack.enter_context(Path(name).open("rb")), name):
            kept = partial(Picture, _on_disk(frame.rgb), name)
            yield View(name, kept, frame.time_s, frame.from_previous, frame.is_jerk)


def _is_photo(name: str, content: BinaryIO | None) -> bool:
    try:
        declared_pixels(content or Path(name), name)
    except CrowdgaugeError:
        is_file = content is not None or (os.path.isfile(name) and os.access(name, os.R_OK))
        if Path(name).suffix.lower() in PHOTO_SUFFIXES or not is_file:
            raise
        return False
    return True


def _uploaded(name: str, content: BinaryIO) -> Picture:
    content.seek(0)
    return Picture(content.read(), name)


def _on_disk(rgb: Rgb) -> Rgb:
    """In a file with no name, which goes when the array does."""
    with TemporaryFile() as file:
        file.write(np.ascontiguousarray(rgb).data)
        file.flush()
        return np.memmap(file, np.uint8, "r", shape=rgb.shape)
