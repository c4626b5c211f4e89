"""A message as sentences that a person can act on."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from crowdgauge.scene.measures import ALERT_MEASURES
from crowdgauge.watching.observation import Alert
from crowdgauge.watching.sinks.messages import REMOVED, CameraState, Message

_LATE_AFTER = timedelta(minutes=2)
_LONGEST_TEXT = 150
_MOST_NAMES = 5
# What some service reads as a mention, a link, an emoji or a style.
_MARKUP = re.compile(
    r"[@<>\[\]{}*~`|\\]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|&(?=#?\w+;)|(?<=www)\.", re.I
)
_TO_FULL_WIDTH = 0xFEE0
_SPELT_OUT = {
    "per_m2": "{} people/m²",
    "peak_per_m2": "{} people/m² at the densest spot",
    "speed_m_s": "people moving at {} m/s",
    "stopped_per_m2": "{} people/m² at a standstill",
    "counterflow_pct": "{}% of people walking against the flow",
    "in_per_min": "{} people a minute going in",
    "out_per_min": "{} people a minute going out",
}
_CLEARED = {"warning": "Crowd warning cleared", "limit": "Crowd limit cleared"}
_NO_LONGER = {"near_limit": "no longer near its limit", "rising": "no longer heading for its limit"}
_FAULTS = {
    "no_signal": "has no signal",
    "no_picture": "has no usable picture",
    "frozen": "shows a frozen picture",
    "view_moved": "has moved, so its zones may be in the wrong place",
}


@dataclass(frozen=True)
class Words:
    title: str
    body: str
    urgency: Literal["info", "success", "warning", "failure"]


def trial_words() -> Words:
    body = f"This is a test, sent at {_clock(datetime.now(UTC))}. Crowd alerts will arrive here."
    return Words("Test from crowdgauge", body, "info")


def words_for(message: Message) -> Words:
    if message.utc is None:
        when, late = f"{timedelta(seconds=round(message.time_s))} into the recording", ""
    else:
        moment = datetime.fromisoformat(message.utc)
        when, delay = _clock(moment), datetime.now(UTC) - moment
        late = f" This message is {delay // timedelta(minutes=1):,} minutes late."
        late *= message.is_live and delay >= _LATE_AFTER
    words = _of_alert(message, message.alert, when) if message.alert else _of_camera(message, when)
    return Words(words.title, words.body + late, words.urgency)


def as_text(text: str) -> str:
    """Signs that could act as markup become their full-width twins, which read the same."""
    text = " ".join(text.split())
    text = "".join(c for c in text if c.isprintable() or c in "\u200c\u200d")  # joiners spell words
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    text = unicodedata.normalize("NFC", text)
    return _MARKUP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)


def unseen_in_words(state: CameraState, listed: Callable[[Sequence[str]], str]) -> str:
    lacks = {"see": state.unseen_zones, "follow movement at": state.unseen_movement}
    return ", and ".join(f"cannot {act} {listed(names)}" for act, names in lacks.items() if names)


def _of_alert(message: Message, alert: Alert, when: str) -> Words:
    place = f"{_name(alert.zone)} on camera {_name(message.source)}"
    place = f"The total for {_name(message.source)}" if message.is_group else place
    is_early = alert.cause != "threshold"
    level = "limit" if alert.level == "limit" or is_early else "warning level"
    figure, threshold = _figure(message, alert), f"The {level} is {alert.threshold:,.10g}."
    if alert.reason == "removed":
        body = (
            f"{place} is no longer watched for this {alert.level}, as of {when}, so its alert is "
            "withdrawn. This says nothing about the crowd."
        )
        return Words("Crowd alert withdrawn", body, "info")
    if alert.event == "cleared":
        state = _NO_LONGER.get(alert.cause, f"back under its {level}")
        body, title = f"{place} was {state} at {when}: {figure}. {threshold}", _CLEARED[alert.level]
        if message.standing_level:
            standing = f"A {message.standing_level} alert still stands there."
            return Words(title, f"{body} {standing}", "warning")
        return Words(title, body, "success")
    is_unseen = alert.zone in message.camera.unseen_zones
    is_whole = message.camera.status == "ok" and not is_unseen
    doubt = "" if is_whole else " Not all of it can be seen, so there may be more."
    facts = f"{figure}. {threshold}{doubt}"
    if message.is_reminder:
        now = f"It cannot be seen: send someone to look. {threshold}" if is_unseen else facts
        body = f"{place} still had a limit alert at {when}{'.' if is_unseen else ':'} {now}"
        return Words("Reminder: crowd LIMIT", body, "failure")
    if alert.cause == "near_limit":
        body = f"{place} may have reached its limit at {when}, allowing for counting error: {facts}"
        return Words("Crowd warning: close to the limit", body, "warning")
    if alert.cause == "rising":
        soon = f"in about {max(10, round(alert.seconds_to_limit or 0, -1)):.0f} seconds"
        change = "rising" if message.is_group else "filling"
        body = f"{place} was {change} at {when}, and may reach its limit {soon}: {facts}"
        return Words("Crowd warning: filling", body, "warning")
    body = f"{place} reached its {level} at {when}: {facts}"
    if alert.level == "limit":
        return Words("Crowd LIMIT reached", body, "failure")
    return Words("Crowd warning", body, "warning")


def _figure(message: Message, alert: Alert) -> str:
    measure = ALERT_MEASURES[alert.measure]

    def number(value: float) -> str:
        return f"{value:,.{measure.decimals}f}"

    text = _SPELT_OUT.get(measure.key, measure.shown_as).format(number(alert.value))
    if message.low is None or message.high is None:
        return text
    return f"{text} (likely {number(message.low)} to {number(message.high)})"


def _of_camera(message: Message, when: str) -> Words:
    camera, state = f"Camera {_name(message.source)}", message.camera
    if message.error == REMOVED:
        return Words("No longer watched", f"{_name(message.source)} was removed at {when}.", "info")
    if state == CameraState():
        return Words("Camera working again", f"{camera} can see again, as of {when}.", "success")
    fault = _FAULTS.get(state.status) or unseen_in_words(state, _names)
    cause = f" ({as_text(message.error)})" if message.error else ""
    body = f"{camera} {fault}, as of {when}{cause}. Crowding there may go unnoticed."
    return Words("Camera fault", body, "warning")


def _name(name: str) -> str:
    return f"“{as_text(name)}”"


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(_name, names[:_MOST_NAMES])) + more


def _clock(moment: datetime) -> str:
    local = moment.astimezone()
    day = "" if local.date() == datetime.now().date() else f" on {local.day} {local:%B}"
    return f"{local:%H:%M:%S %Z}{day}"
