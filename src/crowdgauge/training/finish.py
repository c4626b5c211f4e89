"""The end of a run: export, score the exported file, calibrate it, and publish it."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from pydantic import JsonValue
from torch import nn

from crowdgauge.counting.model_file import MODEL_NAME, ModelInfo
from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import PhotoError
from crowdgauge.evaluation.metrics import PhotoScore, summarise
from crowdgauge.evaluation.scoring import score_samples
from crowdgauge.files import atomic_path
from crowdgauge.training.calibration import fit_gain, fit_range
from crowdgauge.training.checkpoint import RunState, save_weights
from crowdgauge.training.export import export_model, save_model
from crowdgauge.training.patches import PatchSource
from crowdgauge.version import __version__

_EXPORT_CROPS = 48


def finish_run(
    network: nn.Module,
    state: RunState,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    parent: ModelInfo | None,
    provenance: dict[str, JsonValue],
    out_dir: Path,
) -> dict[str, float | None] | None:
    """Write the model and its float weights, and return its held-out figures."""
    patches = PatchSource(training, state.recipe)
    crops = [patches.draw(state.recipe.patches, (state.seed, n)).rgb for n in range(_EXPORT_CROPS)]
    with atomic_path(out_dir / MODEL_NAME) as scratch:
        info = export_model(network, state.recipe, [crop.copy() for crop in crops], scratch)
        scores = held_out_scores(scratch, validation)
        if (gain := fit_gain(scores)) != 1:
            info = info.model_copy(update={"gain": gain})
            save_model(onnx.load(scratch), info, scratch)
            scores = held_out_scores(scratch, validation)
        figures = without_range(summarise(scores)) | {"gain": round(gain, 4)} if scores else None
        record = provenance | {
            "crowdgauge": __version__,
            **state.model_dump(mode="json", exclude={"version"}),
            "held_out": figures,
        }
        calibration = fit_range(scores, parent.range if parent else None)
        info = info.model_copy(update={"range": calibration, "training": record})
        save_model(onnx.load(scratch), info, scratch)
        save_weights((out_dir / MODEL_NAME).with_suffix(".safetensors"), network, state)
    return figures


def held_out_scores(model: Path, samples: Sequence[Sample]) -> list[PhotoScore]:
    results = score_samples(model, samples)
    return [result for result in results if not isinstance(result, PhotoError)]


def without_range(figures: dict[str, float | None]) -> dict[str, float | None]:
    """How often a range holds means nothing on the photos that calibrate it."""
    return {name: value for name, value in figures.items() if not name.startswith("range")}
