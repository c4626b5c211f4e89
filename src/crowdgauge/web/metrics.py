"""Prometheus metrics for requests and cameras."""

import time
from collections.abc import Iterator
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdgauge.scene.measures import MEASURES
from crowdgauge.watching.site import Site
from crowdgauge.web.guard import is_upload


class _Cameras(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"crowdgauge_{name}", meaning, labels=("camera", *labels))

        ok = gauge("camera_ok", "1 when the camera's status is ok")
        behind = gauge("camera_behind", "1 while its figures grow too old between its turns")
        people = gauge("camera_people", "People in view; absent while the camera is blind")
        alert = gauge("zone_alert", "1 for each zone's highest standing alert", "zone", "level")
        by_measure = {
            measure: gauge(f"zone_{measure.metric}", f"The zone's {measure.name}, if seen", "zone")
            for measure in MEASURES.values()
        }
        for name, camera in self._site.cameras.items():
            seen = camera.current()
            ok.add_metric([name], seen.status == "ok")
            behind.add_metric([name], seen.is_behind)
            if seen.survey:
                people.add_metric([name], seen.survey.estimate.count)
            for zone, (measure, family) in product(seen.zones, by_measure.items()):
                if (value := measure.of(zone)) is not None:
                    family.add_metric([name, zone.name], value)
            for zone_name, level in seen.standing.levels.items():
                alert.add_metric([name, zone_name, level], 1)
        yield from (ok, behind, people, *by_measure.values(), alert)
        state = self._site.condition()
        for name, meaning, value in (
            ("undelivered_messages", "For the webhook or history", state.undelivered_messages),
            ("history_ok", "1 while readings are being stored", not state.history_fault),
            ("outbox_ok", "1 while messages would survive a restart", not state.outbox_fault),
        ):
            yield GaugeMetricFamily(f"crowdgauge_{name}", meaning, value)


def make_registry(site: Site | None) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    if site:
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
