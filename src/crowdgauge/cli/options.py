"""The options that more than one command takes."""

import math
from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.reporting.row_formats import Format


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a number")
    return value


def number(help_text: str, least: float, most: float = 1e8, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        *names, help=help_text, min=least, max=most, callback=finite, metavar="NUMBER"
    )
    return option


Model = Annotated[
    str, typer.Option(help="fast, accurate, deep-fusion, or the path of a model file.")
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
