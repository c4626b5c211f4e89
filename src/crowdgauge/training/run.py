"""A training run from labels to a model file, started afresh or taken up again."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import JsonValue

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.model_file import MODEL_NAME, shipped_models
from crowdgauge.datasets.checks import usable_samples
from crowdgauge.datasets.holdout import hold_out, labels_sha256
from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import TrainingError
from crowdgauge.files import write_atomically
from crowdgauge.training.checkpoint import MINED_KEY, RunState
from crowdgauge.training.finish import finish_run
from crowdgauge.training.loop import Budget, Progress, devices, run_loop
from crowdgauge.training.patches import PatchSource
from crowdgauge.training.recipe import Recipe, load_recipe
from crowdgauge.training.sampling import PhotoGroup, crowds_and_empty
from crowdgauge.training.starting import (
    Parent,
    load_checkpoint,
    load_parent,
    resumed,
    starting_network,
)
from crowdgauge.training.trainer import Trainer
from crowdgauge.version import __version__

REPORT_NAME = "report.json"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainOptions:
    recipe: str | Path | Recipe | None = None
    """By default `fast`, or `fine-tune` when there is a model to start from."""
    start_from: str | Path | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    hold_out: bool = True
    teacher: str | Path | None = None
    """A model whose density maps are learnt beside the labels."""
    must_improve: bool = True
    """Hand over the starting model if the trained one is no better."""
    averaged_with: tuple[Path, float] | None = None
    """An earlier model of the same network, and its share in the finished weights."""


@dataclass(frozen=True)
class Photos:
    training: Sequence[Sample]
    validation: Sequence[Sample]
    data_names: Sequence[str]
    groups: Sequence[PhotoGroup] = ()
    """The training photos with their shares. By default, the recipe sets those."""


def train(
    datasets: Sequence[str | os.PathLike[str]],
    out_dir: str | os.PathLike[str],
    options: TrainOptions | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> dict[str, Any] | None:
    """Write `out_dir`/model.onnx and return a report, or None in all but the first process."""
    options = options or TrainOptions()
    training: list[Sample] = []
    validation: list[Sample] = []
    for path in datasets:
        dataset = read_dataset(path)
        learn, held = hold_out(usable_samples(dataset, ("train", "val", None)))
        if not learn:
            raise TrainingError(f"{path}: no labelled photos to train on (test photos never are)")
        training += learn if options.hold_out else learn + held
        validation += held if options.hold_out else []
    names = [Path(path).resolve().name for path in datasets]
    return train_on(Photos(training, validation, names), Path(out_dir), options, on_progress)


def train_on(
    photos: Photos, out_dir: Path, options: TrainOptions, on_progress: Callable[[Progress], None]
) -> dict[str, Any] | None:
    parent = load_parent(options.start_from) if options.start_from else None
    teacher = CrowdCounter(options.teacher) if options.teacher else None
    tensors, saved = load_checkpoint(out_dir)
    recipe = _recipe(options, parent, saved)
    state = RunState(
        release=__version__,
        recipe=recipe,
        seed=options.seed,
        labels_sha256=labels_sha256(photos.training),
        parent_sha256=parent.counter.sha256 if parent else None,
        teacher_sha256=teacher.sha256 if teacher else None,
    )
    if saved:
        state = resumed(saved, state, options.teacher in shipped_models(), out_dir)

    accelerator = devices()
    torch.manual_seed(options.seed)
    trainer = Trainer(starting_network(recipe, parent, bool(saved)), recipe, accelerator)
    groups = photos.groups or crowds_and_empty(photos.training, recipe.patches.empty_share)
    patches = PatchSource(groups, recipe, teacher)
    if MINED_KEY in tensors:
        patches.lottery.invented = tensors.pop(MINED_KEY).numpy()
    if saved:
        trainer.restore(tensors)
    steps = options.steps or (None if options.minutes else recipe.schedule.steps)
    budget = Budget(steps, options.minutes)
    run_loop(trainer, accelerator, state, patches, photos.validation, budget, out_dir, on_progress)
    if not accelerator.is_main_process:
        return None

    if options.averaged_with:
        earlier, share = options.averaged_with
        trainer.average_with(load_parent(earlier).weights, share)
    elif parent:
        trainer.average_with(parent.weights, recipe.schedule.starting_share)
    _log.info("Exporting the model and scoring it on %d held-out photos", len(photos.validation))
    is_own_parent = parent and parent.counter.sha256 == state.parent_sha256
    provenance: dict[str, JsonValue] = {
        "data": list(photos.data_names),
        "images": len(photos.training),
        "parent": parent.counter.info.training if parent and is_own_parent else None,
    }
    report = {
        "version": 1,
        "model": str(out_dir / MODEL_NAME),
        "steps": state.step,
        "minutes": round(state.seconds / 60, 2),
        "processes": accelerator.num_processes,
        "training_images": len(photos.training),
        **finish_run(
            trainer.averaged,
            state,
            groups,
            photos.validation,
            parent,
            options.must_improve,
            provenance,
            out_dir,
        ),
    }
    write_atomically(out_dir / REPORT_NAME, json.dumps(report, indent=2) + "\n")
    return report


def _recipe(options: TrainOptions, parent: Parent | None, saved: RunState | None) -> Recipe:
    asked = options.recipe or ("fine-tune" if parent else "fast")
    name = asked.name if isinstance(asked, Recipe) else Path(asked).stem
    if saved and saved.release != __version__ and saved.recipe.name == name:
        # Shipped recipes change or go between releases. A run keeps the one that it began with.
        return saved.recipe
    inherited = parent.recipe if parent else None
    recipe = asked if isinstance(asked, Recipe) else load_recipe(asked, inherited)
    if parent and not recipe.network.can_start_from(parent.recipe.network):
        raise TrainingError(f"{name}: describes another network than {options.start_from}")
    return recipe
