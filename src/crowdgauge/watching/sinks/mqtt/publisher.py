"""The receiver: events go through the outbox, and figures go only while they are fresh."""

import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from crowdgauge.watching.observation import Observation
from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.messages import REMOVED, Message
from crowdgauge.watching.sinks.mqtt.broker import read_broker
from crowdgauge.watching.sinks.mqtt.connection import Connection
from crowdgauge.watching.sinks.mqtt.topics import Topics

_LAST_WORD_S = 2.0
_TIDYING_S = 60.0


class Mqtt:
    name = "MQTT broker"
    takes_statuses = True

    def __init__(self, url: str) -> None:
        self._broker = broker = read_broker(url)
        place = f"{broker.host}:{broker.port}/{broker.prefix}"
        self.address = hashlib.sha256(place.encode()).hexdigest()[:12]
        self._lock = threading.Lock()
        self._connections: dict[str, Connection] = {}
        self._removed: set[str] = set()
        self._is_closed = False

    def follow(self, seen: Observation) -> None:
        topics = Topics(self._broker, seen.source)
        if seen.error == REMOVED:
            self._removed.add(seen.source)
            self._connection(topics).show({}, {})
        else:
            self._removed.discard(seen.source)
            self._connection(topics).show(topics.retained(seen), topics.figures(seen))
        self._let_go_of_removed()

    def deliver(self, message: Message) -> None:
        topics = Topics(self._broker, message.source)
        self._connection(topics).send(topics.events, json.dumps(message.row))

    def close(self) -> None:
        with self._lock:
            self._is_closed, connections = True, list(self._connections.values())
        with ThreadPoolExecutor(len(connections) or 1) as pool:
            list(pool.map(lambda connection: connection.close(_LAST_WORD_S), connections))

    def _connection(self, topics: Topics) -> Connection:
        with self._lock:
            if topics.source not in self._connections:
                if self._is_closed:
                    raise DeliveryError("closed")
                self._connections[topics.source] = Connection(self._broker, topics)
            return self._connections[topics.source]

    def _let_go_of_removed(self) -> None:
        with self._lock:
            for source in self._removed & self._connections.keys():
                if time.monotonic() - self._connections[source].used_at_s > _TIDYING_S:
                    self._connections.pop(source).close(0)
