"""Results as rows: the same keys from the command line, the Python API and the service."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeAlias

from crowdgauge.version import __version__

if TYPE_CHECKING:  # `--help` imports this module, and should not wait for the runtime
    from crowdgauge.scene.figures import Survey
    from crowdgauge.scene.scene import Scene

Row: TypeAlias = dict[str, Any]

ROW_VERSION = 1


def survey_row(survey: "Survey", points: bool, zones: bool) -> Row:
    estimate = survey.estimate
    row = {
        "width": estimate.width,
        "height": estimate.height,
        "model": estimate.model,
        **rounded({"count": estimate.count, "low": estimate.low, "high": estimate.high}),
        "scale": round(estimate.scale, 2),
        "heads_too_small": estimate.heads_too_small,
        "doubts": list(estimate.doubts),
    }
    if zones:
        row["zones"] = [rounded(asdict(zone)) for zone in survey.zones]
    if points:
        row["points"] = estimate.points_xy.astype(float).round(1).tolist()
    return row


def provenance(
    photo_sha256: str,
    model_sha256: str,
    scene: "Scene | None",
    points: bool,
    scale: float | None = None,
) -> Row:
    """Everything that decides the figures, so that they can be defended or reused later."""
    scene_sha256 = scene.sha256 if scene else None
    return {
        "row_version": ROW_VERSION,
        "version": __version__,
        "settings": {"scale": scale, "points": points, "scene_sha256": scene_sha256},
        "photo_sha256": photo_sha256,
        "model_sha256": model_sha256,
    }


def rounded(figures: Row) -> Row:
    """To four decimals: far past the model's accuracy, but sums of figures still agree."""
    return {key: round(v, 4) if isinstance(v, float) else v for key, v in figures.items()}
