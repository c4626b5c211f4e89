import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.options import FormatOption, Model, PointsOption, Scale, SceneOption
from crowdgauge.cli.terminal import need_extra, progress_bar, row_output, say
from crowdgauge.reporting.row_formats import COUNT_COLUMNS, Format, RowFormatter


def count(
    paths: Annotated[
        list[str], typer.Argument(help="Photos, folders or patterns.", metavar="PATH...")
    ],
    model: Model = "fast",
    scene_file: SceneOption = None,
    points: PointsOption = False,
    scale: Scale = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for heat maps, density arrays, a result log and, with --points, labels.",
            file_okay=False,
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            help="Keep rows in this file. A rerun skips the photos in it.", dir_okay=False
        ),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(help="Count on this Dask scheduler's workers.", metavar="ADDRESS")
    ] = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Count the people in photos."""
    from crowdgauge.jobs.photos import CountOptions, count_sources
    from crowdgauge.media.finding import find_photos
    from crowdgauge.scene.scene import load_scene

    if cluster:
        need_extra("cluster", "distributed")
    scene = load_scene(scene_file) if scene_file else None
    sources, failures = find_photos(paths), 0
    options = CountOptions(model, scene, points, scale, out, log, cluster)
    columns = COUNT_COLUMNS + ("points",) * points
    with (
        row_output(RowFormatter(kind, columns, scene.zone_names if scene else ())) as write,
        progress_bar(len(sources), "Counting") as show,
        closing(count_sources(sources, options)) as rows,
    ):
        for done, row in enumerate(rows, start=1):
            write(row)
            show(done, f"{done:,} of {len(sources):,}")
            if "error" in row:
                failures += 1
                if not (kind is Format.TABLE and sys.stdout.isatty()):  # the row has just said it
                    say(f"error: {row['error']}")
    raise typer.Exit(1 if failures else 0)
