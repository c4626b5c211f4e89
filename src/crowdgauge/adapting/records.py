"""What is stored of a camera's frames and fine-tunes. Each record is a small JSON file."""

import logging
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, JsonValue

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import write_atomically
from crowdgauge.scene.scene_file import SceneFile
from crowdgauge.schema import Parsed, Schema, parse_json, read_settings
from crowdgauge.watching.observation import utc_text

MAX_FRAMES = 200
MAX_DOTS = 50_000
MAX_STEPS = 50_000
MAX_SPREAD_S = 31 * 86400

LabelState: TypeAlias = Literal["model-labelled", "checked"]
Steps: TypeAlias = Annotated[int, Field(ge=1, le=MAX_STEPS)]

_log = logging.getLogger(__name__)


class AdaptingError(CrowdgaugeError):
    """A step of adapting a camera cannot be taken now."""


class NotStoredError(AdaptingError):
    """There is no such camera, frame or fine-tune."""


class Labels(Schema):
    points: list[tuple[float, float]] = Field(max_length=MAX_DOTS)
    state: LabelState


class FrameRecord(Labels):
    version: Literal[1] = 1
    size: tuple[int, int]


class Plan(Schema):
    """Frames that are still to be taken."""

    frames_left: int = Field(ge=1)
    every_s: float = Field(ge=0)
    next_at_s: float
    """In Unix time, so that it holds across a restart."""


class CameraRecord(Schema):
    version: Literal[1] = 1
    camera: str
    plan: Plan | None = None


class RunRecord(Schema):
    version: Literal[1] = 1
    steps: Steps
    start_from: str
    """As `crowdgauge.load` takes it. Never an earlier fine-tune, or forgetting would add up."""
    compared_with: str
    """The model that was in force."""
    replaces: str | None
    """The same, as the cameras file had it."""
    learnt: list[int]
    held_out: list[int]
    scene: SceneFile | None


class RunResult(Schema):
    """Both models on the held-out frames, as `evaluate` summarises them."""

    version: Literal[1] = 1
    before: dict[str, JsonValue]
    after: dict[str, JsonValue]
    is_improved: bool
    most_people: int
    """In any frame that was learnt or held out. Of larger crowds, the result says nothing."""


def new_id(taken: Collection[int]) -> int:
    """Unix time in milliseconds, so ids are in time order, and a deleted one never returns."""
    return max(time.time_ns() // 10**6, max(taken, default=0) + 1)


def utc_of(record_id: int) -> str:
    return utc_text(datetime.fromtimestamp(record_id / 1000, UTC))


def read_record(schema: type[Parsed], path: Path) -> Parsed:
    return parse_json(schema, read_settings(path, AdaptingError), path, AdaptingError)


def read_records(schema: type[Parsed], paths: Iterable[Path]) -> Iterator[tuple[Path, Parsed]]:
    """A damaged record is named in the log and left on disk, and hides none of the others."""
    for path in sorted(paths):
        try:
            yield path, read_record(schema, path)
        except AdaptingError as error:
            _log.warning("%s, so it is left out", error)


def write_record(path: Path, record: Schema) -> None:
    with disk_errors(path):
        write_atomically(path, record.model_dump_json() + "\n")


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AdaptingError(f"{path}: {error.strerror}") from None
