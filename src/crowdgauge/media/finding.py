"""Turning what the user typed (files, folders, patterns) into a list of photos."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from crowdgauge.media.photos import PHOTO_SUFFIXES

# Pictures that crowdgauge wrote are not counted again when their folder is.
HEAT_MAP_ENDING = ".heatmap.jpg"
FLOOR_MAP_ENDING = ".floormap.png"
PRINT_ENDING = ".print.jpg"


def natural_order(path: str | Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def is_photo_name(name: str) -> bool:
    # Hidden files include the "._" twins that macOS leaves on memory cards.
    is_ours = name.endswith((HEAT_MAP_ENDING, FLOOR_MAP_ENDING, PRINT_ENDING))
    return not (is_ours or name.startswith(".")) and Path(name).suffix.lower() in PHOTO_SUFFIXES


def files_in(folder: Path, wanted: Callable[[str], bool] = bool) -> Iterator[Path]:
    """Every visible file in a folder and those below it, in natural order.

    A folder that cannot be listed is yielded itself, so that it fails in plain view.
    """
    unlisted: list[OSError] = []
    seen = {folder.resolve()}
    for parent, folders, files in os.walk(folder, onerror=unlisted.append, followlinks=True):
        # By where they really are, so that a link neither loops nor counts a folder twice.
        real = {Path(parent, name).resolve(): name for name in _visible(folders)}
        folders[:] = [name for place, name in real.items() if place not in seen]
        seen.update(real)
        yield from (Path(parent, name) for name in _visible(files) if wanted(name))
    yield from (Path(error.filename) for error in unlisted)


def photos_in(folder: Path) -> Iterator[Path]:
    return files_in(folder, is_photo_name)


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith(".")), key=natural_order)


def find_photos(arguments: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Expand folders and patterns. One that gives nothing stays, to be reported as a failure."""
    found: list[str] = []
    for argument in (os.fspath(argument) for argument in arguments):
        found += [str(path) for path in _expand(argument)] or [argument]
    return found


def _expand(argument: str) -> Iterator[Path]:
    if os.path.isdir(argument):
        yield from photos_in(Path(argument))
    elif not os.path.lexists(argument):
        matches = glob.glob(os.path.expanduser(argument), recursive=True)
        paths: dict[Path, None] = {}
        for match in map(Path, sorted(matches, key=natural_order)):
            if match.is_dir():
                paths |= dict.fromkeys(photos_in(match))
            elif is_photo_name(match.name):
                paths[match] = None
        yield from paths
