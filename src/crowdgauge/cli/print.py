from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.options import SceneOption
from crowdgauge.cli.terminal import emit, say
from crowdgauge.reporting.printing.options import Layer


def print_(
    photo: Annotated[Path, typer.Argument(help="The photo.", metavar="PHOTO")],
    out: Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)],
    model: Annotated[
        str | None, typer.Option(help="fast (the default), accurate, or a model file.")
    ] = None,
    scene_file: SceneOption = None,
    work: Annotated[
        Path | None,
        typer.Option(help="A work file from the Count page, with its regions and checked tiles."),
    ] = None,
    show: Annotated[
        Layer, typer.Option(help="What to draw on the picture.", case_sensitive=False)
    ] = Layer.DOTS,
    credit: Annotated[str, typer.Option(help="A line such as the photographer's name.")] = "",
) -> None:
    """Write a picture to publish, and a one-page record of how it was counted."""
    from crowdgauge.jobs.printing import print_count

    printed = print_count(
        photo, out, model=model, scene=scene_file, work=work, show=show, credit=credit
    )
    emit(f"{printed.headline}\n")
    for path in printed.picture, printed.record, printed.work:
        say(f"wrote {path}")
