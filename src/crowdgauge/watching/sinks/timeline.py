"""What a watch adds up to: peaks, crossings and time over limit, in memory that does not grow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from crowdgauge.reporting.rows import Row, rounded
from crowdgauge.scene.measures import COUNT, LEVELS, LINE_MEASURES, MEASURES, Measure
from crowdgauge.watching.observation import Observation


@dataclass
class _Totals:
    peaks: Row = field(default_factory=dict)
    seconds_over: dict[str, float] = field(default_factory=lambda: dict.fromkeys(LEVELS, 0.0))
    seconds_unseen: float = 0.0
    alerts_raised: int = 0
    speed_sum: float = 0.0
    speed_readings: int = 0

    def note_peaks(self, figures: object, measures: Iterable[Measure], time_s: float) -> None:
        for measure in measures:
            key, value = f"max_{measure.key}", measure.of(figures)
            if value is not None and round(value, 4) > self.peaks.get(key, -1):
                self.peaks |= rounded({key: value, f"{key}_time_s": time_s})
                for end in ("low", "high") if measure is COUNT else ():
                    self.peaks |= rounded({f"{key}_{end}": getattr(figures, end)})

    @property
    def row(self) -> Row:
        row = self.peaks | {"alerts_raised": self.alerts_raised}
        row |= {f"seconds_over_{level}": s for level, s in self.seconds_over.items()}
        if self.speed_readings:
            row["mean_speed_m_s"] = self.speed_sum / self.speed_readings
        return rounded(row | {"seconds_unseen": self.seconds_unseen})


class Timeline:
    def __init__(self, zones: Sequence[str]) -> None:
        self._zones = zones
        self._whole, self._by_name = _Totals(), defaultdict[str, _Totals](_Totals)
        self._seconds_by_status: dict[str, float] = {}
        self._rows_by_status: Counter[str] = Counter()
        self._previous: Observation | None = None
        self._last_step_s = 0.0

    def add(self, seen: Observation) -> None:
        if self._previous:
            self._last_step_s = max(0, seen.time_s - self._previous.time_s)
            self._pass_time(self._previous, self._last_step_s)
        self._previous = seen
        if seen.survey:
            self._whole.note_peaks(seen.survey.estimate, [COUNT], seen.time_s)
        for zone in seen.zones:
            totals = self._by_name[zone.name]
            totals.note_peaks(zone, MEASURES.values(), seen.time_s)
            if zone.speed_m_s is not None:
                totals.speed_sum += zone.speed_m_s
                totals.speed_readings += 1
        for line in seen.lines:
            self._by_name[line.name].note_peaks(line, LINE_MEASURES.values(), seen.time_s)
        for alert in seen.alerts:
            self._by_name[alert.zone].alerts_raised += alert.event == "raised"
        self._rows_by_status[seen.status] += 1

    def finish(self) -> Row:
        """Each row stands for the time until the next, the last for one more step."""
        if self._previous:
            self._pass_time(self._previous, self._last_step_s)
        return {
            "rows_by_status": dict(self._rows_by_status),
            "seconds_by_status": rounded(self._seconds_by_status),
            **self._whole.peaks,
            "zones": [{"name": name} | self._by_name[name].row for name in self._zones],
            "lines": [
                {"name": line.name, "in": line.people_in, "out": line.people_out}
                | self._by_name[line.name].row
                for line in (self._previous.lines if self._previous else ())
            ],
        }

    def _pass_time(self, seen: Observation, seconds: float) -> None:
        self._seconds_by_status[seen.status] = self._seconds_by_status.get(seen.status, 0) + seconds
        overs = [(z.name, z.over) for z in seen.zones] + [(n.name, n.over) for n in seen.lines]
        for name, over in overs:
            for level in LEVELS[: LEVELS.index(over) + 1] if over else ():
                self._by_name[name].seconds_over[level] += seconds
        unseen = seen.unseen_zones if seen.zones else self._zones
        for name in (*unseen, *(line.name for line in seen.lines if line.is_blind)):
            self._by_name[name].seconds_unseen += seconds
