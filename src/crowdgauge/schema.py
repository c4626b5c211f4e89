"""What the files with a schema (models, recipes, scenes, cameras) have in common."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import read_bounded

MAX_SETTINGS_BYTES = 4 * 1024**2


class Schema(BaseModel):
    """Refuses unknown keys, so that a misspelt setting is never silently left out."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Parsed = TypeVar("Parsed", bound=Schema)


def read_settings(path: Path, error_type: type[CrowdgaugeError]) -> bytes:
    return read_bounded(path, MAX_SETTINGS_BYTES, error_type)


def parse_json(
    schema: type[Parsed], content: bytes, name: object, error_type: type[CrowdgaugeError]
) -> Parsed:
    try:
        return schema.model_validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise error_type(f"{name}: not a JSON file in UTF-8") from None
    except ValidationError as error:
        raise error_type(f"{name}: {describe_invalid(error)}") from None


def field_path(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in location).lstrip(".")


def describe_invalid(error: ValidationError) -> str:
    """Name each wrong field and its fault, without repeating the value (it may be a secret)."""
    faults = []
    for fault in error.errors(include_url=False)[:5]:
        field = field_path(fault["loc"])
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        cause = cause.removeprefix("Value error, ")
        faults.append(f"{field}: {cause}" if field else cause)
    return "; ".join(faults)
