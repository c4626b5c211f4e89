"""Prometheus metrics for requests and cameras."""

import time
from collections.abc import Iterator
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdgauge.scene.measures import LINE_MEASURES, MEASURES, SECONDS_TO_LIMIT
from crowdgauge.watching.site import Site
from crowdgauge.web.guard import is_upload


class _Cameras(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"crowdgauge_{name}", meaning, labels=("camera", *labels))

        ok = gauge("camera_ok", "1 when the camera's status is ok")
        behind = gauge("camera_behind", "1 while its figures grow too old between its turns")
        people = gauge("camera_people", "People in view; absent while the camera is blind")
        alert = gauge("zone_alert", "1 for each zone's highest standing alert", "zone", "level")
        of_zones = {
            measure: gauge(f"zone_{measure.metric}", f"The zone's {measure.name}, if known", "zone")
            for measure in (*MEASURES.values(), SECONDS_TO_LIMIT)
        }
        for name, camera in self._site.cameras.items():
            seen = camera.current()
            ok.add_metric([name], seen.status == "ok")
            behind.add_metric([name], seen.is_behind)
            if seen.survey:
                people.add_metric([name], seen.survey.estimate.count)
            for zone, (measure, family) in product(seen.zones, of_zones.items()):
                if (value := measure.of(zone)) is not None:
                    family.add_metric([name, zone.name], value)
            for zone_name, level in seen.standing.levels.items():
                alert.add_metric([name, zone_name, level], 1)
        yield from (ok, behind, people, *of_zones.values(), alert)
        yield from self._lines()
        yield from self._groups()
        state = self._site.condition()
        for name, meaning, value in (
            ("undelivered_messages", "For any receiver", state.undelivered_messages),
            ("history_ok", "1 while readings are being stored", not state.history_fault),
            ("outbox_ok", "1 while messages would survive a restart", not state.outbox_fault),
        ):
            yield GaugeMetricFamily(f"crowdgauge_{name}", meaning, value)
        notices = self._site.stores.notices.all() if self._site.stores else []
        waiting = sum(not notice.acknowledged_utc for notice in notices)
        yield GaugeMetricFamily("crowdgauge_unacknowledged", "Alerts and camera faults", waiting)

    def _lines(self) -> Iterator[Metric]:
        labels = "camera", "line"
        totals = {
            field: CounterMetricFamily(f"crowdgauge_line_{name}", meaning, labels=labels)
            for field, name, meaning in (
                ("people_in", "in", "People who have crossed inwards"),
                ("people_out", "out", "People who have crossed outwards"),
                ("blind_s", "blind_seconds", "Time in which people could cross uncounted"),
            )
        }
        rates = {
            key: GaugeMetricFamily(f"crowdgauge_line_{one.metric}", one.name, labels=labels)
            for key, one in LINE_MEASURES.items()
        }
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {**totals, **rates}
        for name, camera in self._site.cameras.items():
            for line, (field, family) in product(camera.current().lines, families.items()):
                if (value := getattr(line, field)) is not None:
                    family.add_metric([name, line.name], value)
        yield from families.values()

    def _groups(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"crowdgauge_group_{name}", meaning, labels=("group", *labels))

        ok = gauge("ok", "1 while all of the group or occupancy is seen")
        people = gauge("people", "Its sum, which lacks some people unless group_ok is 1")
        alert = gauge("alert", "1 for its highest standing alert", "level")
        for name, group in self._site.groups.items():
            seen = group.current()
            ok.add_metric([name], seen.status == "ok")
            if seen.zones and seen.zones[0].count is not None:
                people.add_metric([name], seen.zones[0].count)
            for level in seen.standing.levels.values():
                alert.add_metric([name, level], 1)
        yield from (ok, people, alert)


def make_registry(site: Site) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Cameras(site))
    return registry


class RequestMetrics:
    """Counts and times uploads, refused ones included."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._answers = Counter(
            "crowdgauge_uploads", "Uploads by HTTP status", ["status"], registry=registry
        )
        self._seconds = Histogram(
            "crowdgauge_upload_seconds", "Time to answer an upload", registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._answers.labels(message["status"]).inc()
                self._seconds.observe(time.monotonic() - started)
            await send(message)

        is_noted = scope["type"] == "http" and is_upload(scope)
        await self._app(scope, receive, send_and_note if is_noted else send)
