from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdgauge.cli.options import DatasetArgument, FormatOption
from crowdgauge.cli.terminal import emit, emit_record, say
from crowdgauge.reporting.row_formats import Format, printable

if TYPE_CHECKING:
    from crowdgauge.datasets.samples import Sample


def inspect(
    dataset: DatasetArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Draw photo, points and target side by side into this folder.", file_okay=False
        ),
    ] = None,
    draw: Annotated[int, typer.Option(help="How many photos --out draws.", min=1)] = 8,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Show what a set of labels holds, and what is wrong with it."""
    from crowdgauge.datasets.checks import check_photos
    from crowdgauge.datasets.recognise import read_dataset

    labels = read_dataset(dataset)
    problems = check_photos(labels)
    images: Counter[str] = Counter()
    heads: Counter[str] = Counter()
    for sample in labels.samples:
        images[sample.split or "unsplit"] += 1
        heads[sample.split or "unsplit"] += len(sample.points_xy)
    summary = {
        "format": labels.format,
        "images": images.total(),
        "heads": heads.total(),
        "empty_images": sum(not len(sample.points_xy) for sample in labels.samples),
    }
    if kind is Format.TABLE:
        splits = {split: f"{images[split]} images, {heads[split]} heads" for split in images}
        emit_record(summary | splits | {"problems": len(problems)}, kind)
        emit("".join(f"  {printable(problem)}\n" for problem in problems))
    else:
        by_split = {split: {"images": images[split], "heads": heads[split]} for split in images}
        listed = [{"kind": p.kind, "path": str(p.path), "detail": p.detail} for p in problems]
        emit_record(summary | {"splits": by_split, "problems": listed}, kind)

    broken = {p.path for p in problems if p.kind in ("missing_image", "unreadable_image")}
    if out:
        _draw([sample for sample in labels.samples if sample.image_path not in broken], draw, out)
    raise typer.Exit(1 if broken else 0)


def _draw(samples: "list[Sample]", most: int, out: Path) -> None:
    from crowdgauge.files import unused_path
    from crowdgauge.media.photos import read_rgb
    from crowdgauge.reporting.label_figures import comparison_figure
    from crowdgauge.reporting.plots import save_figure

    chosen = samples[:: max(1, len(samples) // most)][:most]
    for sample in chosen:
        figure = comparison_figure(sample, read_rgb(sample.image_path))
        save_figure(figure, unused_path(out, sample.image_path.stem, ".labels.jpg"))
    say(f"Drew {len(chosen)} photos into {out}")
