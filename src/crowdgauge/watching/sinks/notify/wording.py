"""A message as sentences that a person can act on."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from crowdgauge.scene.measures import MEASURES
from crowdgauge.watching.observation import Alert
from crowdgauge.watching.sinks.messages import REMOVED, Message

_LATE_AFTER = timedelta(minutes=2)
_LONGEST_TEXT = 150
_MOST_NAMES = 5
# What some service reads as a mention, a link, an emoji or a style.
_MARKUP = re.compile(
    r"[@<>\[\]{}*~`|\\]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|&(?=#?\w+;)|(?<=www)\.", re.I
)
_TO_FULL_WIDTH = 0xFEE0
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
        late *= delay >= _LATE_AFTER
    words = _of_alert(message, message.alert, when) if message.alert else _of_camera(message, when)
    return Words(words.title, words.body + late, words.urgency)


def as_text(text: str) -> str:
    """Signs that could act as markup become their full-width twins, which read the same."""
    text = " ".join(text.split())
    text = "".join(c for c in text if c.isprintable() or c in "\u200c\u200d")  # joiners spell words
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    text = unicodedata.normalize("NFC", text)
    return _MARKUP.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), text)


def _of_alert(message: Message, alert: Alert, when: str) -> Words:
    place = f"{_name(alert.zone)} on camera {_name(message.source)}"
    level = "limit" if alert.level == "limit" else "warning level"
    figure = _figure(message, alert)
    threshold = f"The {level} is {alert.threshold:,g}."
    if alert.reason == "removed":
        body = (
            f"The {alert.level} alert for {place} was withdrawn at {when}, because it is no longer "
            "being watched for. This says nothing about the crowd."
        )
        return Words("Crowd alert withdrawn", body, "info")
    if alert.event == "cleared":
        body = f"{place} was back under its {level} at {when}: {figure}. {threshold}"
        if message.standing_level:
            body += f" A {message.standing_level} alert still stands there."
            return Words(f"Crowd {alert.level} cleared", body, "warning")
        return Words(f"Crowd {alert.level} cleared", body, "success")
    is_clear = message.camera.status == "ok" and alert.zone not in message.camera.unseen_zones
    doubt = "" if is_clear else " The camera cannot see it properly, so there may be more."
    if message.is_reminder:
        now = f"Now: {figure}." if is_clear else "It cannot be seen now: send someone to look."
        body = f"The limit alert for {place} still stood at {when}. {now} {threshold}"
        return Words("Reminder: crowd LIMIT", body, "failure")
    body = f"{place} reached its {level} at {when}: {figure}. {threshold}{doubt}"
    if alert.level == "limit":
        return Words("Crowd LIMIT reached", body, "failure")
    return Words("Crowd warning", body, "warning")


def _figure(message: Message, alert: Alert) -> str:
    measure = MEASURES[alert.measure]

    def number(value: float) -> str:
        return f"{value:,.{measure.decimals}f}"

    unit = measure.unit.replace("peak/m²", "people/m² at the densest spot")
    if message.low is None or message.high is None:
        return f"{number(alert.value)} {unit}"
    return f"{number(alert.value)} {unit} (likely {number(message.low)} to {number(message.high)})"


def _of_camera(message: Message, when: str) -> Words:
    camera, state = f"Camera {_name(message.source)}", message.camera
    if message.error == REMOVED:
        return Words("Camera removed", f"{camera} was removed at {when}.", "info")
    if state.status == "ok" and not state.unseen_zones:
        return Words("Camera working again", f"{camera} could see again at {when}.", "success")
    fault = _FAULTS.get(state.status) or f"cannot see {_names(state.unseen_zones)}"
    cause = f" ({as_text(message.error)})" if message.error else ""
    body = f"{camera} {fault}, as of {when}{cause}. Crowding there may go unnoticed."
    return Words("Camera fault", body, "warning")


def _name(name: str) -> str:
    return f"“{as_text(name)}”"


def _names(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(_name, names[:_MOST_NAMES])) + more


def _clock(moment: datetime) -> str:
    local = moment.astimezone()
    day = "" if local.date() == datetime.now().date() else f" on {local.day} {local:%B}"
    return f"{local:%H:%M:%S %Z}{day}"
