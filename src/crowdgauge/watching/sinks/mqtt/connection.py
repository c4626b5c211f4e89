"""One camera's connection. Each has its own, because a connection has only one last will."""

import logging
import ssl
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.mqtt.broker import Broker
from crowdgauge.watching.sinks.mqtt.topics import Topics

_KEEP_ALIVE_S = 10
_RECONNECT_S = (1, 10)
_ANSWER_S = 5.0

_log = logging.getLogger(__name__)


class Connection:
    """Keeps the camera's retained topics on the broker as they are wanted, and no others."""

    def __init__(self, broker: Broker, topics: Topics) -> None:
        self._broker, self._topics = broker, topics
        self._changed = threading.Condition()
        self._wanted: Mapping[str, str] | None = None
        self._unsent_figures: Mapping[str, str] = {}
        self._refusals: dict[int, DeliveryError] = {}
        self._is_up = self._is_closed = self._was_refused = False
        self._fault: str | None = None
        self.used_at_s = time.monotonic()
        protocol = MQTTv311 if broker.is_old else MQTTv5
        # With a lasting id, a new connection ends the old one, whose will then cannot come late.
        self._client = client = Client(CallbackAPIVersion.VERSION2, topics.node, protocol=protocol)
        client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.will_set(topics.availability, "offline", qos=1, retain=True)
        client.reconnect_delay_set(*_RECONNECT_S)
        client.on_connect = lambda client, _, flags, reason, more: self._connected(reason)
        client.on_disconnect = lambda client, _, flags, reason, more: self._lost(str(reason))
        client.on_connect_fail = lambda client, _: self._lost(_why_not_connected())
        client.on_publish = lambda client, _, mid, reason, more: self._answered(mid, reason)
        client.on_message = lambda client, _, message: self._found(message)
        client.connect_async(broker.host, broker.port, _KEEP_ALIVE_S)
        client.loop_start()

    def show(self, retained: Mapping[str, str], figures: Mapping[str, str]) -> None:
        with self._changed:
            before, self._wanted, self._unsent_figures = self._wanted, retained, figures
            self.used_at_s = time.monotonic()
            if self._is_up:
                self._bring_up_to_date(before)

    def send(self, topic: str, payload: str) -> None:
        """Returns once the broker has said that it has the message."""
        with self._changed:
            self.used_at_s = time.monotonic()
            self._changed.wait_for(lambda: self._is_up or self._fault, _ANSWER_S)
            if not self._is_up:
                raise DeliveryError(self._fault or "no connection")
        if error := self._publish_and_wait(topic, payload):
            raise error

    def close(self, wait_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_up or self._fault, wait_s)
            self._is_closed, is_up = True, self._is_up
        if is_up:
            last_word = "offline" if self._wanted else ""
            self._publish_and_wait(self._topics.availability, last_word, True, wait_s)
        self._client.disconnect()

    def _publish_and_wait(
        self, topic: str, payload: str, retain: bool = False, wait_s: float = _ANSWER_S
    ) -> DeliveryError | None:
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError, ValueError):
            sent.wait_for_publish(wait_s)
            if sent.is_published():
                return self._refusals.pop(sent.mid, None)
        return DeliveryError("no answer")

    def _answered(self, message_id: int, reason: ReasonCode) -> None:
        """Paho holds a lock of its own here, so this must not take ours."""
        if reason.is_failure:
            if not self._was_refused:
                _log.warning(
                    "The MQTT broker refuses topics of %s: %s", self._topics.source, reason
                )
            self._was_refused = True
            self._refusals[message_id] = DeliveryError(str(reason), is_refusal=True)

    def _bring_up_to_date(self, held: Mapping[str, str] | None) -> None:
        """`held` is None where the broker may hold anything."""
        if self._wanted is None or self._is_closed:
            return
        if held is None:  # it answers with what an earlier run left
            self._client.subscribe([(topic, 0) for topic in self._topics.to_listen_to])
        held = held or {}
        for topic, payload in (dict.fromkeys(held, "") | dict(self._wanted)).items():
            if payload != held.get(topic):
                # An answer to this one shows at the start whether the user may publish.
                asks = topic == self._topics.availability and bool(payload)
                self._client.publish(topic, payload, qos=int(asks), retain=True)
        for topic, payload in self._unsent_figures.items():
            self._client.publish(topic, payload)
        self._unsent_figures = {}

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            advice = ". Add ?version=3 to its address" * ("protocol version" in str(reason))
            self._lost(f"{reason}{advice}")
            return
        with self._changed:
            if self._fault:
                _log.info("The MQTT broker is connected, for %s", self._topics.source)
            self._is_up, self._fault = True, None
            self._bring_up_to_date(None)
            self._changed.notify_all()

    def _lost(self, cause: str) -> None:
        with self._changed:
            if not (self._fault or self._is_closed):
                broker, source = f"{self._broker.host}:{self._broker.port}", self._topics.source
                _log.warning(
                    "No connection to the MQTT broker %s, for %s: %s", broker, source, cause
                )
            self._is_up, self._fault = False, self._fault or cause
            self._changed.notify_all()

    def _found(self, message: MQTTMessage) -> None:
        with self._changed:
            if message.retain and message.topic not in (self._wanted or ()):
                self._client.publish(message.topic, "", retain=True)


def _why_not_connected() -> str:
    error = sys.exception()
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}). Add ?certificate=FILE"
    return getattr(error, "strerror", None) or type(error).__name__
