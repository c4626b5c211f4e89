import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdgauge.cli.options import FormatOption, Model
from crowdgauge.cli.terminal import progress_bar, row_output, say
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import unused_path, write_atomically
from crowdgauge.reporting.row_formats import Format, RowFormatter


def total(
    paths: Annotated[
        list[str],
        typer.Argument(help="Overlapping photos, their folder, or a video.", metavar="PATH..."),
    ],
    model: Model = "fast",
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for a picture of what was counted where, and the row.", file_okay=False
        ),
    ] = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Give one total for overlapping photos or a panning video, counting each place once."""
    from crowdgauge.counting.counter import CrowdCounter
    from crowdgauge.media.finding import HEAT_MAP_ENDING
    from crowdgauge.reporting.overlay import jpeg
    from crowdgauge.totals import total as totals

    counter = CrowdCounter(model)
    with row_output(RowFormatter(kind, totals.COLUMNS)) as write:
        try:
            with progress_bar(100, "Totalling") as show:
                show(0, "joining")
                found = totals.total(
                    paths, counter, lambda done, of: show(100 * done / of, f"{done} of {of}")
                )
        except CrowdgaugeError as error:
            write(totals.error_row(paths, error))
            if not (kind is Format.TABLE and sys.stdout.isatty()):  # the row has just said it
                say(f"error: {error}")
            raise typer.Exit(1) from None
        write(found.row, found.table_lines)
    if out:
        # With this ending, it is not taken for one of the photos when their folder is given again.
        path = unused_path(out, "total", HEAT_MAP_ENDING)
        write_atomically(path, jpeg(found.picture()))
        stem = path.name.removesuffix(HEAT_MAP_ENDING)
        write_atomically(unused_path(out, stem, ".json"), json.dumps(found.row, indent=2) + "\n")
        say(f"What was counted where: {path}")
