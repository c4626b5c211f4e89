"""The options that more than one command takes."""

from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.reporting.row_formats import Format

_LARGEST_NUMBER = 100_000_000


def number(
    help_text: str, least: float, most: float | None = None, *names: str
) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        *names, help=help_text, min=least, max=most, callback=_usable, metavar="NUMBER"
    )
    return option


def _usable(value: float | None) -> float | None:
    if value is not None and not value <= _LARGEST_NUMBER:  # which NaN is not either
        raise typer.BadParameter(f"must be a number up to {_LARGEST_NUMBER:,}")
    return value


Model = Annotated[
    str, typer.Option(help="fast, accurate, deep-fusion, a model file or a run's folder.")
]
SceneOption = Annotated[
    Path | None, typer.Option("--scene", help="A scene file: zones, ignored regions and metres.")
]
PointsOption = Annotated[bool, typer.Option("--points", help="Add each head's position.")]
Scale = Annotated[
    float | None, number("Resize by this factor, in place of the automatic choice.", 0.01, 8)
]
FormatOption = Annotated[
    Format, typer.Option("--format", help="How to write the results.", case_sensitive=False)
]
DatasetArgument = Annotated[Path, typer.Argument(help="A label file, or a folder of labels.")]
Skip = Annotated[
    list[str] | None,
    typer.Option(help="A photo's file name, or several with commas, to leave out of the scores."),
]
WebhookOption = Annotated[
    str | None,
    typer.Option(envvar="CROWDGAUGE_WEBHOOK", help="Post alerts and camera faults to this URL."),
]


def skipped_names(skip: list[str] | None) -> list[str]:
    return [name.strip() for names in skip or () for name in names.split(",") if name.strip()]
