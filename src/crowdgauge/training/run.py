"""A training run from labels to a model file, started afresh or taken up again."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from pydantic import JsonValue
from torch import Tensor, nn

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.model_file import MODEL_NAME, find_model
from crowdgauge.datasets.checks import usable_samples
from crowdgauge.datasets.holdout import hold_out, labels_sha256
from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import TrainingError
from crowdgauge.evaluation.metrics import summarise
from crowdgauge.files import write_atomically
from crowdgauge.training.checkpoint import CHECKPOINT_NAME, RunState, load_tensors
from crowdgauge.training.finish import finish_run, held_out_scores, without_range
from crowdgauge.training.loop import Budget, Progress, run_loop
from crowdgauge.training.networks import build_network
from crowdgauge.training.patches import PatchSource
from crowdgauge.training.recipe import Recipe, load_recipe
from crowdgauge.training.trainer import Trainer
from crowdgauge.version import __version__

REPORT_NAME = "report.json"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainOptions:
    recipe: str | Path | None = None
    """By default `fast`, or `fine-tune` when there is a model to start from."""
    start_from: str | Path | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    hold_out: bool = True
    teacher: str | Path | None = None
    """A model whose density maps are learnt beside the labels."""


@dataclass(frozen=True)
class _Parent:
    path: Path
    counter: CrowdCounter
    weights: dict[str, Tensor]
    recipe: Recipe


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
    return train_on(training, validation, names, Path(out_dir), options, on_progress)


def train_on(
    training: Sequence[Sample],
    validation: Sequence[Sample],
    data_names: Sequence[str],
    out_dir: Path,
    options: TrainOptions,
    on_progress: Callable[[Progress], None],
) -> dict[str, Any] | None:
    parent = _load_parent(options.start_from) if options.start_from else None
    recipe_name = options.recipe or ("fine-tune" if parent else "fast")
    recipe = load_recipe(recipe_name, parent.recipe if parent else None)
    if parent and recipe.network != parent.recipe.network:
        raise TrainingError(f"{recipe_name}: describes another network than {options.start_from}")
    teacher = CrowdCounter(options.teacher) if options.teacher else None
    state = RunState(
        release=__version__,
        recipe=recipe,
        seed=options.seed,
        labels_sha256=labels_sha256(training),
        parent_sha256=parent.counter.sha256 if parent else None,
        teacher_sha256=teacher.sha256 if teacher else None,
    )
    saved, state = _resume(out_dir, state)
    recipe = state.recipe

    accelerator = Accelerator(cpu=not (torch.cuda.is_available() or torch.mps.is_available()))
    torch.manual_seed(options.seed)
    trainer = Trainer(_starting_network(recipe, parent, bool(saved)), recipe, accelerator)
    if saved:
        trainer.restore(saved)
    steps = options.steps or (None if options.minutes else recipe.schedule.steps)
    budget = Budget(steps, options.minutes)
    patches = PatchSource(training, recipe, teacher)
    run_loop(trainer, accelerator, state, patches, validation, budget, out_dir, on_progress)
    if not accelerator.is_main_process:
        return None

    _log.info("Exporting the model and scoring it on %d held-out photos", len(validation))
    parent_info = parent.counter.info if parent else None
    is_own_parent = parent and parent.counter.sha256 == state.parent_sha256
    provenance: dict[str, JsonValue] = {
        "data": list(data_names),
        "images": len(training),
        "parent": parent_info.training if parent_info and is_own_parent else None,
    }
    before = held_out_scores(parent.path, validation) if parent else []
    report = {
        "version": 1,
        "model": str(out_dir / MODEL_NAME),
        "steps": state.step,
        "minutes": round(state.seconds / 60, 2),
        "processes": accelerator.num_processes,
        "training_images": len(training),
        "before": without_range(summarise(before)) if before else None,
        "after": finish_run(
            trainer.averaged, state, training, validation, parent_info, provenance, out_dir
        ),
    }
    write_atomically(out_dir / REPORT_NAME, json.dumps(report, indent=2) + "\n")
    return report


def _load_parent(model: str | Path) -> _Parent:
    path = find_model(model)
    weights_path = path.with_suffix(".safetensors")
    if not weights_path.is_file():
        raise TrainingError(
            f"{model}: cannot be fine-tuned, as there are no float weights beside it "
            f"({weights_path.name}). Start from fast or from a model that you trained."
        )
    weights, state = load_tensors(weights_path)
    return _Parent(path, CrowdCounter(path), weights, state.recipe)


def _resume(out_dir: Path, fresh: RunState) -> tuple[dict[str, Tensor], RunState]:
    if not (out_dir / CHECKPOINT_NAME).exists():
        if (out_dir / MODEL_NAME).exists():
            raise TrainingError(f"{out_dir}: already holds a model. Choose another --out.")
        return {}, fresh
    tensors, saved = load_tensors(out_dir / CHECKPOINT_NAME)
    if saved.release != fresh.release and saved.recipe.name == fresh.recipe.name:
        # Shipped recipes and models change between releases. A run keeps those that it began with.
        kept = {"recipe", "parent_sha256", "teacher_sha256"}
        fresh = fresh.model_copy(update={key: getattr(saved, key) for key in kept})
    differences = {
        "recipe": saved.recipe.learning_settings() != fresh.recipe.learning_settings(),
        "seed": saved.seed != fresh.seed,
        "set of labels": saved.labels_sha256 != fresh.labels_sha256,
        "starting model": saved.parent_sha256 != fresh.parent_sha256,
        "teacher": saved.teacher_sha256 != fresh.teacher_sha256,
    }
    if changed := [name for name, differs in differences.items() if differs]:
        raise TrainingError(
            f"{out_dir}: holds a run with another {' and '.join(changed)}. Choose another --out."
        )
    _log.info("Resuming %s from step %d", out_dir, saved.step)
    return tensors, saved.model_copy(update={"recipe": fresh.recipe})


def _starting_network(recipe: Recipe, parent: _Parent | None, resuming: bool) -> nn.Module:
    pretrained = recipe.network.pretrained and not (parent or resuming)
    try:
        network = build_network(recipe.network, pretrained)
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        raise TrainingError(
            f"the backbone {recipe.network.backbone} cannot be built: {error}. Its weights are "
            "downloaded from huggingface.co on first use; `--from fast` works offline."
        ) from None
    if parent:
        network.load_state_dict(parent.weights)
    return network
