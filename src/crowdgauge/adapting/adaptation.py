"""One camera's way from stored frames to a better model or a correction factor."""

import time
from pathlib import Path

from crowdgauge.adapting.corrections import FactorFinder, uncorrected, with_corrections
from crowdgauge.adapting.factors import Finding
from crowdgauge.adapting.fine_tuner import FineTuner
from crowdgauge.adapting.frames import Frames
from crowdgauge.adapting.gathering import after_a_frame, frame_to_store, plan_for
from crowdgauge.adapting.records import (
    AdaptingError,
    CameraRecord,
    Plan,
    RunRecord,
    disk_errors,
    write_record,
)
from crowdgauge.adapting.runs import Run, Runs, divide
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.datasets.samples import Split
from crowdgauge.scene.scene import Scene
from crowdgauge.scene.scene_file import Correction
from crowdgauge.watching.site import Site, WatchedCamera

RECORD_NAME = "camera.json"


class Adaptation:
    """Nothing is written until frames are asked for. Callers make one change at a time."""

    def __init__(self, site: Site, tuner: FineTuner, folder: Path, record: CameraRecord) -> None:
        self._site, self.tuner, self._folder = site, tuner, folder
        self.name, self.plan = record.camera, record.plan
        self.frames, self.runs = Frames(folder / "frames"), Runs(folder / "runs")
        self.waits_because: str | None = None
        self._factors = FactorFinder()

    @property
    def camera(self) -> WatchedCamera | None:
        """None once it has been removed. Its frames can then still be seen and deleted."""
        return self._site.cameras.get(self.name)

    @property
    def in_force(self) -> Run | None:
        model = self.camera.entry.model if self.camera else None
        return next((run for run in self.runs.by_id.values() if self._is(run, model)), None)

    @property
    def learnt(self) -> list[int]:
        """The frames that the model in force knows by heart, so that they cannot test it."""
        return run.record.learnt if (run := self.in_force) else []

    def take_frames(self, frames: int, over_s: float) -> None:
        """The first at once. If that fails, nothing is planned."""
        self.frames.check_room(frames + (self.plan.frames_left if self.plan and frames == 1 else 0))
        frame = frame_to_store(self._watched().current())
        self._set_plan(self.plan)
        self.frames.add(*frame)
        if frames > 1:
            self._set_plan(after_a_frame(plan_for(frames, over_s)))

    def take_due_frame(self) -> None:
        if self.plan is None or time.time() < self.plan.next_at_s:
            return
        try:
            self.frames.add(*frame_to_store(self._watched().current()))
            self._set_plan(after_a_frame(self.plan))
        except AdaptingError as error:
            self.waits_because = str(error)

    def stop_taking(self) -> None:
        if self.plan:
            self._set_plan(None)

    def delete_frames(self, frame_id: int | None = None) -> None:
        """One, or else all, with those still to be taken."""
        for run in filter(self.tuner.progress, self.runs.by_id.values()):
            if frame_id in (None, *run.record.learnt, *run.record.held_out):
                raise AdaptingError("A fine-tune is using the frames. Stop it first.")
        if frame_id is None:
            self.stop_taking()
            self.frames.delete_all()
        else:
            self.frames.delete(frame_id)

    def fine_tune(self, steps: int) -> None:
        self.tuner.check_ready()
        camera, in_force = self._watched(), self.in_force
        learnt, held_out = divide(self.frames.checked, self.learnt)
        scene = camera.scene
        if scene and not all(scene.fits(*self.frames.get(frame).size) for frame in held_out):
            scene = None
        record = RunRecord(
            steps=steps,
            start_from=in_force.record.start_from if in_force else camera.counter.name,
            compared_with=camera.counter.name,
            replaces=camera.entry.model,
            learnt=learnt,
            held_out=held_out,
            scene=uncorrected(scene).file if scene else None,
        )
        splits: dict[int, Split | None] = dict.fromkeys(learnt, "train")
        splits |= dict.fromkeys(held_out, "test")
        self.tuner.start(self.runs.add(record, self.frames.labels_csv(splits, "../../frames")))

    def resume(self, run: Run) -> None:
        if run.result:
            raise AdaptingError("That fine-tune has finished already.")
        if not {*run.record.learnt, *run.record.held_out} <= self.frames.records.keys():
            raise AdaptingError("Some of that fine-tune's frames were deleted. Start a new one.")
        self.tuner.start(run)

    def delete_run(self, run_id: int) -> None:
        run = self.runs.get(run_id)
        if any(self._is(run, camera.entry.model) for camera in self._site.cameras.values()):
            raise AdaptingError("That model is in force. Go back to the earlier one first.")
        if any(self._is(run, later.record.replaces) for later in self.runs.by_id.values()):
            raise AdaptingError("A later fine-tune goes back to this one. Delete that one first.")
        self.tuner.stop(run)
        self.runs.delete(run_id)

    def put_in_force(self, run: Run) -> None:
        if not (result := run.result):
            raise AdaptingError("That fine-tune has not finished.")
        if not result.is_improved:
            raise AdaptingError("That fine-tune did not lower the error on the held-out frames.")
        model = run.model.relative_to(self._site.path.parent.absolute())
        self._site.use_model(self._watched().entry.name, model.as_posix())

    def go_back(self) -> None:
        if not (run := self.in_force):
            raise AdaptingError("No fine-tuned model is in force.")
        self._site.use_model(self.name, run.record.replaces)

    def findings(self) -> dict[str, Finding]:
        """For each zone. It counts the checked frames, so it is slow the first time."""
        camera = self._watched()
        return self._findings(camera.counter, camera.scene)

    def correct(self, zone: str) -> None:
        counter, scene = self._watched().counter, self._scene_with(zone)
        finding = self._findings(counter, scene)[zone]
        if finding.factor is None:
            raise AdaptingError(f"{zone}: no factor is offered. {finding.why_not}")
        correction = Correction(
            factor=finding.factor, up_to=round(finding.most_counted, 1), model_sha256=counter.sha256
        )
        # Read again, in case it was edited while the frames were counted.
        self._site.put_scene(
            self.name, with_corrections(self._scene_with(zone), {zone: correction})
        )

    def remove_correction(self, zone: str) -> None:
        self._site.put_scene(self.name, with_corrections(self._scene_with(zone), {zone: None}))

    def _findings(self, counter: CrowdCounter, scene: Scene | None) -> dict[str, Finding]:
        if not (scene and scene.zone_names):
            return {}
        frames, learnt = self.frames, self.learnt
        usable = (f for f in frames.checked if f not in learnt and scene.fits(*frames.get(f).size))
        return self._factors.findings(counter, scene, [*map(frames.sample, usable)])

    def _scene_with(self, zone: str) -> Scene:
        scene = self._watched().scene
        if scene is None or zone not in scene.zone_names:
            raise AdaptingError("zone: the camera has no zone of that name")
        return scene

    def _watched(self) -> WatchedCamera:
        if camera := self.camera:
            return camera
        raise AdaptingError("This camera has been removed.")

    def _is(self, run: Run, model: str | None) -> bool:
        """Whether a cameras file's `model` names this run."""
        path = (self._site.path.parent / model).resolve() if model else None
        return path in (run.model.resolve(), run.folder.resolve())

    def _set_plan(self, plan: Plan | None) -> None:
        """In memory first, so that a full disk can neither repeat a frame nor refuse a stop."""
        self.plan, self.waits_because = plan, None
        with disk_errors(self._folder):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds pictures of people
        write_record(self._folder / RECORD_NAME, CameraRecord(camera=self.name, plan=plan))
