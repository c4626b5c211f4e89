"""The total, and the part that each picture adds to it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
from PIL import Image

from crowdgauge.arrays import Floats, Grid
from crowdgauge.counting import grids
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.doubt import DoubtMaps, Reason, in_words
from crowdgauge.counting.estimate import Estimate
from crowdgauge.reporting.row_formats import table_line
from crowdgauge.reporting.rows import ROW_VERSION, Row, rounded
from crowdgauge.totals.drawing import draw_total, joined_picture
from crowdgauge.totals.geometry import Size
from crowdgauge.totals.joining import join
from crowdgauge.totals.layout import laid_out
from crowdgauge.totals.ownership import owned_parts
from crowdgauge.totals.views import TotalError, TotalSource, View, views_of

COLUMNS = ("source", "model", "count", "low", "high", "doubts", "poor_joins", "error")


@dataclass(frozen=True, eq=False)
class Part:
    view: View
    size: Size
    owned: Grid = field(repr=False)
    """1 where this is the best view, on a grid that spans the picture."""
    estimate: Estimate | None
    """Of the people there alone. None where better views cover all of it."""
    to_map: Floats = field(repr=False)
    """From its pixels to those of the joined picture."""

    @property
    def count(self) -> float:
        return self.estimate.count if self.estimate else 0.0

    @property
    def row(self) -> Row:
        figures = {"count": self.count, "share_used": float(self.owned.mean())}
        return rounded({"source": self.view.source, "time_s": self.view.time_s, **figures})


@dataclass(frozen=True, eq=False)
class Total:
    count: float
    low: float | None
    high: float | None
    """The 90% range of the counting. It allows nothing for people who moved between pictures."""
    doubts: tuple[Reason, ...]
    parts: tuple[Part, ...]
    poor_joins: tuple[tuple[int, int], ...]
    """Pairs of parts, numbered from 1, between which the crowd or the camera moved."""
    model: str
    model_sha256: str
    map_size: Size

    @property
    def cautions(self) -> list[str]:
        pairs = ", ".join(f"#{first} and #{second}" for first, second in self.poor_joins[:4])
        pairs += " and others" * (len(self.poor_joins) > 4)
        moved = f"{pairs} line up poorly: people may be missed or counted twice there"
        return [moved] * bool(pairs) + in_words(self.doubts)

    @property
    def row(self) -> Row:
        """What the command line writes."""
        return {
            "source": source_name(part.view.source for part in self.parts),
            "model": self.model,
            **rounded({"count": self.count, "low": self.low, "high": self.high}),
            "doubts": list(self.doubts),
            "poor_joins": [list(pair) for pair in self.poor_joins],
            "pictures": [part.row for part in self.parts],
            "model_sha256": self.model_sha256,
            "row_version": ROW_VERSION,
        }

    @property
    def table_lines(self) -> list[str]:
        lines = [table_line(self.count, self.low, self.high, "total", self.cautions)]
        for number, part in enumerate(self.parts, start=1):
            used = f"{part.owned.mean():.0%} of it used" if part.estimate else "not needed"
            lines.append(
                table_line(part.count, None, None, f"  #{number} {part.view.name}", [used])
            )
        return lines

    def picture(self) -> Image.Image:
        """The joined picture, with each part outlined and numbered, and a dot on each head."""
        return draw_total(self, joined_picture(self))


def total(
    sources: TotalSource | Iterable[TotalSource],
    model: str | os.PathLike[str] | CrowdCounter = "fast",
    progress: Callable[[int, int], None] = lambda done, of: None,
) -> Total:
    """Count overlapping photos, or a panning video, with each place counted once.

    >>> crowdgauge.total(["left.jpg", "middle.jpg", "right.jpg"]).count

    Raises `TotalError`, whose `not_joined` names them, if some pictures do not join the others.
    """
    counter = model if isinstance(model, CrowdCounter) else CrowdCounter(model)
    is_one = isinstance(sources, str | bytes | np.ndarray) or not isinstance(sources, Iterable)
    joined = join(views_of([sources] if is_one else sources))  # type: ignore[list-item, arg-type]
    to_map, map_size = laid_out(joined)
    parts = []
    for number, (view, owned) in enumerate(zip(joined.views, owned_parts(joined), strict=True)):
        progress(number, len(joined.views))
        estimate = None
        if owned.any():
            estimate = counter.count(view.open(), name=view.name).keeping(partial(_on_grid, owned))
        parts.append(Part(view, joined.size(number), owned, estimate, to_map[number]))
    whole = _pooled([part.estimate for part in parts if part.estimate])
    figures = whole.count, whole.low, whole.high, whole.doubts
    poor_joins = tuple((first + 1, second + 1) for first, second in joined.poor_joins())
    return Total(*figures, tuple(parts), poor_joins, counter.name, counter.sha256, map_size)


def error_row(sources: Iterable[str], error: Exception) -> Row:
    strays = {"not_joined": list(error.not_joined)} if isinstance(error, TotalError) else {}
    return {
        "source": source_name(sources),
        "error": str(error),
        **strays,
        "row_version": ROW_VERSION,
    }


def source_name(sources: Iterable[str]) -> str:
    first, *others = dict.fromkeys(sources)
    return f"{first} and {len(others)} more" if others else first


def _on_grid(owned: Grid, rows: int, columns: int) -> Grid:
    method = cv2.INTER_AREA if rows * columns < owned.size else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(owned, (columns, rows), interpolation=method), np.float32)


def _pooled(estimates: list[Estimate]) -> Estimate:
    """With a cell for each part, so that the range and the doubts follow a photo's own rules."""

    def cells(maps: Iterable[Grid]) -> Grid:
        return np.array([[grids.total(grid) for grid in maps]], np.float32)

    people = cells(estimate.density_map for estimate in estimates)
    shares = (people[0] + 1e-9) / (people[0] + 1e-9).sum()
    doubts = [estimate.doubt_maps for estimate in estimates if estimate.doubt_maps]
    return Estimate(
        len(estimates),
        1,
        people,
        estimates[0].model,
        heads_too_small=bool(shares @ [one.heads_too_small for one in estimates] > 0.3),
        smear=float(shares @ [one.smear for one in estimates]),
        calibration=estimates[0].calibration,
        doubt_maps=DoubtMaps(*map(cells, zip(*doubts, strict=True))) if doubts else None,
    )
