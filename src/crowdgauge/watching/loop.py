"""The one loop, for `watch` and `serve` alike: frames, through a monitor, into sinks."""

import math
import time
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from crowdgauge.counting.runtime import core_count
from crowdgauge.jobs.ordered import in_order
from crowdgauge.media.frames import Frame
from crowdgauge.media.sources import Source
from crowdgauge.watching.monitor import Look, Monitor, has_movement
from crowdgauge.watching.observation import FALLEN_BEHIND, Observation

_COUNTING_TIME_S = 2.0
_CAUGHT_UP_AFTER = 3  # allowances


class Sink(Protocol):
    def add(self, observation: Observation) -> None: ...

    def close(self) -> None: ...


def allowance_s(every_s: float, stall_after_s: float) -> float:
    """How old a camera's frame may grow and still speak for the crowd now."""
    return every_s + stall_after_s + _COUNTING_TIME_S


class Loop:
    def __init__(
        self, source: Source, monitor: Monitor, turns: Executor, allowance_s: float
    ) -> None:
        self._source, self._monitor, self._turns = source, monitor, turns
        self._allowance_s = allowance_s
        self._turn: Future[Look] | None = None
        self._is_stopped = False
        self._late_at_s = -math.inf

    def run(
        self, sinks: Sequence[Sink], refuse_misfit_within_s: float = math.inf
    ) -> Generator[Observation]:
        self._set_reel()
        looks = self._live_looks() if self._source.is_live else self._recorded_looks()
        with closing(looks), suppress(CancelledError):
            for look in looks:
                self._set_reel()
                if not (observation := self._observe(look)):
                    continue
                if observation.survey:
                    # From the start, it is the wrong scene. Later, the camera has changed.
                    if look.misfit and look.frame.time_s < refuse_misfit_within_s:
                        raise look.misfit
                    refuse_misfit_within_s = 0
                if self._source.is_live:
                    allowance = self._allowance_s
                    is_behind = time.monotonic() - self._late_at_s < _CAUGHT_UP_AFTER * allowance
                    observation = replace(observation, is_behind=is_behind, allowance_s=allowance)
                for sink in sinks:
                    sink.add(observation)
                yield observation

    def stop(self) -> None:
        """From any thread. Only a frame that is being counted already is finished."""
        self._is_stopped = True
        self._source.close()
        if self._turn:
            self._turn.cancel()

    def _observe(self, look: Look) -> Observation | None:
        try:
            if not look.frame.is_extra:
                return self._monitor.observe(look)
            self._monitor.follow(look)
        except Exception as error:
            if not self._source.is_live:
                raise
            return self._monitor.observe(self._failed(look.frame, error))
        return None

    def _set_reel(self) -> None:
        scene, reel = self._monitor.scene, self._source.reel
        reel.is_on, reel.runs_to_the_end = has_movement(scene), bool(scene and scene.file.lines)

    def _recorded_looks(self) -> Generator[Look]:
        submit, look = self._turns.submit, self._monitor.look
        tasks = ((0, partial(submit, look, frame)) for frame in self._source.frames)
        return in_order(tasks, core_count(), ahead_per_worker=2)

    def _live_looks(self) -> Generator[Look]:
        """Each camera has at most one frame in the first-come queue, so all get equal turns."""
        shown: Frame | None = None
        for frame in self._source.frames:
            if frame.load is None:
                shown = None
                yield self._monitor.look(frame)
                continue
            self._turn = turn = self._turns.submit(self._look_at_freshest, frame)
            stale_at_s = ((shown or frame).clock_s or 0) + self._allowance_s
            with suppress(TimeoutError):
                turn.exception(stale_at_s - time.monotonic())
            now_s, utc = time.monotonic(), datetime.now(UTC)
            if not (turn.running() or turn.done()):
                self._late_at_s = now_s
                time_s = frame.time_s + now_s - (frame.clock_s or 0)
                yield self._monitor.look(Frame(time_s, None, utc, FALLEN_BEHIND, now_s))
            look = turn.result()
            if time.monotonic() > stale_at_s:
                self._late_at_s = time.monotonic()
            shown = look.frame
            yield look

    def _look_at_freshest(self, frame: Frame) -> Look:
        if self._is_stopped:
            raise CancelledError
        frame = self._source.freshest(frame)
        try:
            return self._monitor.look(frame)
        except Exception as error:
            return self._failed(frame, error)

    def _failed(self, frame: Frame, error: Exception) -> Look:
        """One bad frame must not end a camera's watch, which nobody would be told of."""
        fault = f"the frame could not be counted: {error}"
        return Look(replace(frame, lead_up=()), fault, scene=self._monitor.scene)
