"""What is published where, for one camera. Users' names are never more than one level."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from urllib.parse import quote

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.figures import WatchedZone
from crowdgauge.scene.measures import COUNT, LINE_MEASURES, MEASURES, SECONDS_TO_LIMIT, Measure
from crowdgauge.version import __version__
from crowdgauge.watching.alerts import possible_alerts
from crowdgauge.watching.observation import Observation
from crowdgauge.watching.sinks.mqtt.broker import Broker


def level(name: str) -> str:
    """Percent-encodes what MQTT reserves or forbids, so that no two names share a topic."""
    return "".join(
        quote(c, safe="", errors="surrogatepass") if c in "/+#%" or not c.isprintable() else c
        for c in name
    )


class Topics:
    def __init__(self, broker: Broker, source: str) -> None:
        self.source, self._root = source, f"{broker.prefix}/{level(source)}"
        self.node = f"crowdgauge{_short_hash(self._root)}"
        self.availability, self.events = f"{self._root}/availability", f"{self._root}/events"
        self._discovery = broker.discovery and f"{broker.discovery}/sensor/{self.node}"

    @property
    def to_listen_to(self) -> list[str]:
        """Every topic that may be retained."""
        own = [f"{self._root}/status", f"{self._root}/alerts/+"]
        return own + ([f"{self._discovery}/+/config"] if self._discovery else [])

    def figures(self, seen: Observation) -> dict[str, str]:
        """Unknown figures are null, so that no reader keeps showing the last that was known."""
        total = seen.row["zones"][0] if seen.is_group and seen.zones else {}
        row: Row = {key: total.get(key) for key in ("count", "low", "high")} | seen.row
        row.pop("points", None)
        when = {key: row.get(key) for key in ("status", "time_s", "utc")}
        zones = {name: asdict(WatchedZone(name)) for name in _zone_names(seen)}
        zones |= {zone["name"]: zone for zone in row.get("zones", ())}
        rows = {f"{self._root}/state": row}
        rows |= {self._zone(name): zone | when for name, zone in zones.items()}
        rows |= {self._line(line["name"]): line | when for line in row.get("lines", ())}
        return {topic: json.dumps(content) for topic, content in rows.items()}

    def retained(self, seen: Observation) -> dict[str, str]:
        levels = seen.standing.levels
        unsure = {alert.zone for alert in seen.standing.unsure}
        in_sight = {zone.name for zone in seen.zones if zone.count is not None}
        in_sight |= {line.name for line in seen.lines if not line.is_blind}
        clear = in_sight - unsure if seen.status == "ok" else set()
        states = {
            self._alert(zone): levels.get(zone, "clear" if zone in clear else "unknown")
            for zone in _zones_with_alerts(seen)
        }
        states |= {f"{self._root}/status": seen.status, self.availability: "online"}
        return (dict(self._configurations(seen)) if self._discovery else {}) | states

    def _zone(self, name: str) -> str:
        return f"{self._root}/zones/{level(name)}"

    def _line(self, name: str) -> str:
        return f"{self._root}/lines/{level(name)}"

    def _alert(self, name: str) -> str:
        return f"{self._root}/alerts/{level(name)}"

    def _configurations(self, seen: Observation) -> Iterator[tuple[str, str]]:
        """Home Assistant's. Names go into no template and no id."""
        yield self._sensor("Status", f"{self._root}/status")
        if not seen.is_group:
            yield self._sensor("People", f"{self._root}/state", COUNT.key, COUNT.unit)
        for zone in _zone_names(seen):
            for measure in (*MEASURES.values(), SECONDS_TO_LIMIT):
                if _can_measure(seen, zone, measure):
                    name, topic = f"{zone} {measure.title}", self._zone(zone)
                    yield self._sensor(name, topic, measure.key, measure.unit, measure.decimals)
        for line in seen.lines:
            topic = self._line(line.name)
            for way in ("in", "out"):
                yield self._sensor(f"{line.name} {way}", topic, way, COUNT.unit, is_total=True)
            for rate in LINE_MEASURES.values():
                yield self._sensor(f"{line.name} {rate.name}", topic, rate.key, rate.unit)
        for zone in _zones_with_alerts(seen):
            yield self._sensor(f"{zone} alert", self._alert(zone))

    def _sensor(
        self,
        name: str,
        topic: str,
        key: str = "",
        unit: str = "",
        decimals: int = 0,
        is_total: bool = False,
    ) -> tuple[str, str]:
        identity = _short_hash(f"{topic}#{key}")
        sensor: Row = {
            "name": name,
            "unique_id": f"{self.node}_{identity}",
            "state_topic": topic,
            "availability_topic": self.availability,
            "device": {"identifiers": [self.node], "name": self.source, "model": "crowdgauge"},
            "origin": {"name": "crowdgauge", "sw_version": __version__},
        }
        if key:
            sensor |= {
                "value_template": f"{{{{ value_json['{key}'] }}}}",
                "unit_of_measurement": unit,
                "state_class": "total_increasing" if is_total else "measurement",
                "suggested_display_precision": decimals,
            }
        return f"{self._discovery}/{identity}/config", json.dumps(sensor)


def _zone_names(seen: Observation) -> tuple[str, ...]:
    return tuple(seen.scene.zone_names) if seen.scene else ()


def _zones_with_alerts(seen: Observation) -> list[str]:
    return list(dict.fromkeys(alert.zone for alert in possible_alerts(seen.scene)))


def _can_measure(seen: Observation, zone: str, measure: Measure) -> bool:
    """By the scene and not by this frame, since a sensor must outlast a blind spell."""
    if seen.scene is None:
        return False
    if seen.is_group:
        return measure is COUNT or any(
            a.measure == measure.key for a in possible_alerts(seen.scene)
        )
    file, needs = seen.scene.file, measure.needs
    has_area = any(one.name == zone and one.area_m2 for one in file.zones)
    return needs is None or bool(file.ground or file.drone) or (needs == "area" and has_area)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
