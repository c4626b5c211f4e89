"""The plain label format, `image,x,y`, however a spreadsheet or a person has saved it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from crowdgauge.datasets.label_files import PhotoFinder, read_text
from crowdgauge.datasets.samples import Dataset, Sample, Split, as_points, split_named_by
from crowdgauge.errors import LabelError

MODEL_LABELLED = "model-labelled"
"""In the optional column `state`, it keeps a photo from being learnt or scored."""

_COLUMNS = ("image", "x", "y")
_TOTAL_ROWS = ("total", "totals", "grand total", "sum")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, slots=True)
class _Row:
    line: int
    image: str
    xy: tuple[str, str]
    split: str
    head_px: str
    state: str


def read_plain_csv(path: Path) -> Dataset:
    text = read_text(path)
    header = _find_header(text)
    if header is None:
        raise LabelError(f"{path}, line 1: no header with the columns image, x and y was found")
    rows = list(_rows(path, text, *header))
    decimal_mark = _decimal_mark(path, rows, delimiter=header[1])
    find_photo = cache(PhotoFinder(path).find)
    points: dict[Path, list[list[float]]] = {}
    sizes: dict[Path, list[float]] = {}
    splits: dict[Path, Split | None] = {}
    for row in rows:
        where = f"{path}, line {row.line}"
        if not row.image:
            raise LabelError(f"{where}: the image's name is missing")
        image, split = find_photo(row.image), split_named_by(row.split) if row.split else None
        if row.split and split is None:
            raise LabelError(f"{where}: the split must be train, val or test, not {row.split!r}")
        if splits.setdefault(image, split) != split:
            raise LabelError(f"{where}: an earlier row puts {row.image} in another split")
        heads = points.setdefault(image, [])
        if any(row.xy):
            heads.append([_number(cell, decimal_mark, where) for cell in row.xy])
            if row.head_px:
                sizes.setdefault(image, []).append(_head_size(row.head_px, decimal_mark, where))
    dataset = Dataset(path, "CSV")
    unchecked = {find_photo(row.image) for row in rows if row.state.casefold() == MODEL_LABELLED}
    for image, xy in points.items():
        if image in unchecked:
            dataset.note_unlabelled(image, "its labels are model-labelled, and not yet checked")
            continue
        head_px = np.array(sizes[image], np.float32) if image in sizes else None
        if head_px is not None and len(head_px) != len(xy):
            raise LabelError(f"{path}: give head_px for all of the heads in {image.name}, or none")
        dataset.samples.append(Sample(image, as_points(xy, path), splits[image], head_px=head_px))
    return dataset


def has_label_header(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _find_header(file.read(65536)) is not None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(text: str) -> tuple[int, str] | None:
    """The header's line number and the delimiter that makes it one."""
    for number, line in enumerate(text[:65536].splitlines()[:_HEADER_WITHIN_LINES], start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(_COLUMNS) <= set(_names(cells)):
                return number, delimiter
    return None


def _rows(path: Path, text: str, header_line: int, delimiter: str) -> Iterator[_Row]:
    lines = list(io.StringIO(text, newline=None))[header_line - 1 :]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = _names(next(reader))
    if any(header.count(name) > 1 for name in _COLUMNS):
        raise LabelError(f"{path}, line {header_line}: the header repeats image, x or y")
    width = max(index for index, name in enumerate(header) if name) + 1
    try:
        for cells in reader:
            line = header_line - 1 + reader.line_num
            row = dict(zip(header, map(str.strip, cells), strict=False))
            is_total = row.get("image", "").casefold() in _TOTAL_ROWS
            if is_total or not any(map(str.strip, cells)) or _names(cells) == header:
                continue
            if any(map(str.strip, cells[width:])):
                raise LabelError(
                    f"{path}, line {line}: more cells than the header has. "
                    "With decimal commas, quote the numbers or separate cells with semicolons."
                )
            if not set(_COLUMNS) <= set(row):
                raise LabelError(
                    f"{path}, line {line}: fewer cells than the header has. "
                    f"For a photo with nobody in it, write photo.jpg{delimiter * 2}"
                )
            optional = row.get("split", ""), row.get("head_px", ""), row.get("state", "")
            yield _Row(line, row["image"], (row["x"], row["y"]), *optional)
    except csv.Error as error:
        raise LabelError(f"{path}, line {header_line - 1 + reader.line_num}: {error}") from None


def _decimal_mark(path: Path, rows: list[_Row], delimiter: str) -> str:
    """Settle what `1,234` means from the file's other numbers."""
    cells = [(row.line, cell) for row in rows for cell in (*row.xy, row.head_px) if cell]
    marked = [(line, cell) for line, cell in cells if "," in cell or "." in cell]
    for _, cell in marked:
        if not _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            return _last_mark(cell)
    if not marked or (delimiter == "," and "." in marked[0][1]):
        return "."
    line, cell = marked[0]
    if len(marked) == len(cells):
        return _last_mark(cell)
    raise LabelError(
        f"{path}, line {line}: {cell!r} could have decimals or a thousands separator. "
        "Save the numbers without thousands separators."
    )


def _head_size(cell: str, decimal_mark: str, where: str) -> float:
    with suppress(LabelError):
        if (size := _number(cell, decimal_mark, where)) > 0:
            return size
    raise LabelError(f"{where}: head_px must be a number above 0, not {cell!r}")


def _last_mark(cell: str) -> str:
    return "," if cell.rfind(",") > cell.rfind(".") else "."


def _number(cell: str, decimal_mark: str, where: str) -> float:
    plain = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", cell).replace("−", "-")
    if not _THOUSANDS_OR_DECIMALS.fullmatch(plain):
        decimal_mark = _last_mark(plain)
    plain = plain.replace("." if decimal_mark == "," else ",", "").replace(",", ".")
    if not _NUMBER.fullmatch(plain) or abs(float(plain)) > 1e9:
        raise LabelError(f"{where}: x and y must both be numbers or both be empty, not {cell!r}")
    return float(plain)
