"""The end of a run: export, score the exported file, calibrate its range, and publish it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from pydantic import JsonValue
from torch import nn

from crowdgauge.counting.model_file import MODEL_NAME, ModelInfo
from crowdgauge.counting.ranges import COVERAGE, RangeCalibration, spread
from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import PhotoError
from crowdgauge.evaluation.metrics import PhotoScore, summarise
from crowdgauge.evaluation.scoring import score_samples
from crowdgauge.files import atomic_path
from crowdgauge.training.checkpoint import RunState, save_weights
from crowdgauge.training.export import export_model, save_model
from crowdgauge.training.patches import PatchSource
from crowdgauge.version import __version__

_EXPORT_CROPS = 48
_FEWEST_TO_CALIBRATE = 10
# A few held-out frames look like the training frames, so they cannot vouch for later footage.
_NARROWEST_OF_PARENT = 0.6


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
        figures = without_range(summarise(scores)) if scores else None
        record = provenance | {
            "crowdgauge": __version__,
            **state.model_dump(mode="json", exclude={"version"}),
            "held_out": figures,
        }
        calibration = _calibrate(scores, parent.range if parent else None)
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


def _calibrate(
    scores: Sequence[PhotoScore], parent: RangeCalibration | None
) -> RangeCalibration | None:
    """Split conformal prediction, on errors measured in each photo's own spread.

    It is done for the smaller and the larger crowds apart, and the wider is kept, so that easy
    photos cannot make up for a range that fails on hard ones.
    """
    if len(scores) < _FEWEST_TO_CALIBRATE:
        return parent
    by_size = sorted(scores, key=lambda score: score.count)
    errors = np.array([abs(s.error) / spread(s.count, s.doubt) for s in by_size])
    groups = np.array_split(errors, 2 if len(scores) >= 4 * _FEWEST_TO_CALIBRATE else 1)
    spreads = max(float(np.sort(g)[math.ceil(COVERAGE * (len(g) + 1)) - 1]) for g in groups)
    if parent:
        spreads = max(spreads, _NARROWEST_OF_PARENT * parent.spreads)
    return RangeCalibration(spreads=spreads, images=len(scores))
