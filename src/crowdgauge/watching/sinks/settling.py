"""Which of a camera's faults people should hear of: those that last, or that keep coming back."""

from dataclasses import dataclass

from crowdgauge.watching.sinks.messages import CameraState

WELL = CameraState()


@dataclass
class Settling:
    """For one camera, by its own clock."""

    settles_in_s: float
    state: CameraState | None = None
    _time_s: float = 0
    _same_for_s: float = 0
    _trouble_s: float = 0
    """Rises in trouble and falls outside it, so a camera that is mostly down counts as down."""

    def has_settled(self, state: CameraState, time_s: float, told: CameraState | None) -> bool:
        """Whether `state` should replace the one that people were last `told`."""
        # A camera that is started again has its clock at 0.
        step_s, self._time_s = max(0, time_s - self._time_s), time_s
        if self.state is None:
            self._trouble_s = 0 if told == WELL else self.settles_in_s
        else:  # the time since the last frame was spent in its state
            self._trouble_s += -step_s if self.state == WELL else step_s
        self._trouble_s = min(max(self._trouble_s, 0), self.settles_in_s)
        self._same_for_s = self._same_for_s + step_s if state == self.state else 0
        self.state = state
        if self._same_for_s >= self.settles_in_s:
            return True
        if state == WELL:
            return self._trouble_s == 0
        return self._trouble_s == self.settles_in_s and told == WELL
