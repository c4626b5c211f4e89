from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from crowdgauge.cli.options import (
    DatasetArgument,
    FormatOption,
    Scale,
    SceneOption,
    Skip,
    skipped_names,
)
from crowdgauge.cli.summaries import summaries_text
from crowdgauge.cli.terminal import emit, progress_bar, say
from crowdgauge.errors import CrowdgaugeError, PhotoError
from crowdgauge.reporting.row_formats import Format

if TYPE_CHECKING:
    from crowdgauge.datasets.samples import Sample
    from crowdgauge.evaluation.metrics import PhotoScore
    from crowdgauge.scene.scene import Scene


class SplitChoice(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"
    ALL = "all"


def evaluate(
    dataset: DatasetArgument,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="fast (the default), another shipped model, a file or a run. Twice: compare.",
        ),
    ] = None,
    split: Annotated[
        SplitChoice | None,
        typer.Option(help="By default test, else val, else all.", case_sensitive=False),
    ] = None,
    skip: Skip = None,
    scale: Scale = None,
    scene_path: SceneOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="A folder for per-photo rows, a plot, and the best and worst cases.",
            file_okay=False,
        ),
    ] = None,
    kind: FormatOption = Format.TABLE,
) -> None:
    """Score a model against labelled photos, or compare two on the same ones."""
    models = models or ["fast"]
    if len(models) > 2:
        raise typer.BadParameter("give one model, or two to compare", param_hint="--model")

    from crowdgauge.counting.counter import CrowdCounter
    from crowdgauge.counting.model_file import find_model
    from crowdgauge.datasets.checks import warn_of
    from crowdgauge.datasets.recognise import read_dataset
    from crowdgauge.evaluation.comparison import summarise_against
    from crowdgauge.evaluation.scoring import choose_samples, default_split
    from crowdgauge.scene.scene import load_scene

    for model in models:
        find_model(model)  # before the first one has been scored for minutes
    scene = load_scene(scene_path) if scene_path else None
    labels = read_dataset(dataset)
    warn_of(labels, [problem for problem in labels.problems if problem.kind != "missing_image"])
    chosen = cast(Any, split.value) if split else default_split(labels)
    samples = choose_samples(labels, chosen, skipped_names(skip))
    by_model = _scores_on_the_same_photos(models, samples, scale, scene)
    if not by_model[0]:
        raise CrowdgaugeError(f"{dataset}: none of its photos could be scored")
    failed = len(samples) - len(by_model[0])
    summaries = [
        {"model": model, "split": chosen, **summarise_against(scores, first), "failed": failed}
        for model, scores, first in zip(models, by_model, (None, by_model[0]), strict=False)
    ]
    emit(summaries_text(summaries, kind))
    if out:
        from crowdgauge.evaluation.report import write_extreme_cases, write_report

        folders = [out] if len(models) == 1 else [out / "first", out / "second"]
        for folder, model, summary, scores in zip(
            folders, models, summaries, by_model, strict=True
        ):
            write_report(folder, summary, scores)
            write_extreme_cases(folder, CrowdCounter(model), samples, scores, scale, scene)
    raise typer.Exit(1 if failed else 0)


def _scores_on_the_same_photos(
    models: list[str], samples: "list[Sample]", scale: float | None, scene: "Scene | None"
) -> "list[list[PhotoScore]]":
    """A photo that fails with either model is named once, and left out for both."""
    from crowdgauge.evaluation.scoring import score_samples

    by_model: list[dict[Sample, PhotoScore]] = []
    for model in models:
        by_model.append(scores := {})
        with progress_bar(len(samples), "Scoring") as show:
            results = zip(samples, score_samples(model, samples, scale, scene), strict=True)
            for done, (sample, result) in enumerate(results, start=1):
                show(done, f"{done:,} of {len(samples):,}")
                if isinstance(result, PhotoError):
                    say(f"error: {result}")
                else:
                    scores[sample] = result
        samples = list(scores)
    return [[scores[sample] for sample in samples] for scores in by_model]
