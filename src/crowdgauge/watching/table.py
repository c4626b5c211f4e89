"""An observation as lines of the table that people read."""

from crowdgauge.counting.doubt import in_words
from crowdgauge.reporting.row_formats import table_line, zone_line
from crowdgauge.scene.figures import LineFigures
from crowdgauge.scene.measures import ALERT_MEASURES, LINE_MEASURES
from crowdgauge.watching.observation import Alert, Observation, utc_text


def table_lines(seen: Observation) -> list[str]:
    notes = [seen.error.removeprefix(f"{seen.source}: ")] if seen.error else []
    whole = seen.survey.estimate if seen.survey else None
    notes += in_words(whole.doubts) if whole else []
    notes += [seen.movement_error] if seen.movement_error and seen.status == "ok" else []
    # Several measures of one zone can turn at once, which is one piece of news.
    notes += dict.fromkeys(_alert_note(alert, seen) for alert in seen.alerts)
    moment = utc_text(seen.utc) if seen.utc and seen.clock_s is not None else f"{seen.time_s:.2f} s"
    count, low, high = (whole.count, whole.low, whole.high) if whole else (None, None, None)
    return [
        table_line(count, low, high, f"{moment}  {seen.status}", notes),
        *map(zone_line, seen.zones),
        *map(_crossings, seen.lines),
    ]


def _crossings(line: LineFigures) -> str:
    notes = [m.text(rate) for m in LINE_MEASURES.values() if (rate := m.of(line)) is not None]
    notes += [f"OVER {line.over.upper()}"] if line.over else []
    notes += ["blind now"] * line.is_blind
    notes += [f"blind for {line.blind_s:,.0f} s in all"] * (line.blind_s >= 0.5)
    label = f"  line {line.name}: {line.totals_text}"
    return table_line(None, None, None, label, notes).replace("-", " ", 2)


def _alert_note(alert: Alert, seen: Observation) -> str:
    subject = f"{alert.level} alert for {alert.zone}"
    if alert.event == "cleared":
        measure = ALERT_MEASURES.get(alert.measure)
        if any((a.zone, a.level) == (alert.zone, alert.level) for a in seen.standing.raised):
            name = measure.name if measure else alert.measure
            return f"{subject} still stands, though not on its {name}"
        if alert.reason == "removed":
            return f"{subject} withdrawn, as its threshold is gone"
    news = f"{subject} {alert.event}".upper()
    if alert.event == "cleared" or alert.cause == "threshold":
        return news
    when = "already" if alert.cause == "near_limit" else f"in {alert.seconds_to_limit or 0:.0f} s"
    return f"{news}: the limit may be reached {when}"
