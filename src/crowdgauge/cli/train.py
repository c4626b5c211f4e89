import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdgauge.adapting.extra import TRAINING_MODULES
from crowdgauge.cli.options import DatasetArgument, FormatOption, Skip, number, skipped_names
from crowdgauge.cli.summaries import SUMMARY_LABELS
from crowdgauge.cli.terminal import emit, emit_record, need_extra, progress_bar, say
from crowdgauge.reporting.row_formats import Format

if TYPE_CHECKING:
    from crowdgauge.training.loop import Progress

_LOG_LINE_EVERY_S = 30

Out = Annotated[
    Path, typer.Option(help="The run's folder. Give it again to resume the run.", file_okay=False)
]
RecipeOption = Annotated[
    str | None,
    typer.Option(
        help="fast (the default), accurate, deep-fusion, conv5-only, ucf-qnrf, "
        "a TOML file, or with --from: fine-tune (the default)."
    ),
]
StartFrom = Annotated[
    str | None, typer.Option("--from", help="Fine-tune this model: fast, accurate or a model file.")
]
Minutes = Annotated[
    float | None, number("Train for this long, in place of the recipe's steps.", 0.001)
]
Steps = Annotated[int | None, typer.Option(help="Train this many steps, repeatably.", min=1)]
Seed = Annotated[
    int, typer.Option(help="Sets the first weights and the patches.", min=0, max=2**32)
]


def train(
    datasets: Annotated[
        list[Path], typer.Argument(help="Label files or folders.", metavar="DATASET...")
    ],
    out: Out,
    recipe: RecipeOption = None,
    start_from: StartFrom = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = 0,
    hold_out: Annotated[
        bool, typer.Option(help="Keep photos out of training, to measure error and set the range.")
    ] = True,
    teacher: Annotated[
        str | None, typer.Option(help="A better model, such as accurate, to learn from as well.")
    ] = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Train or fine-tune a model, and write it to OUT/model.onnx."""
    need_extra("train", *TRAINING_MODULES)
    from crowdgauge.training import run

    options = run.TrainOptions(recipe, start_from, minutes, steps, seed, hold_out, teacher)
    with _training_progress() as show:
        report = run.train(datasets, out, options, show)
    if report and kind is Format.TABLE:
        before, after = report.pop("before") or {}, report.pop("after") or {}
        del report["version"]
        report["held_out_images"] = after.get("images", 0)
        report |= {"held_out_mae_before": before.get("mae"), "held_out_mae_after": after.get("mae")}
    if report:
        emit_record(report, kind)


def build(
    file: Annotated[str, typer.Argument(help="fast, accurate, or a build file.")],
    data: Annotated[
        Path, typer.Option(help="The folder of its data sets.", exists=True, file_okay=False)
    ],
    out: Out,
) -> None:
    """Build a shipped model: every stage, its range and its exam."""
    need_extra("train", *TRAINING_MODULES)
    from crowdgauge.training.build import build_model

    with _training_progress() as show:
        model = build_model(file, data, out, show)
    if model:
        emit(f"{model}\n")


def cross_validate(
    dataset: DatasetArgument,
    out: Out,
    folds: Annotated[int, typer.Option(help="How many folds.", min=2)] = 5,
    recipe: RecipeOption = None,
    start_from: StartFrom = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = 0,
    skip: Skip = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Train one model for each fold, each with the whole budget, and pool the held-out scores."""
    need_extra("train", *TRAINING_MODULES)
    from crowdgauge.datasets.recognise import read_dataset
    from crowdgauge.evaluation.metrics import summarise
    from crowdgauge.evaluation.report import write_report
    from crowdgauge.training import cross_validation, run

    options = run.TrainOptions(recipe, start_from, minutes, steps, seed)
    with _training_progress() as show:
        by_fold = cross_validation.cross_validate(
            read_dataset(dataset), out, folds, options, skipped_names(skip), show
        )
    if scores := [score for fold in by_fold for score in fold]:
        fold_maes = [summarise(fold)["mae"] if fold else None for fold in by_fold]
        summary = {"folds": folds, **summarise(scores), "fold_mae": fold_maes}
        emit_record(summary, kind, SUMMARY_LABELS | {"fold_mae": "MAE of each fold"})
        write_report(out, summary, scores)


@contextmanager
def _training_progress() -> "Iterator[Callable[[Progress], None]]":
    """A bar on a terminal, and a line now and then in a log."""
    logged_at = -float("inf")
    with progress_bar(100, "Training") as show_bar:

        def show(progress: "Progress") -> None:
            nonlocal logged_at
            detail = f"step {progress.step}, loss {progress.loss:.3g}"
            if progress.validation_mae is not None:
                detail += f", validation MAE {progress.validation_mae:.1f}"
            show_bar(100 * progress.fraction, detail)
            if not sys.stderr.isatty() and time.monotonic() - logged_at > _LOG_LINE_EVERY_S:
                logged_at = time.monotonic()
                say(f"{progress.fraction:.0%}: {detail}")

        yield show
