"""The work file: a counted photo, and all that a user has said about it."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from crowdgauge.checking.counted import CountedPhoto, WorkError
from crowdgauge.scene.scene_file import MAX_CORNERS, MAX_REGIONS
from crowdgauge.schema import Schema, parse_json

MAX_CORRECTIONS = 20_000
MAX_TILES = 256
MAX_WORK_BYTES = 200 * 1024**2

_Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
_Point = tuple[_Coordinate, _Coordinate]
_Dots = Annotated[list[_Point], Field(max_length=MAX_CORRECTIONS)]
_Polygon = Annotated[list[_Point], Field(min_length=3, max_length=MAX_CORNERS)]
_Edge = Annotated[float, Field(ge=0, le=1e6)]


class Corrections(Schema):
    """Changes to the model's dots. A dot that was moved is in both lists."""

    added: _Dots = Field(default_factory=list)
    removed: _Dots = Field(default_factory=list)


class Tile(Schema):
    box: tuple[_Edge, _Edge, _Edge, _Edge]
    """Left, top, right and bottom. A head belongs to the tile that holds its centre."""
    heads: _Dots | None = None
    """As the user marked them. None until the tile is checked."""


class Sample(Schema):
    tiles_in_all: int = Field(ge=1, le=2**20)
    seed: int = Field(ge=0)
    tiles: list[Tile] = Field(min_length=1, max_length=MAX_TILES)
    """In the order drawn, which is the order to check them in."""
    corrections: Corrections = Corrections()
    """As they were at the draw. Later ones might echo the tiles, and count their errors twice."""
    ignore: list[_Polygon] = Field(default_factory=list, max_length=10 * MAX_REGIONS)
    """Every region that was ignored while some tile was checked, in the photo's pixels."""

    @property
    def checked(self) -> list[Tile]:
        return [tile for tile in self.tiles if tile.heads is not None]

    @model_validator(mode="after")
    def _is_unselected(self) -> Self:
        if len(self.tiles) > self.tiles_in_all:
            raise ValueError("tiles: there are more than tiles_in_all")
        if any(tile.heads is None for tile in self.tiles[: len(self.checked)]):
            raise ValueError("tiles: check them in order; leaving out hard ones biases the total")
        return self


class Work(Schema):
    version: Literal[1] = 1
    counted: CountedPhoto
    scene: dict[str, JsonValue] | None = None
    corrections: Corrections = Corrections()
    sample: Sample | None = None

    def as_file(self) -> bytes:
        return self.model_dump_json().encode()


def parse_work(content: bytes, name: object = "work") -> Work:
    return parse_json(Work, content, name, WorkError)
