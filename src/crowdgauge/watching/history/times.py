"""Moments as the history holds them, in milliseconds since 1970, and as people read them."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from dateutil.tz import tzlocal

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.watching.observation import utc_text

SECOND, MINUTE, QUARTER, HOUR, DAY = 1000, 60_000, 900_000, 3_600_000, 86_400_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Leaves room to round a period outwards, in any time zone.
LATEST = (datetime(2999, 1, 1, tzinfo=UTC) - EPOCH) // timedelta(milliseconds=1)


def ms_of(moment: datetime | str) -> int:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    return (moment - EPOCH) // timedelta(milliseconds=1)


def moment_of(ms: float) -> datetime:
    return EPOCH + timedelta(milliseconds=int(ms))


def text_of(ms: float) -> str:
    return utc_text(moment_of(ms))


def floor(ms: int, step: int) -> int:
    return ms // step * step


def ceil(ms: int, step: int) -> int:
    return -floor(-ms, step)


def time_zone(name: str | None) -> tzinfo:
    """This machine's, without a name."""
    if not name:
        local: tzinfo = tzlocal()
        return local
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    for known in available_timezones():
        if known.lower() == name.strip().lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise CrowdgaugeError(f"{name[:100]}: no such time zone. Give one such as Europe/Berlin.")


def parse_time(text: str, zone: tzinfo) -> datetime:
    """ISO 8601. Without an offset, it is a time in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        moment = moment.replace(tzinfo=moment.tzinfo or zone)
        if 0 <= ms_of(moment) < LATEST:
            return moment
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{text!r} is not a time such as 2025-06-21T19:30 or 2025-06-21T19:30+02:00")


def duration_text(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    parts = [(days, "d"), (hour, "h"), (minute, "min"), (second, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)


@dataclass(frozen=True)
class Clock:
    zone: tzinfo = field(default_factory=lambda: time_zone(None))
    is_known: bool = True
    """False for a recording with no start time, whose first frame then stands at `EPOCH`."""

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def text(self, moment: datetime, known_day: date | None = None) -> str:
        if self.is_known:
            local = moment.astimezone(self.zone)
            return (
                f"{local:%H:%M:%S}" if local.date() == known_day else f"{local:%Y-%m-%d %H:%M:%S}"
            )
        minutes, second = divmod(ms_of(moment) // SECOND, 60)
        return f"{minutes // 60}:{minutes % 60:02d}:{second:02d}"

    def offset(self, moment: datetime) -> str:
        digits = f"{moment.astimezone(self.zone):%z}"
        return f"UTC{digits[:3]}:{digits[3:5]}"
