"""The record of a watch: its rows, an annotated video, a chart and a summary."""

import json
import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np

from crowdgauge.files import write_atomically
from crowdgauge.reporting.overlay import fit_within
from crowdgauge.reporting.plots import save_figure
from crowdgauge.reporting.row_log import RowLog
from crowdgauge.reporting.video_writer import VideoWriter
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.history.context import Context
from crowdgauge.watching.history.drawing import overview
from crowdgauge.watching.history.scratch import Scratch
from crowdgauge.watching.history.series import chart
from crowdgauge.watching.history.times import Clock
from crowdgauge.watching.observation import Observation
from crowdgauge.watching.pictures import draw_observation
from crowdgauge.watching.sinks.timeline import Timeline

_NAMES = ("rows{}.jsonl", "annotated{}.mp4", "chart{}.png", "summary{}.json", "context{}.json")
_VIDEO_SIDE_PX = 1280
_CONTEXT_EVERY_S = 60


class WatchRecord(ExitStack):
    """Nothing is written before the first observation, and no earlier record is overwritten."""

    def __init__(self, out_dir: Path, scene: Scene | None, video: bool) -> None:
        super().__init__()
        self._out_dir, self._wants_video = out_dir, video
        self._timeline, self._context = Timeline(scene.zone_names if scene else ()), Context()
        self._context_saved_s = -math.inf
        self._log: RowLog | None = None
        self._video: VideoWriter | None = None
        width, height = scene.file.image_size if scene else (1280, 720)
        shrink = _VIDEO_SIDE_PX / max(width, height)
        self._blank = np.zeros(
            (max(1, round(height * shrink)), max(1, round(width * shrink)), 3), np.uint8
        )

    def add(self, observation: Observation) -> None:
        log = self._log or self._start(observation)
        self._timeline.add(observation)
        self._context.add(observation)
        self._scratch.add(observation.row)
        log.append(observation.row)
        if self._video:
            self._add_picture(self._video, observation)
        if time.monotonic() - self._context_saved_s >= _CONTEXT_EVERY_S:
            # For a report while it runs, or after a kill. The rows will tell of a full disk.
            with suppress(OSError):
                self._context.save(self._context_path)
            self._context_saved_s = time.monotonic()
            self._scratch.forget_details()

    def _start(self, first: Observation) -> RowLog:
        numbers = (f"-{number}" if number > 1 else "" for number in count(1))
        choices = ([self._out_dir / name.format(number) for name in _NAMES] for number in numbers)
        paths = next(paths for paths in choices if not any(map(Path.exists, paths)))
        rows, video, chart_path, summary, self._context_path = paths
        self._clock = Clock(is_known=first.utc is not None)
        self._log = self.enter_context(RowLog(rows))
        self._scratch = self.enter_context(closing(Scratch()))
        self.callback(self._save_chart, chart_path, first.source)
        self.callback(self._context.save, self._context_path)
        self.callback(self._save_summary, summary, first.source, first.row.get("utc"))
        if self._wants_video:
            self._video = VideoWriter(video)
            self.callback(self._video.close)
        return self._log

    def _save_chart(self, path: Path, title: str) -> None:
        self._scratch.describe(self._scratch.first or 0, self._context.setup)
        found = chart(*self._scratch.finish(), points=1000)
        save_figure(overview(found, self._clock, title), path)

    def _save_summary(self, path: Path, source: str, start_utc: str | None) -> None:
        summary = {"version": 1, "source": source, "start_utc": start_utc}
        summary |= self._timeline.finish() | asdict(self._context.setup)
        del summary["sum_of"]  # only a group has one
        write_atomically(path, json.dumps(summary, indent=2) + "\n")

    def _add_picture(self, video: VideoWriter, observation: Observation) -> None:
        rgb = self._blank
        if observation.rgb is not None:
            rgb = fit_within(observation.rgb, _VIDEO_SIDE_PX)
        moment = f"{observation.time_s:.2f} s"
        if observation.utc:
            moment = f"{self._clock.text(observation.utc)} {self._clock.offset(observation.utc)}"
        video.add(draw_observation(observation, rgb, moment, with_alerts=True), observation.time_s)
