"""What is worth a person's attention. Programs get every change; a phone must not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from crowdgauge.watching.observation import AlertKey, Observation
from crowdgauge.watching.sinks.messages import (
    REMOVED,
    CameraState,
    Message,
    Told,
    alert_message,
    news,
    status_message,
    zone_figure,
)
from crowdgauge.watching.sinks.settling import Settling

SETTLES_IN_S = 15.0


@dataclass
class Pacing:
    """For one camera and one receiver, by the camera's own clock."""

    remind_every_s: float
    _time_s: float | None = None
    _is_group: bool = False
    _settling: Settling = field(default_factory=lambda: Settling(SETTLES_IN_S))
    _quiet_s: dict[AlertKey, float] = field(default_factory=dict)

    def news(
        self, seen: Observation, told: Told, wants_reminder: Callable[[AlertKey], bool]
    ) -> tuple[list[Message], Told]:
        step_s = 0 if self._time_s is None else max(0, seen.time_s - self._time_s)
        self._time_s, self._is_group = seen.time_s, self._is_group or seen.is_group
        seen = replace(seen, is_group=self._is_group)  # news of its removal does not say
        messages, after = news(seen, told, told.address)
        state = status_message(seen).camera
        has_settled = self._settling.has_settled(state, seen.time_s, told.camera)
        # A group's faults are its cameras', which speak for themselves.
        if seen.is_group or not (has_settled or seen.error == REMOVED):
            messages = [message for message in messages if message.alert]
            after = replace(after, camera=told.camera)
        changed = (message.alert for message in messages if message.alert)
        limits = {a.key for a in (*changed, *seen.standing.raised) if a.level == "limit"}
        messages = [message for message in messages if not _is_outranked(message, limits)]
        return messages + self._reminders(seen, step_s, wants_reminder), after

    def _reminders(
        self, seen: Observation, step_s: float, wants_reminder: Callable[[AlertKey], bool]
    ) -> list[Message]:
        limits = [alert for alert in seen.standing.raised if alert.level == "limit"]
        self._quiet_s = {a.key: self._quiet_s.get(a.key, -step_s) + step_s for a in limits}
        reminders = []
        for alert in limits:
            if 0 < self.remind_every_s <= self._quiet_s[alert.key]:
                self._quiet_s[alert.key] = 0
                if wants_reminder(alert.key):
                    now = zone_figure(seen, alert.zone, alert.measure)
                    if now is None:
                        unseen = CameraState(seen.status, (alert.zone,))
                        message = replace(alert_message(seen, alert), camera=unseen)
                    else:
                        message = alert_message(seen, replace(alert, value=now))
                    reminders.append(replace(message, is_reminder=True))
        return reminders


def _is_outranked(message: Message, limits: set[AlertKey]) -> bool:
    """A warning is no news while its limit stands, or changes along with it."""
    key = message.alert and message.alert.key
    return bool(key and key.level == "warning" and key._replace(level="limit") in limits)
