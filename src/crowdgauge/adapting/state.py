"""An adaptation as JSON, for the API and the page."""

import time
from dataclasses import asdict
from pathlib import Path

from crowdgauge.adapting.adaptation import Adaptation
from crowdgauge.adapting.extra import can_train
from crowdgauge.adapting.records import utc_of
from crowdgauge.adapting.runs import FEWEST_CHECKED, Run
from crowdgauge.reporting.rows import Row


def state_row(adaptation: Adaptation) -> Row:
    camera, plan, in_force = adaptation.camera, adaptation.plan, adaptation.in_force
    taking = plan and {
        "frames_left": plan.frames_left,
        "next_in_s": max(0, round(plan.next_at_s - time.time())),
        "waits_because": adaptation.waits_because,
    }
    return {
        "camera": adaptation.name,
        "is_watched": camera is not None,
        "model": _model_name(adaptation, camera.counter.name) if camera else None,
        "can_fine_tune": can_train(),
        "fewest_checked": FEWEST_CHECKED,
        "taking": taking,
        "frames": [
            {"id": key, "utc": utc_of(key), "state": frame.state, "people": len(frame.points)}
            for key, frame in adaptation.frames.records.items()
        ],
        "runs": [
            {"id": key, "utc": utc_of(key), "is_in_force": run is in_force}
            | _run_row(adaptation, run)
            for key, run in adaptation.runs.by_id.items()
        ],
    }


def correction_rows(adaptation: Adaptation) -> list[Row]:
    """What the checked frames offer each zone, and the factor that it has now."""
    findings, camera, rows = adaptation.findings(), adaptation.camera, []
    for zone in camera.scene.file.zones if camera and camera.scene else ():
        if camera and (finding := findings.get(zone.name)):
            held = zone.correction
            has_lapsed = bool(held and held.model_sha256 != camera.counter.sha256)
            present = {"present_factor": held and held.factor, "has_lapsed": has_lapsed}
            rows.append({"zone": zone.name, **asdict(finding), **present})
    return rows


def _run_row(adaptation: Adaptation, run: Run) -> Row:
    # In this order, a run that ends meanwhile is never taken for a stopped one.
    progress, result, failure = adaptation.tuner.progress(run), run.result, run.failure
    return {
        "status": "done"
        if result
        else "running"
        if progress
        else "failed"
        if failure
        else "stopped",
        "compared_with": _model_name(adaptation, run.record.compared_with),
        "steps": run.record.steps,
        "frames_learnt": len(run.record.learnt),
        "frames_held_out": len(run.record.held_out),
        "progress": None if result else progress,
        "error": failure,
        "result": result and result.model_dump(exclude={"version"}),
    }


def _model_name(adaptation: Adaptation, model: str) -> str | int:
    """A fine-tune of this camera goes by its id."""
    runs = adaptation.runs.by_id.items()
    return next((key for key, run in runs if run.model.resolve() == Path(model).resolve()), model)
